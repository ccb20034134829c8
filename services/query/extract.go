package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/odds"
	"github.com/sheaf/sheaf/pkg/sentence"
	"github.com/sheaf/sheaf/pkg/stage"
	"github.com/sheaf/sheaf/pkg/store"
)

// Tuned as docs/quality.md describes.
const (
	passagesRead = 4   // at most, since the extractive reader costs several times what the cross-encoder does
	readMargin   = 3.0 // how far behind the best, in log odds, a passage is still read
	// retrievalWeight is what those log odds count for against a span's logit.
	// The reader alone is as sure of an answer in the wrong passage as in the right one.
	retrievalWeight = 3.0
	// relevanceWeight is what the cross-encoder's log odds count for against a span's logit, in judging an answer.
	relevanceWeight = 3.0
	// oneDocument is added when the question can only be about one document. It then seldom names its subject,
	// as in "Which data did they use?", and the cross-encoder misses that.
	oneDocument = 25.0
	// halfAnAnswer is added when the question needs several passages, since none then looks like a whole answer.
	halfAnAnswer = 6.0
)

// extract quotes the best span of the best passages. It returns nil if none is convincing.
func (s *Service) extract(ctx context.Context, e *stage.Envelope, packed []stage.Candidate) (*api.Reading, error) {
	reader, err := s.Models.Reader(ctx, s.Reader)
	if err != nil {
		return nil, err
	}
	if reader.EnglishOnly() && e.Foreign {
		return closestSentence(e, packed), nil
	}
	read, priors := worthReading(e, packed)
	inputs := stage.Inputs(read)
	for i, input := range inputs {
		inputs[i] = withMatchingRows(e.Variants[0], input)
	}
	spans, err := readPastCaptions(ctx, reader, e.Variants[0], inputs)
	if err != nil {
		return nil, err
	}
	best, bestScore, surest := -1, math.Inf(-1), math.Inf(-1)
	for i, span := range spans {
		if score := span.Logit + retrievalWeight*priors[i]; span.End > span.Start && score > bestScore {
			best, bestScore = i, score
		}
		surest = max(surest, span.Logit)
	}
	if best < 0 || surest+support(e, packed) < 0 {
		return nil, nil
	}
	passage, start, end := read[best].Passage, spans[best].Start, spans[best].End
	// The model reads the heading path too, and may find the answer there, as for "Which setting ...?".
	textStart := len(inputs[best]) - len(passage.Text)
	if start < textStart && end > textStart {
		start = textStart
	}
	_, quote, _ := supporting([]store.Passage{passage}, e.Variants[0])
	if start >= textStart {
		around := sentence.Around(passage.Text, start-textStart, end-textStart)
		quote = passage.Text[around.Start:around.End]
	}
	return quoting(e, passage, quote, strings.Join(strings.Fields(inputs[best][start:end]), " ")), nil
}

// worthReading returns the passages that could hold the best answer, with retrieval's log odds for each.
func worthReading(e *stage.Envelope, packed []stage.Candidate) (read []stage.Candidate, priors []float64) {
	for rank, c := range packed[:min(len(packed), passagesRead)] {
		its := -float64(rank)
		if packed[0].Rerank != nil || api.On(e.Options.Links) { // then the scores are probabilities
			its = odds.Log(c.Score)
		}
		if rank == 0 || its > priors[0]-readMargin {
			read, priors = append(read, c), append(priors, its)
		}
	}
	return read, priors
}

// support is what retrieval adds to the logit of a span, or takes from it. A span that ends up below 0 is a guess.
func support(e *stage.Envelope, packed []stage.Candidate) float64 {
	var relevance []float64
	for _, c := range packed {
		if c.Rerank != nil {
			relevance = append(relevance, odds.Log(*c.Rerank))
		}
	}
	if len(relevance) == 0 {
		return 0
	}
	support := relevanceWeight * slices.Max(relevance)
	if !slices.ContainsFunc(e.Candidates, func(c stage.Candidate) bool { return c.DocumentID != packed[0].DocumentID }) {
		support += oneDocument
	}
	if e.MultiHop {
		support += halfAnAnswer
	}
	return support
}

// closestSentence answers where the model cannot read, with the sentence of the best passage that is most like the question.
func closestSentence(e *stage.Envelope, packed []stage.Candidate) *api.Reading {
	passage, quote, shared := supporting([]store.Passage{packed[0].Passage}, e.Variants[0])
	if shared < 1 {
		return nil
	}
	e.Warn("the extractive reader knows only English, so the answer is the closest sentence; an LLM would do better")
	return quoting(e, passage, quote, quote)
}

func quoting(e *stage.Envelope, passage store.Passage, quote, short string) *api.Reading {
	n := e.Packing.Place(passage.ChunkID)
	return &api.Reading{
		Text: fmt.Sprintf("%s [%d]", quote, n), ShortAnswer: short, Known: true,
		Citations: []api.Citation{{N: n, Source: stage.Source(passage), Quote: quote}},
	}
}
