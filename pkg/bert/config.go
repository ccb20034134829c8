// Package bert turns the weights of a BERT or DistilBERT checkpoint into an ONNX graph that is tuned for one
// unpadded sequence on one core.
package bert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Config is the shape of a checkpoint.
type Config struct {
	Distilled                                     bool
	Layers, Width, Heads, Intermediate, Positions int
	Labels                                        int
	Epsilon                                       float32
	// Architectures are the classes that the checkpoint was saved from.
	Architectures []string
}

// ParseConfig reads a config.json, and names the architecture if it is one that this package cannot run.
func ParseConfig(data []byte) (Config, error) {
	var file struct {
		Type          string `json:"model_type"`
		Architectures []string
		Positions     int            `json:"max_position_embeddings"`
		PositionType  string         `json:"position_embedding_type"`
		Labels        map[string]any `json:"id2label"`
		Epsilon       float32        `json:"layer_norm_eps"`

		Layers       int    `json:"num_hidden_layers"`
		Width        int    `json:"hidden_size"`
		Heads        int    `json:"num_attention_heads"`
		Intermediate int    `json:"intermediate_size"`
		Activation   string `json:"hidden_act"`

		DistilledLayers       int    `json:"n_layers"`
		DistilledWidth        int    `json:"dim"`
		DistilledHeads        int    `json:"n_heads"`
		DistilledIntermediate int    `json:"hidden_dim"`
		DistilledActivation   string `json:"activation"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return Config{}, err
	}
	c := Config{
		Distilled:     file.Type == "distilbert",
		Layers:        cmp.Or(file.Layers, file.DistilledLayers),
		Width:         cmp.Or(file.Width, file.DistilledWidth),
		Heads:         cmp.Or(file.Heads, file.DistilledHeads),
		Intermediate:  cmp.Or(file.Intermediate, file.DistilledIntermediate),
		Positions:     file.Positions,
		Labels:        cmp.Or(len(file.Labels), 2),
		Epsilon:       cmp.Or(file.Epsilon, 1e-12),
		Architectures: file.Architectures,
	}
	switch activation := cmp.Or(file.Activation, file.DistilledActivation, "gelu"); {
	case file.Type != "bert" && !c.Distilled:
		return c, fmt.Errorf("the architecture %q %v is not supported, only BERT and DistilBERT", file.Type, file.Architectures)
	case cmp.Or(file.PositionType, "absolute") != "absolute":
		return c, fmt.Errorf("BERT with %q position embeddings is not supported", file.PositionType)
	case activation != "gelu":
		return c, fmt.Errorf("BERT with the activation %q is not supported", activation)
	case min(c.Layers, c.Width, c.Heads, c.Intermediate, c.Positions) < 1 || c.Width%c.Heads != 0:
		return c, fmt.Errorf("%d layers of width %d and %d with %d heads and %d positions make no model", c.Layers, c.Width, c.Intermediate, c.Heads, c.Positions)
	}
	return c, nil
}

// Head is what a graph returns for a sequence.
type Head string

// The heads. The last two are named as transformers names its classes.
const (
	AllTokens  Head = "AllTokens"                 // each token's hidden state
	FirstToken Head = "FirstToken"                // the first token's hidden state
	Classifier Head = "ForSequenceClassification" // a logit for each label
	Answer     Head = "ForQuestionAnswering"      // each token's start and end logits
)

// Check returns an error if the checkpoint says that it was saved without the head's weights.
func (c Config) Check(head Head) error {
	has := func(class string) bool { return strings.HasSuffix(class, string(head)) }
	if head == AllTokens || head == FirstToken || len(c.Architectures) == 0 || slices.ContainsFunc(c.Architectures, has) {
		return nil
	}
	return fmt.Errorf("its architecture is %s, but this role needs a model %s", strings.Join(c.Architectures, ", "), head)
}

// Output is the shape of a head's output for a sequence of so many tokens.
func (c Config) Output(head Head, tokens int) (rows, width int) {
	switch head {
	case FirstToken:
		return 1, c.Width
	case Classifier:
		return 1, c.Labels
	case Answer:
		return tokens, 2
	default:
		return tokens, c.Width
	}
}

// names says where an architecture keeps its weights.
type names struct {
	root, layer                                string
	query, key, value, attended, attentionNorm string
	up, down, outputNorm                       string
	pooler, poolerActivation                   string
}

func (c Config) names() names {
	if c.Distilled {
		return names{
			"distilbert.", "transformer.layer.%d.",
			"attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm",
			"ffn.lin1", "ffn.lin2", "output_layer_norm",
			"pre_classifier", "Relu",
		}
	}
	return names{
		"bert.", "encoder.layer.%d.",
		"attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
		"intermediate.dense", "output.dense", "output.LayerNorm",
		"pooler.dense", "Tanh",
	}
}
