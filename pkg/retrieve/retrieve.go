// Package retrieve finds the passages for one question: both searches, their fusion, and a hop through links.
package retrieve

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/fuse"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/rank"
	"github.com/sheaf/sheaf/pkg/stage"
	"github.com/sheaf/sheaf/pkg/store"
)

const (
	searchDepth = 50 // of each search, unless more results are wanted
	// foreignWeight is what is left of the dense search's say when its model cannot read the question's language.
	foreignWeight = 0.02
)

// Search is the retrieval for one question.
type Search struct {
	Store        *store.Store
	Models       *model.Library
	Scope        store.Scope
	Options      api.RetrievalOptions
	Question     string
	Hypothetical string // a made-up answer, embedded beside the question
	Wanted       int    // passages

	// Run sets these.
	MultiHop bool // one passage is unlikely to answer the question
	Foreign  bool // it is not in English

	question   *rank.Question
	analyzer   *analyze.Analyzer
	keyword    store.KeywordResult
	dense      []store.Hit
	expected   []store.Hit // dense, with a guess for each keyword hit that has no vector yet
	vector     []float32
	denseTrust float64
}

// Run returns the best passages, or the best passage of each of the best units, best first.
func (s *Search) Run(ctx context.Context) ([]stage.Candidate, error) {
	if !api.On(s.Options.Units) {
		return s.passages(ctx, s.Wanted)
	}
	const widen = 6
	for n := widen * s.Wanted; ; n *= widen {
		passages, err := s.passages(ctx, n)
		exhausted, seen := len(passages) < n, map[int64]bool{}
		units := slices.DeleteFunc(passages, func(c stage.Candidate) bool {
			defer func() { seen[c.UnitID] = true }()
			return seen[c.UnitID]
		})
		if err != nil || exhausted || len(units) >= s.Wanted || n > widen*api.MaxK {
			return units[:min(len(units), s.Wanted)], err
		}
	}
}

func (s *Search) passages(ctx context.Context, n int) ([]stage.Candidate, error) {
	if !api.On(s.Options.Links) {
		return s.hits(ctx, n)
	}
	paths, err := s.Paths(ctx, n)
	if err != nil {
		return nil, err
	}
	best, err := s.fill(ctx, Best(paths, n))
	s.MultiHop = s.isMultiHop(best)
	return best, err
}

// isMultiHop judges that one passage will not answer when one of the first few came by a link,
// or when the question names two of them.
func (s *Search) isMultiHop(best []stage.Candidate) bool {
	named := map[string]bool{}
	for _, c := range best[:min(len(best), 3)] {
		if c.Via != nil {
			return true
		}
		if s.question.Named(c.Title) > 0 {
			named[c.Title] = true
		}
	}
	return len(named) > 1
}

// hits runs the searches side by side and returns the first n of their fused ranking.
func (s *Search) hits(ctx context.Context, n int) (candidates []stage.Candidate, err error) {
	if s.analyzer, err = analyze.New(s.Scope.Collection.Language); err != nil {
		return nil, err
	}
	s.Foreign = !s.analyzer.IsEnglish(s.Question)
	depth := max(n, searchDepth)
	group, searching := errgroup.WithContext(ctx)
	// The hop is scored on the question's terms, even where they are not searched for.
	if api.On(s.Options.Keyword) || api.On(s.Options.Links) {
		group.Go(func() (err error) {
			k := depth
			if !api.On(s.Options.Keyword) {
				k = 0
			}
			s.keyword, err = s.Store.SearchKeyword(searching, s.Scope, s.analyzer.Query(s.Question), k)
			return err
		})
	}
	// A space has no fingerprint until it has a vector.
	if api.On(s.Options.Dense) && s.Scope.Collection.Space.Fingerprint != "" {
		group.Go(func() error { return s.searchDense(searching, depth) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.expected = withUnembedded(s.dense, s.keyword.Hits)
	fused := s.fuse()
	for _, hit := range fused[:min(n, len(fused))] {
		candidates = append(candidates, stage.Candidate{Passage: store.Passage{ChunkID: hit.Key}, Score: hit.Score, Fused: hit.Score})
	}
	return s.fill(ctx, candidates)
}

func (s *Search) searchDense(ctx context.Context, k int) (err error) {
	if s.vector == nil { // a search for units may go deeper several times
		if err := s.embed(ctx); err != nil {
			return err
		}
	}
	s.dense, err = s.Store.SearchDense(ctx, s.Scope, s.vector, k)
	return err
}

func (s *Search) embed(ctx context.Context) error {
	space := s.Scope.Collection.Space
	embedder, err := s.Models.Embedder(ctx, space.Model)
	if err != nil {
		return err
	}
	if err := space.Check(embedder.Fingerprint()); err != nil {
		return err
	}
	if s.denseTrust = 1; embedder.EnglishOnly() && s.Foreign {
		s.denseTrust = foreignWeight
	}
	if s.vector, err = embedder.EmbedQuery(ctx, s.Question); err != nil {
		return err
	}
	if s.Hypothetical != "" {
		madeUp, err := embedder.EmbedPassages(ctx, []string{s.Hypothetical})
		if err != nil {
			return err
		}
		for i := range s.vector {
			s.vector[i] += madeUp[0][i] // the cosine ignores the length
		}
	}
	return nil
}

// withUnembedded gives a chunk that has no vector yet the same place in the dense ranking as in the keyword one.
// Otherwise, during a load, whatever was embedded first would outrank it.
func withUnembedded(dense, keyword []store.Hit) []store.Hit {
	hits := slices.Clone(dense)
	for place, hit := range keyword {
		// Its vector may have come between the two searches.
		if hit.Unembedded && len(dense) > 0 && rankIn(dense, hit.ChunkID) == nil {
			hit.Score = hits[min(place, len(hits)-1)].Score
			hits = slices.Insert(hits, min(place, len(hits)), hit)
		}
	}
	return hits
}

// fuse merges the searches. One alone keeps its own scores, which say more than ranks do.
func (s *Search) fuse() []fuse.Scored[int64] {
	if !api.On(s.Options.Keyword) || !api.On(s.Options.Dense) {
		var scored []fuse.Scored[int64]
		for _, hit := range slices.Concat(s.keyword.Hits, s.dense) {
			scored = append(scored, fuse.Scored[int64]{Key: hit.ChunkID, Score: hit.Score})
		}
		return scored
	}
	// The weights sum to 2, so that an alpha of one half is plain RRF.
	alpha := *s.Options.Alpha
	keyword, dense := ranking(s.keyword.Hits, 2*(1-alpha)), ranking(s.expected, 2*alpha*s.denseTrust)
	if s.Options.Fusion == api.MinMax {
		keyword.Weight, dense.Weight = keyword.Weight/2, dense.Weight/2
		return fuse.MinMax(keyword, dense)
	}
	return fuse.RRF(*s.Options.RRFK, keyword, dense)
}

func ranking(hits []store.Hit, weight float64) fuse.Ranking[int64] {
	r := fuse.Ranking[int64]{Weight: weight}
	for _, hit := range hits {
		r.Keys, r.Scores = append(r.Keys, hit.ChunkID), append(r.Scores, hit.Score)
	}
	return r
}

// fill reads the passages that are known only by id, and drops those that have just gone.
func (s *Search) fill(ctx context.Context, candidates []stage.Candidate) ([]stage.Candidate, error) {
	unread := map[int64]*stage.Candidate{}
	for i, c := range candidates {
		if c.ExternalID == "" {
			unread[c.ChunkID] = &candidates[i]
		}
	}
	if len(unread) == 0 {
		return candidates, nil
	}
	passages, err := s.Store.Passages(ctx, s.Scope, slices.Collect(maps.Keys(unread)))
	for _, p := range passages {
		c := unread[p.ChunkID]
		c.Passage, c.Keyword, c.Dense = p, rankIn(s.keyword.Hits, p.ChunkID), rankIn(s.dense, p.ChunkID)
	}
	return slices.DeleteFunc(candidates, func(c stage.Candidate) bool { return c.ExternalID == "" }), err
}

func rankIn(hits []store.Hit, chunkID int64) *stage.Rank {
	i := slices.IndexFunc(hits, func(h store.Hit) bool { return h.ChunkID == chunkID })
	if i < 0 {
		return nil
	}
	return &stage.Rank{Rank: i + 1, Score: hits[i].Score}
}

// Best ranks passages by the best path to each, and keeps n. A passage's score is its share of the odds.
func Best(paths []Path, n int) []stage.Candidate {
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Compare(b.score, a.score) })
	var candidates []stage.Candidate
	seen, total := map[int64]bool{}, 0.0
	for _, p := range paths {
		if !seen[p.ChunkID] {
			seen[p.ChunkID], p.Fused = true, math.Exp(p.score)
			candidates, total = append(candidates, p.Candidate), total+p.Fused
		}
	}
	candidates = candidates[:min(len(candidates), n)]
	for i := range candidates {
		candidates[i].Fused /= total
		candidates[i].Score = candidates[i].Fused
	}
	return candidates
}
