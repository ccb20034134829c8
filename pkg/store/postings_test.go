package store

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/bm25"
)

// corpus is the paragraphs of each document that should be stored.
type corpus map[string][]string

// words are skewed, so that some terms fill several blocks and others come and go.
func words(rng *rand.Rand, most int) string {
	var text strings.Builder
	for range 1 + rng.IntN(most) {
		n := int(math.Pow(300, rng.Float64()))
		fmt.Fprintf(&text, "z%c%cz ", 'a'+n/26, 'a'+n%26)
	}
	return text.String()
}

// everywhere is every chunk's title. As a stop word, it adds nothing to their lengths.
const everywhere = "the"

// change adds, edits or deletes one of a writer's documents.
func (c corpus) change(f fixture, rng *rand.Rand, writer int) {
	id := fmt.Sprintf("w%d-%d", writer, rng.IntN(25))
	if rng.IntN(4) == 0 {
		delete(c, id)
		f.delete(id)
		return
	}
	paragraphs := slices.DeleteFunc(c[id], func(string) bool { return rng.IntN(3) == 0 })
	for range rng.IntN(60) {
		paragraphs = append(paragraphs, words(rng, 12))
	}
	c[id] = paragraphs
	f.put(id, revision(everywhere, paragraphs...))
}

// rank is BM25 straight from its formula.
func (c corpus) rank(question string, admit func(id string) bool) (ranking []placedHit) {
	var chunks, length float64
	holding := map[string]float64{}
	distinct := func(text string) []string { return slices.Compact(slices.Sorted(strings.FieldsSeq(text))) }
	for _, paragraphs := range c {
		for _, text := range paragraphs {
			chunks, length = chunks+1, length+float64(len(strings.Fields(text)))
			for _, word := range distinct(text) {
				holding[word]++
			}
		}
	}
	for id, paragraphs := range c {
		for ordinal, text := range paragraphs {
			hit := placedHit{ExternalID: id, Ordinal: ordinal}
			for _, word := range distinct(question) {
				tf, idf := float64(strings.Count(text, word)), math.Log(1+(chunks-holding[word]+0.5)/(holding[word]+0.5))
				hit.Score += idf * tf * 2.2 / (tf + 1.2*(0.25+0.75*float64(len(strings.Fields(text)))/(length/chunks)))
			}
			if hit.Score > 0 && admit(id) {
				ranking = append(ranking, hit)
			}
		}
	}
	slices.SortFunc(ranking, func(a, b placedHit) int { return cmp.Compare(b.Score, a.Score) })
	return ranking
}

func (c corpus) check(f fixture, rng *rand.Rand) {
	question, k := words(rng, 5), 1+rng.IntN(40)
	from := []string{"", "w0-2", "w0-9"}[rng.IntN(3)]
	want := c.rank(question, func(id string) bool { return id >= from })
	hits := f.keyword(f.filtered(`{"$id": {"$gte": "`+from+`"}}`), question, k).Hits
	require.Len(f.t, hits, min(k, len(want)))
	for i, p := range f.passagesOf(hits) {
		require.InDelta(f.t, want[i].Score, hits[i].Score, 1e-9, "rank %d of %q", i, question)
		own := slices.IndexFunc(want, func(h placedHit) bool { return h.ExternalID == p.ExternalID && h.Ordinal == p.Ordinal })
		require.InDelta(f.t, want[own].Score, hits[i].Score, 1e-9)
	}
}

func TestKeywordEqualsBruteForceUnderChange(t *testing.T) {
	f, c, rng := newFixture(t), corpus{}, rand.New(rand.NewPCG(1, 2))
	for step := range 160 {
		c.change(f, rng, 0)
		if rng.IntN(6) == 0 {
			f.mergeAll()
		}
		if step%60 == 59 {
			require.NoError(t, f.RebuildPostings(t.Context(), f.collection.ID))
		}
		c.check(f, rng)
	}
	assert.Positive(t, column[int](f, `SELECT count(*) FROM sheaf.postings WHERE count = $1`, bm25.BlockSize)[0], "no term filled a block")

	for id := range c {
		f.delete(id)
	}
	f.mergeAll()
	assert.Empty(t, column[string](f, `SELECT term FROM sheaf.postings`))
	assert.Equal(t, []int{0}, column[int](f, `SELECT chunks + length FROM sheaf.posting_totals`))
}

func TestKeywordIsExactWhileWritersAndMergersRace(t *testing.T) {
	f := newFixture(t)
	parts := []corpus{{}, {}, {}}
	var writers, others sync.WaitGroup
	var done atomic.Bool
	for writer, c := range parts {
		writers.Go(func() {
			rng := rand.New(rand.NewPCG(3, uint64(writer)))
			for range 40 {
				c.change(f, rng, writer)
			}
		})
	}
	rebuild := func() { assert.NoError(t, f.RebuildPostings(t.Context(), f.collection.ID)) }
	// A term that every chunk holds has this IDF only if blocks, changes and totals are of one moment.
	search := func() {
		scorer := f.keyword(f.filtered(""), everywhere, 0)
		all, err := scorer.Top(math.MaxInt, nil)
		assert.NoError(t, err)
		chunks := float64(len(all))
		assert.InDelta(t, math.Log(1+0.5/(chunks+0.5)), scorer.IDF(everywhere), 1e-12)
	}
	others.Go(func() {
		for range 3 {
			rebuild()
		}
	})
	for _, work := range []func(){f.mergeAll, f.mergeAll, search} {
		others.Go(func() {
			for !done.Load() {
				work()
			}
		})
	}
	writers.Wait()
	done.Store(true)
	others.Wait()

	all, rng := corpus{}, rand.New(rand.NewPCG(4, 5))
	for _, c := range parts {
		maps.Copy(all, c)
	}
	for range 20 {
		all.check(f, rng)
	}
}

func TestMergeMayStopBetweenAChunksAdditionAndItsRemoval(t *testing.T) {
	f := newFixture(t)
	c := corpus{"kept": {"zabz zacz"}}
	f.put("kept", revision("", c["kept"]...))
	f.put("gone", revision("", slices.Repeat([]string{"zabz"}, mergeBatch/2+5)...))
	f.delete("gone")
	more, err := f.MergePostings(t.Context(), f.collection.ID)
	require.NoError(t, err)
	require.True(t, more)
	for range 2 {
		hits := f.keyword(f.filtered(""), "zabz", 5).Hits
		require.Len(t, hits, 1)
		assert.InDelta(t, c.rank("zabz", func(string) bool { return true })[0].Score, hits[0].Score, 1e-9)
		f.mergeAll()
	}
}

func TestMergeRewritesOnlyTheBlocksThatItTouches(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"first", "middle", "last"} {
		f.put(id, revision("", slices.Repeat([]string{"kiln"}, bm25.BlockSize)...))
	}
	f.mergeAll()
	const versions = `SELECT xmin::text FROM sheaf.postings ORDER BY first_chunk`
	before := column[string](f, versions)
	f.put("middle", revision("", slices.Repeat([]string{"kiln"}, bm25.BlockSize-1)...))
	f.mergeAll()
	after := column[string](f, versions)
	require.Len(t, after, 3)
	assert.Equal(t, []bool{true, false, true}, []bool{before[0] == after[0], before[1] == after[1], before[2] == after[2]})
}

func TestRebuildRepairsPostings(t *testing.T) {
	f := newFixture(t)
	f.put("a", revision("", "Oaks live long.", "Elms grow fast."))
	f.mergeAll()
	want := f.keyword(f.filtered(""), "oaks grow", 5).Hits
	f.exec(`UPDATE sheaf.postings SET block = '\xff'; UPDATE sheaf.posting_totals SET chunks = 99`)
	_, err := f.SearchKeyword(t.Context(), f.filtered(""), f.analyzer().Query("oaks"), 5)
	require.ErrorIs(t, err, bm25.ErrDamaged)
	require.NoError(t, f.RebuildPostings(t.Context(), f.collection.ID))
	assert.Equal(t, want, f.keyword(f.filtered(""), "oaks grow", 5).Hits)
}
