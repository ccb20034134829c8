package bert

import (
	"cmp"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/pkg/onnx"
	"github.com/sheaf/sheaf/pkg/safetensors"
)

// GraphVersion changes whenever [Build] would write something else, so that cached graphs are built again.
const GraphVersion = 3

type values = []onnx.Value

type builder struct {
	*onnx.Graph
	Config
	weights
	names    names
	quantise bool
}

// state is a row of values for each token.
type state struct {
	value onnx.Value
	// feed is what matrices multiply: the value, with each channel divided by its spread if there is one.
	feed   onnx.Value
	spread []float32
}

func plain(x onnx.Value) state { return state{value: x, feed: x} }

// Build returns a graph from [Embeddings.LookUp] to the head's output, and writes the graph's large constants to
// data. With quantise, the encoder's matrices are int8.
func Build(config Config, file safetensors.File, head Head, quantise bool, data io.Writer) ([]byte, error) {
	n := config.names()
	b := builder{onnx.NewGraph(data), config, weights{file: file, root: n.root}, n, quantise}
	x := b.norm("embeddings.LayerNorm", onnx.Input, "", "")
	for i := 0; i < b.Layers && b.err == nil; i++ {
		firstOnly := i == b.Layers-1 && (head == FirstToken || head == Classifier)
		x = b.layer(fmt.Sprintf(n.layer, i), x, firstOnly)
	}
	b.quantise = false // a head costs little and decides much
	result := x.value
	switch head {
	case Classifier:
		result = b.Op(n.poolerActivation, values{b.linear(n.pooler, plain(result), b.Width)})
		result = b.linear("classifier", plain(result), b.Labels)
	case Answer:
		result = b.linear("qa_outputs", plain(result), 2)
	}
	graph, err := b.Finish(result)
	return graph, cmp.Or(b.err, err)
}

// layer adds one encoder layer. With firstOnly, the other tokens are attended to but not carried further.
func (b *builder) layer(prefix string, all state, firstOnly bool) state {
	n, x := b.names, all
	if firstOnly {
		x = state{b.firstRow(all.value), b.firstRow(all.feed), all.spread}
	}
	attended := b.Op(onnx.Microsoft+"MultiHeadAttention", values{
		b.linear(prefix+n.query, x, b.Width),
		b.linear(prefix+n.key, all, b.Width),
		b.linear(prefix+n.value, all, b.Width),
	}, onnx.Int("num_heads", b.Heads))
	x = b.norm(prefix+n.attentionNorm, b.linear(prefix+n.attended, plain(attended), b.Width), x.value, "")
	gelu := "Gelu"
	if b.quantise {
		gelu = "FastGelu" // by tanh, whose error is far below that of int8
	}
	up := b.Op(onnx.Microsoft+gelu, values{b.linear(prefix+n.up, x, b.Intermediate)})
	return b.norm(prefix+n.outputNorm, b.down(prefix+n.down, up), x.value, b.bias(prefix+n.down, b.Width))
}

func (b *builder) firstRow(x onnx.Value) onnx.Value {
	return b.Op("Slice", values{x, b.Indexes(0), b.Indexes(1), b.Indexes(1)})
}

// norm normalises the sum of x, skip and bias; the last two may be empty.
func (b *builder) norm(name string, x, skip, bias onnx.Value) state {
	gain, shift := b.read(name+".weight", b.Width), b.read(name+".bias", b.Width)
	op, inputs := "LayerNormalization", values{x, b.Floats(gain, b.Width), b.Floats(shift, b.Width)}
	if skip != "" {
		op, inputs = onnx.Microsoft+"SkipLayerNormalization", values{x, skip, inputs[1], inputs[2], bias}
	}
	s := plain(b.Op(op, inputs, onnx.Float("epsilon", b.Epsilon)))
	if b.quantise && b.err == nil {
		s.spread = spreads(gain, shift)
		s.feed = b.Op("Div", values{s.value, b.Floats(s.spread, b.Width)})
	}
	return s
}

// down projects the feed-forward layer back, without its bias. Activations share one scale in int8, and here a few
// tokens' are many times the others', so each token is divided by its peak for the product.
func (b *builder) down(name string, x onnx.Value) onnx.Value {
	if !b.quantise {
		return b.product(name, plain(x), b.Intermediate, b.Width, "")
	}
	peak := b.Op("Max", values{b.Op("ReduceMax", values{x}, onnx.Ints("axes", 2)), b.Floats([]float32{1})})
	level := b.Op("Mul", values{x, b.Op("Reciprocal", values{peak})})
	return b.Op("Mul", values{b.product(name, plain(level), b.Intermediate, b.Width, ""), peak})
}

func (b *builder) linear(name string, x state, out int) onnx.Value {
	return b.product(name, x, b.Width, out, b.bias(name, out))
}

func (b *builder) bias(name string, length int) onnx.Value {
	return b.Floats(b.read(name+".bias", length), length)
}

// product multiplies x by the named matrix, and adds bias unless it is empty.
func (b *builder) product(name string, x state, in, out int, bias onnx.Value) onnx.Value {
	matrix := b.read(name+".weight", out, in)
	if b.err != nil {
		return ""
	}
	if b.quantise {
		integers, scales := quantiseRows(scaleColumns(matrix, x.spread), out)
		return b.Op(onnx.Microsoft+"DynamicQuantizeMatMul", values{x.feed, b.Int8s(transpose(integers, out), in, out), b.Floats(scales, out), "", bias})
	}
	result := b.Op("MatMul", values{x.value, b.Floats(transpose(matrix, out), in, out)})
	if bias == "" {
		return result
	}
	return b.Op("Add", values{result, bias})
}
