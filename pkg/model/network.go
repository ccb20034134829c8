package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/sheaf/sheaf/pkg/bert"
	"github.com/sheaf/sheaf/pkg/conda"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/meter"
	"github.com/sheaf/sheaf/pkg/once"
	"github.com/sheaf/sheaf/pkg/onnx"
	"github.com/sheaf/sheaf/pkg/safetensors"
	"github.com/sheaf/sheaf/pkg/tokenizer"
)

const (
	weightsFile = "model.safetensors"
	digestFile  = "weights.sha256"
	// costMemory is how much of the measured cost outlasts one more sequence.
	costMemory = 0.95
)

// network is a checkpoint's weights, ready to run.
type network struct {
	pool       *pool
	weights    *os.File
	digest     string // of the weights
	embeddings *bert.Embeddings
	session    *onnx.Session
	recipe     recipe

	mu            sync.Mutex
	spent, tokens float64 // decaying sums
}

func (l *Library) network(ctx context.Context, c *checkpoint, head bert.Head) (*network, error) {
	if l.config.Precision != Int8 && l.config.Precision != FP32 {
		return nil, fault.Permanent(fmt.Errorf("the precision %q is neither %s nor %s", l.config.Precision, Int8, FP32))
	}
	if err := c.config.Check(head); err != nil {
		return nil, fault.Permanent(err)
	}
	cache, err := l.cache()
	if err != nil {
		return nil, err
	}
	path, err := c.files.Path(ctx, weightsFile)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil { // links to one file share its graph
		return nil, err
	}
	library, err := conda.ONNXRuntime(ctx, cache, l.config.Progress)
	if err != nil {
		return nil, err
	}
	if err := onnx.Start(library); err != nil {
		return nil, err
	}
	n := &network{pool: l.pool, recipe: recipe{c.config, head, l.config.Precision}}
	if n.weights, err = os.Open(path); err != nil {
		return nil, err
	}
	if err := n.load(ctx, filepath.Join(cache, "graphs")); err != nil {
		n.weights.Close()
		return nil, err
	}
	return n, l.keep(n)
}

// recipe is what, beside the weights, decides a graph.
type recipe struct {
	config    bert.Config
	head      bert.Head
	precision string
}

// load starts a session from the cache of graphs. The cache knows the weights by their path, size and time, since
// hashing them would take longer than all the rest.
func (n *network) load(ctx context.Context, graphs string) error {
	r := n.recipe
	info, err := n.weights.Stat()
	if err != nil {
		return err
	}
	tensors, err := safetensors.Open(n.weights, info.Size())
	if err == nil {
		n.embeddings, err = bert.NewEmbeddings(r.config, tensors)
	}
	if err != nil {
		return inFile(weightsFile, err)
	}
	dir := filepath.Join(graphs, fingerprint(bert.GraphVersion, r, n.weights.Name(), info.Size(), info.ModTime().UnixNano()))
	if err := once.Create(ctx, dir, func(temporary string) error { return n.build(temporary, tensors) }); err != nil {
		return err
	}
	digest, err := os.ReadFile(filepath.Join(dir, digestFile))
	if err != nil {
		return err
	}
	n.digest = string(digest)
	n.session, err = onnx.Load(dir)
	return err
}

func (n *network) build(dir string, tensors safetensors.File) error {
	r := n.recipe
	defer debug.FreeOSMemory()
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	data, err := os.Create(filepath.Join(dir, onnx.DataFile))
	if err != nil {
		return err
	}
	defer data.Close()
	graph, err := bert.Build(r.config, tensors, r.head, r.precision == Int8, data)
	if errors.As(err, new(*os.PathError)) {
		return err
	} else if err != nil {
		return inFile(weightsFile, err)
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, n.weights); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, onnx.GraphFile), graph, 0o644),
		os.WriteFile(filepath.Join(dir, digestFile), hex.AppendEncode(nil, digest.Sum(nil)), 0o644),
	)
}

// fingerprint is a short hash of how the parts print.
func fingerprint(parts ...any) string {
	digest := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(digest, "%q", fmt.Sprint(part))
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// run returns what reduce makes of each sequence's output, which it must not keep. The longest go first, so that the
// threads finish together.
func (n *network) run(ctx context.Context, sequences []tokenizer.Sequence, reduce func(i int, output []float32) []float32) ([][]float32, error) {
	order, outputs := make([]int, len(sequences)), make([][]float32, len(sequences))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(sequences[b].IDs), len(sequences[a].IDs)) })
	err := n.pool.each(ctx, len(order), func(turn int) (err error) {
		i := order[turn]
		meter.Add(ctx, meter.ModelTokens, len(sequences[i].IDs))
		b := spareBuffers.Get().(*buffers)
		defer spareBuffers.Put(b)
		if err = n.infer(sequences[i], b); err == nil {
			outputs[i] = reduce(i, b.output)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// runWindows returns the outputs of several passages' windows, grouped as the windows are.
func (n *network) runWindows(ctx context.Context, passages [][]window) ([][][]float32, error) {
	var sequences []tokenizer.Sequence
	for _, w := range slices.Concat(passages...) {
		sequences = append(sequences, w.Sequence)
	}
	outputs, err := n.run(ctx, sequences, func(_ int, output []float32) []float32 { return slices.Clone(output) })
	if err != nil {
		return nil, err
	}
	grouped := make([][][]float32, len(passages))
	for i, windows := range passages {
		grouped[i], outputs = outputs[:len(windows)], outputs[len(windows):]
	}
	return grouped, nil
}

// buffers are used again, since they would otherwise be most of what an ingest allocates.
type buffers struct{ input, output []float32 }

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (n *network) infer(sequence tokenizer.Sequence, b *buffers) (err error) {
	began := time.Now()
	if b.input, err = n.embeddings.LookUp(b.input, sequence.IDs, sequence.Types); err != nil {
		return err
	}
	rows, width := n.recipe.config.Output(n.recipe.head, len(sequence.IDs))
	b.output = slices.Grow(b.output[:0], rows*width)[:rows*width]
	err = n.session.Run(onnx.Matrix{Values: b.input, Rows: len(sequence.IDs)}, onnx.Matrix{Values: b.output, Rows: rows})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.spent = n.spent*costMemory + float64(time.Since(began))
	n.tokens = n.tokens*costMemory + float64(len(sequence.IDs))
	return err
}

// TokenCost follows the latest sequences, so it rises on a machine that is busy with other work.
func (n *network) TokenCost() time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	return time.Duration(n.spent / max(n.tokens, 1) / float64(n.pool.threads))
}

func (n *network) Close() error { return errors.Join(n.session.Close(), n.weights.Close()) }
