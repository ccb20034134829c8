// Package rerank is the stage that reorders a question's best candidates with a cross-encoder.
package rerank

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/odds"
	"github.com/sheaf/sheaf/pkg/rank"
	"github.com/sheaf/sheaf/pkg/retrieve"
	"github.com/sheaf/sheaf/pkg/stage"
)

// Config is what the stage needs.
type Config struct {
	Runner stage.Runner
	Models *model.Library
	Model  string
	Ready  func()
}

// Service is the rerank role.
type Service struct{ Config }

// New makes the service.
func New(config Config) *Service { return &Service{config} }

// Run serves questions until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	// One question's pairs fill every core; a second only covers the gap between two.
	const slots = 2
	return s.Runner.Consume(ctx, stage.Rerank, slots, s.Ready, s.rerank)
}

func (s *Service) rerank(ctx context.Context, e *stage.Envelope) error {
	reranker, err := s.Models.Reranker(ctx, s.Model)
	if err != nil {
		return err
	}
	if reranker.EnglishOnly() && e.Foreign {
		return nil // its scores would be noise, and could bury a right hit
	}
	n := depth(e, reranker.TokenCost())
	read, unread := e.Candidates[:n], e.Candidates[n:]
	if err := score(ctx, reranker, e.Variants, read); err != nil {
		return err
	}
	for i, c := range read {
		features := retrieve.Reread(c, read[0])
		read[i].Score = odds.Probability(rank.Weights.Score(&features))
	}
	followSources(read)
	slices.SortStableFunc(read, func(a, b stage.Candidate) int { return cmp.Compare(b.Score, a.Score) })
	// The rest follow in their fused order, with scores that keep falling.
	for i := range unread {
		unread[i].Score = read[n-1].Score / float64(i+2)
	}
	return nil
}

// followSources keeps a hop's target behind a source that the question names. The target was read with
// that name before it, which would otherwise lift it over the very things that a question compares.
func followSources(read []stage.Candidate) {
	for i, target := range read {
		for _, source := range read {
			if target.Via != nil && target.Via.Named && target.Via.From == source.ChunkID {
				read[i].Score = min(target.Score, math.Nextafter(source.Score, 0))
			}
		}
	}
}

// depth is how many candidates to read: those that could still come first, as far as the time allows.
func depth(e *stage.Envelope, tokenCost time.Duration) int {
	budget := time.Duration(e.Options.RerankBudgetMS) * time.Millisecond
	most := retrieve.Contenders(e.Candidates, e.Options.RerankDepth)
	for n, c := range e.Candidates[:most] {
		if budget -= time.Duration(c.Tokens) * tokenCost; budget < 0 && n > 0 && e.Lane == bus.Interactive {
			e.Warn("the rerank budget of %d ms allowed only %d candidates to be read", e.Options.RerankBudgetMS, n)
			return n
		}
	}
	return most
}

// score reads each candidate against the variant that it is to answer, unless an earlier hop already has.
func score(ctx context.Context, reranker model.Reranker, variants []string, candidates []stage.Candidate) error {
	for variant, question := range variants {
		var waiting []*stage.Candidate
		var readings []string
		for i, c := range candidates {
			if c.Variant == variant && c.Rerank == nil {
				waiting, readings = append(waiting, &candidates[i]), append(readings, retrieve.Reading(c))
			}
		}
		if len(waiting) == 0 {
			continue
		}
		scores, err := reranker.Score(ctx, question, readings)
		if err != nil {
			return err
		}
		for i, c := range waiting {
			c.Rerank = &scores[i]
		}
	}
	return nil
}
