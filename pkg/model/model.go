// Package model runs Sheaf's embedder, cross-encoder and extractive reader: in process on ONNX Runtime, or on a
// server that speaks one of the usual HTTP APIs.
package model

import (
	"context"
	"io"
	"time"
)

// The default models, by their hub names.
const (
	DefaultEmbedder = "sentence-transformers/all-MiniLM-L6-v2"
	DefaultReranker = "cross-encoder/ms-marco-MiniLM-L6-v2"
	DefaultReader   = "distilbert/distilbert-base-cased-distilled-squad"
)

// The precisions in which a model can run in process.
const (
	Int8 = "int8"
	FP32 = "fp32"
)

// Config says where models are kept and how they run. Its zero value works.
type Config struct {
	// Cache is the folder for downloads and built graphs. Empty means SHEAF_CACHE, or else the user's cache.
	Cache string
	// Threads is how many sequences run at once. Zero takes the process's CPU limit.
	Threads int
	// Precision is [Int8], the default, or [FP32].
	Precision string
	// Progress is told about downloads. Nil keeps them silent.
	Progress io.Writer

	// EmbedURL and EmbedKey reach the server of an embedder named openai:NAME or tei:NAME.
	EmbedURL, EmbedKey string
	// RerankURL and RerankKey reach the server of a reranker named cohere:NAME or tei:NAME.
	RerankURL, RerankKey string
}

// Embedder turns text into vectors of unit length.
type Embedder interface {
	// Fingerprint names the vector space. It changes with the weights, pooling and prefixes, and not with the
	// machine, the path or the precision.
	Fingerprint() string
	Dimensions() int
	// EnglishOnly reports that the model's vocabulary was made for English alone. A server's is taken not to be.
	EnglishOnly() bool
	EmbedQuery(ctx context.Context, query string) ([]float32, error)
	// EmbedPassages returns a vector for each passage, in order. A text longer than the [Window] is never cut: it
	// gets the mean of its parts.
	EmbedPassages(ctx context.Context, passages []string) ([][]float32, error)
}

// Reranker judges passages against a question.
type Reranker interface {
	// Score returns each passage's relevance, from 0 to 1, in order.
	Score(ctx context.Context, question string, passages []string) ([]float64, error)
	// TokenCost is the measured wall time per token of a question and passage with all threads at work, or zero for
	// a remote model.
	TokenCost() time.Duration
	// EnglishOnly is as for an [Embedder].
	EnglishOnly() bool
}

// Window is how much text an embedder reads.
type Window struct {
	// Count counts a text's tokens, without special ones. It is safe for concurrent use.
	Count func(text string) int
	// Tokens is the room for a passage, after special tokens and the passage prefix.
	Tokens int
}

// Span is the part of a passage that best answers a question. For a passage without words it is empty, with the
// lowest Logit.
type Span struct {
	// Start and End are byte offsets into the passage, on whole words.
	Start, End int
	// Probability is the span's share among the spans of its passage.
	Probability float64
	// Logit is the sum of the start and end logits, comparable across passages.
	Logit float64
	// Null is the same sum for the first token, which stands for no answer.
	Null float64
}

// Priority orders work that waits for a core.
type Priority int

// Priorities, the most urgent first.
const (
	Interactive Priority = iota
	Queued
	Bulk
)

type priorityKey struct{}

// WithPriority sets the priority of the inference done under ctx. The default is [Interactive].
func WithPriority(ctx context.Context, priority Priority) context.Context {
	return context.WithValue(ctx, priorityKey{}, priority)
}

func priorityOf(ctx context.Context) Priority {
	priority, _ := ctx.Value(priorityKey{}).(Priority)
	return priority
}
