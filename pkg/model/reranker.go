package model

import (
	"context"
	"fmt"
	"strings"

	"github.com/sheaf/sheaf/pkg/bert"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/odds"
)

type localReranker struct {
	*checkpoint
	*network
}

func (l *Library) localReranker(ctx context.Context, name string) (Reranker, error) {
	c, err := l.checkpoint(ctx, name)
	if err != nil {
		return nil, err
	}
	if c.config.Labels > 2 {
		return nil, fault.Permanent(fmt.Errorf("it has %d labels, but a reranker has one or two", c.config.Labels))
	}
	n, err := l.network(ctx, c, bert.Classifier)
	if err != nil {
		return nil, err
	}
	r := &localReranker{c, n}
	// A pair of ordinary length gives the first question a cost to budget with.
	if _, err := r.Score(ctx, "what", []string{strings.Repeat("word ", 128)}); err != nil {
		return nil, err
	}
	return r, nil
}

// Score gives a passage that is longer than the model's limit the score of its best window.
func (r *localReranker) Score(ctx context.Context, question string, passages []string) ([]float64, error) {
	asked, windows := r.Encode(question), make([][]window, len(passages))
	for i, passage := range passages {
		windows[i] = r.pairs(asked, r.Encode(passage), r.limit)
	}
	outputs, err := r.runWindows(ctx, windows)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(passages))
	for i := range scores {
		for _, logits := range outputs[i] {
			logit := logits[0]
			if len(logits) == 2 { // irrelevant and relevant
				logit = logits[1] - logits[0]
			}
			scores[i] = max(scores[i], odds.Probability(float64(logit)))
		}
	}
	return scores, nil
}
