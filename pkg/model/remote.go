package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/odds"
)

// The APIs that can prefix a model's name.
const (
	openAI = "openai"
	tei    = "tei"
	cohere = "cohere"
)

const (
	// unknownWindow is in estimated tokens. Of English it is under 256 real ones, the smallest window in common use.
	unknownWindow = 320
	// framing leaves room for special tokens and a short prompt of the server's.
	framing = 8
)

// IsRemote reports whether a name is that of a model on a server.
func IsRemote(name string) bool {
	api, _, found := strings.Cut(name, ":")
	return found && (api == openAI || api == tei || api == cohere)
}

// teiInfo is what a TEI server says of its one model.
type teiInfo struct {
	Model string `json:"model_id"`
	Limit int    `json:"max_input_length"`
}

type remoteEmbedder struct {
	server
	api, model string
	served     string // the model that a TEI server really runs
	room       int
	dimensions int
}

// describeEmbedder learns what it can without embedding anything.
func (l *Library) describeEmbedder(ctx context.Context, name string) (*remoteEmbedder, error) {
	e := &remoteEmbedder{room: unknownWindow}
	if e.api, e.model, _ = strings.Cut(name, ":"); e.api == cohere {
		return nil, fault.Permanent(errors.New("a remote embedder is named openai:NAME or tei:NAME"))
	}
	var err error
	if e.server, err = newServer(l.config.EmbedURL, l.config.EmbedKey, "SHEAF_EMBED_URL"); err != nil || e.api != tei {
		return e, err
	}
	var info teiInfo
	if err := e.call(ctx, "info", nil, &info); err != nil {
		return nil, err
	}
	if info.Limit < shortestLimit {
		return nil, fmt.Errorf("%s reports a limit of %d tokens", e.base.Host, info.Limit)
	}
	e.served, e.room = info.Model, min(info.Limit-framing, unknownWindow)
	return e, nil
}

func (l *Library) remoteWindow(ctx context.Context, name string) (Window, error) {
	e, err := l.describeEmbedder(ctx, name)
	if err != nil {
		return Window{}, err
	}
	return Window{Count: estimate, Tokens: e.room}, nil
}

func (l *Library) remoteEmbedder(ctx context.Context, name string) (Embedder, error) {
	e, err := l.describeEmbedder(ctx, name)
	if err != nil {
		return nil, err
	}
	probe, err := e.EmbedQuery(ctx, "dimensions")
	if err != nil {
		return nil, err
	}
	e.dimensions = len(probe)
	return e, nil
}

func (e *remoteEmbedder) Fingerprint() string {
	return fingerprint(e.api, e.model, e.served, e.dimensions)
}

func (e *remoteEmbedder) Dimensions() int { return e.dimensions }

func (e *remoteEmbedder) EmbedQuery(ctx context.Context, query string) ([]float32, error) {
	return only(e.EmbedPassages(ctx, []string{query}))
}

func (e *remoteEmbedder) EmbedPassages(ctx context.Context, passages []string) ([][]float32, error) {
	var inputs []string
	var parts []part
	for i, rest := range passages {
		for rest = filled(rest); rest != ""; {
			length, tokens := fit(rest, e.room)
			inputs, parts, rest = append(inputs, rest[:length]), append(parts, part{i, tokens}), rest[length:]
		}
	}
	vectors, err := inBatches(inputs, func(batch []string) ([][]float32, error) { return e.request(ctx, batch) })
	if err != nil {
		return nil, err
	}
	for _, vector := range vectors {
		if e.dimensions > 0 && len(vector) != e.dimensions {
			return nil, fmt.Errorf("%s sent a vector of %d dimensions instead of %d", e.base.Host, len(vector), e.dimensions)
		}
		if !slices.ContainsFunc(vector, func(value float32) bool { return value != 0 }) {
			return nil, fmt.Errorf("%s sent a vector that is empty or all zeros", e.base.Host)
		}
	}
	return blend(len(passages), parts, vectors), nil
}

// filled stands in for a blank text, which servers refuse.
func filled(text string) string { return cmp.Or(strings.TrimSpace(text), ".") }

func (e *remoteEmbedder) request(ctx context.Context, inputs []string) (vectors [][]float32, err error) {
	if e.api == tei {
		err = e.call(ctx, "embed", map[string]any{"inputs": inputs, "truncate": false}, &vectors)
		return vectors, err
	}
	type item struct {
		Index     int
		Embedding []float32
	}
	var reply struct{ Data []item }
	if err := e.call(ctx, "embeddings", map[string]any{"model": e.model, "input": inputs}, &reply); err != nil {
		return nil, err
	}
	return byIndex(reply.Data, func(it item) (int, []float32) { return it.Index, it.Embedding })
}

type remoteReranker struct {
	server
	api, model string
}

func (l *Library) remoteReranker(_ context.Context, name string) (Reranker, error) {
	api, model, _ := strings.Cut(name, ":")
	if api == openAI {
		return nil, fault.Permanent(errors.New("a remote reranker is named cohere:NAME or tei:NAME"))
	}
	s, err := newServer(l.config.RerankURL, l.config.RerankKey, "SHEAF_RERANK_URL")
	if err != nil {
		return nil, err
	}
	return &remoteReranker{s, api, model}, nil
}

func (*remoteReranker) TokenCost() time.Duration { return 0 }

func (r *remoteReranker) Score(ctx context.Context, question string, passages []string) ([]float64, error) {
	texts := make([]string, len(passages))
	for i, passage := range passages {
		texts[i] = filled(passage)
	}
	scores, err := inBatches(texts, func(batch []string) ([]float64, error) { return r.request(ctx, question, batch) })
	if slices.ContainsFunc(scores, func(score float64) bool { return score < 0 || score > 1 }) { // llama.cpp sends logits
		for i, logit := range scores {
			scores[i] = odds.Probability(logit)
		}
	}
	return scores, err
}

func (r *remoteReranker) request(ctx context.Context, question string, texts []string) ([]float64, error) {
	type item struct {
		Index     int
		Score     float64 // TEI
		Relevance float64 `json:"relevance_score"`
	}
	var reply struct{ Results []item }
	var err error
	if r.api == tei {
		err = r.call(ctx, "rerank", map[string]any{"query": question, "texts": texts, "truncate": true}, &reply.Results)
	} else {
		err = r.call(ctx, "rerank", map[string]any{"model": r.model, "query": question, "documents": texts}, &reply)
	}
	if err != nil {
		return nil, err
	}
	return byIndex(reply.Results, func(it item) (int, float64) { return it.Index, cmp.Or(it.Score, it.Relevance) })
}
