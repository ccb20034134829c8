package retrieve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/rank"
	"github.com/sheaf/sheaf/pkg/stage"
	"github.com/sheaf/sheaf/pkg/store"
)

// hitsWeighed is how many of the fused hits are scored, unless more are wanted.
const hitsWeighed = 30

// fairMatch is the share of a question that a keyword hit must match to count in full. When the question
// is a paraphrase, the best hit shares only a stray word with it, and must not outvote the dense search.
const fairMatch = 0.6

// Path is one way to a passage. That of a hop has only the ids of its passage.
type Path struct {
	stage.Candidate
	Features rank.Features
	score    float64
}

// judge holds what the features of a question's paths are measured against.
type judge struct {
	*Search
	bestKeyword float64
	hits        []stage.Candidate
}

// Paths lists at least n hits, where there are so many, and the hops from the best of them, with their features.
func (s *Search) Paths(ctx context.Context, n int) ([]Path, error) {
	hits, err := s.hits(ctx, max(n, hitsWeighed))
	if err != nil || len(hits) == 0 {
		return nil, err
	}
	s.question = rank.NewQuestion(s.analyzer, s.Question, s.keyword.IDF)
	j := judge{Search: s, bestKeyword: math.Inf(1), hits: hits}
	if len(s.keyword.Hits) > 0 {
		j.bestKeyword = max(s.keyword.Hits[0].Score, fairMatch*s.question.Rarity*s.denseTrust)
	}
	paths := j.weighHits()
	hops, err := j.hops(ctx, sources(paths))
	return append(paths, hops...), cmp.Or(err, s.keyword.Err())
}

// weighHits scores the hits twice: the second time, by what they add to the best.
func (j judge) weighHits() []Path {
	paths := make([]Path, len(j.hits))
	for i, hit := range j.hits {
		p := Path{Candidate: hit}
		f := &p.Features
		f[rank.Fused] = hit.Fused / max(j.hits[0].Fused, 1e-9)
		f[rank.Keyword] = j.keywordShare(hit.ChunkID, j.keyword.Terms())
		f[rank.Similarity] = j.similarity(rankIn(j.expected, hit.ChunkID))
		f[rank.Named] = j.named(hit.Passage)
		f[rank.Titled], f[rank.Unasked] = j.question.Titled(hit.Title)
		p.score = rank.Weights.Score(f)
		paths[i] = p
	}
	best := slices.MaxFunc(paths, func(a, b Path) int { return cmp.Compare(a.score, b.score) })
	missing := j.keyword.Missing(best.ChunkID)
	if j.Foreign && j.analyzer.Language() == analyze.Default {
		missing = nil // unstemmed, a term that seems to be missing is often there in another form
	}
	for i := range paths {
		p := &paths[i]
		p.Features[rank.Novel] = j.keywordShare(p.ChunkID, missing)
		p.score = rank.Weights.Score(&p.Features)
	}
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Compare(b.score, a.score) })
	// Hops are measured against the best hit, so hits must be too.
	best = paths[0]
	for i := range paths {
		paths[i].score -= best.score
		for feature, value := range best.Features {
			paths[i].Features[feature] -= value
		}
	}
	return paths
}

func (j judge) keywordShare(chunkID int64, terms []string) float64 {
	return j.keyword.Score(chunkID, terms) / j.bestKeyword
}

// similarity takes a passage that the dense search did not return to be as far as the last that it did.
func (j judge) similarity(found *stage.Rank) float64 {
	if len(j.dense) == 0 {
		return 0
	}
	cosine := j.dense[len(j.dense)-1].Score
	if found != nil {
		cosine = found.Score
	}
	return (cosine - j.dense[0].Score) * j.denseTrust
}

// named looks at the passage's own heading too: in a manual, that is the name of what it describes.
func (j judge) named(p store.Passage) float64 {
	share := j.question.Named(p.Title)
	if n := len(p.Headings); n > 0 {
		share = max(share, j.question.Named(p.Headings[n-1]))
	}
	return share
}

func is(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
