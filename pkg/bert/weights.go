package bert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/pkg/safetensors"
)

// oldNames turns a layer norm's names into those of checkpoints converted from TensorFlow.
var oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

// weights finds tensors by name, and keeps the first error so that a graph reads as its formula.
type weights struct {
	file safetensors.File
	root string // prefixes the encoder's names in a checkpoint with a head
	err  error
}

// anyRows in a shape accepts a table of any length.
const anyRows = -1

func (w *weights) find(name string, shape ...int) safetensors.Tensor {
	if w.err != nil {
		return safetensors.Tensor{}
	}
	for _, candidate := range []string{name, w.root + name, oldNames.Replace(name), w.root + oldNames.Replace(name)} {
		if tensor, ok := w.file[candidate]; ok {
			if !slices.EqualFunc(shape, tensor.Shape, func(want, got int) bool { return want == got || want == anyRows }) {
				w.err = fmt.Errorf("%s has the shape %v, but config.json implies %v", candidate, tensor.Shape, shape)
			}
			return tensor
		}
	}
	w.err = fmt.Errorf("the weights lack %s", name)
	return safetensors.Tensor{}
}

// read returns a tensor's values, or nil after an error.
func (w *weights) read(name string, shape ...int) []float32 {
	tensor := w.find(name, shape...)
	if w.err != nil {
		return nil
	}
	values := make([]float32, tensor.Len())
	w.err = tensor.ReadAt(values, 0)
	return values
}

// Embeddings makes a graph's input. The table of words, often most of a checkpoint, stays on disk and is read a row
// at a time through the operating system's cache.
type Embeddings struct {
	width            int
	words            safetensors.Tensor
	positions, types []float32
}

// NewEmbeddings finds the tables in a file, which must stay open.
func NewEmbeddings(config Config, file safetensors.File) (*Embeddings, error) {
	w := weights{file: file, root: config.names().root}
	e := &Embeddings{
		width:     config.Width,
		words:     w.find("embeddings.word_embeddings.weight", anyRows, config.Width),
		positions: w.read("embeddings.position_embeddings.weight", config.Positions, config.Width),
	}
	if !config.Distilled {
		e.types = w.read("embeddings.token_type_embeddings.weight", anyRows, config.Width)
	}
	return e, w.err
}

// LookUp returns a row for each token: the sum of its word's, position's and segment's vectors. It overwrites rows, if that is large enough.
func (e *Embeddings) LookUp(rows []float32, ids, types []int32) ([]float32, error) {
	if len(ids)*e.width > len(e.positions) {
		return nil, fmt.Errorf("%d tokens are more than the model has positions for", len(ids))
	}
	rows = append(rows[:0], e.positions[:len(ids)*e.width]...)
	word := make([]float32, e.width)
	for i, id := range ids {
		if err := e.words.ReadAt(word, int(id)*e.width); err != nil {
			return nil, fmt.Errorf("read the embedding of token %d: %w", id, err)
		}
		row := rows[i*e.width:][:e.width]
		add(row, word)
		if e.types == nil {
			continue
		}
		if types[i] < 0 || int(types[i])*e.width >= len(e.types) {
			return nil, fmt.Errorf("the model has no embedding for segment %d", types[i])
		}
		add(row, e.types[int(types[i])*e.width:])
	}
	return rows, nil
}

func add(sum, values []float32) {
	for i, value := range values[:len(sum)] {
		sum[i] += value
	}
}
