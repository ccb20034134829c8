package bm25

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScoreFollowsTheFormula(t *testing.T) {
	s := NewScorer(Totals{Chunks: 4, Length: 40})
	s.Add("kiln", Blocks([]Posting{{Chunk: 1, Count: 1, Length: 10}, {Chunk: 7, Count: 2, Length: 20}}))
	s.Add("oak", Blocks([]Posting{{Chunk: 1, Count: 1, Length: 10}}))

	assert.InDelta(t, math.Ln2, s.IDF("kiln"), 1e-12)
	assert.Zero(t, s.IDF("elm"))
	assert.InDelta(t, math.Ln2, s.Score(1, []string{"kiln"}), 1e-12, "once in a chunk of average length")
	assert.InDelta(t, math.Ln2*4.4/4.1, s.Score(7, s.Terms()), 1e-12)
	assert.Zero(t, s.Score(2, s.Terms()))
	assert.Equal(t, []string{"oak"}, s.Missing(7))
}

// randomPostings have gaps of up to maxGap, and few enough values to tie.
func randomPostings(rng *rand.Rand, n int, maxGap int64) []Posting {
	postings := make([]Posting, n)
	var chunk int64
	for i := range postings {
		chunk += 1 + rng.Int64N(maxGap)
		postings[i] = Posting{Chunk: chunk, Count: 1 + rng.Int32N(3), Length: int32(chunk%5) * 60}
	}
	return postings
}

func TestTopIsTheBestByScore(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		s, chunks := NewScorer(Totals{Chunks: 3000, Length: 300_000}), map[int64]bool{}
		for _, name := range []string{"a", "b", "c"} {
			postings := randomPostings(rng, rng.IntN(3000), 1<<rng.IntN(14))
			s.Add(name, Blocks(postings))
			for _, p := range postings {
				chunks[p.Chunk] = true
			}
		}
		n, every := 1+rng.IntN(80), 1+rng.Int64N(50)
		admit := func(chunk int64) bool { return chunk%every == 0 }
		var want []Scored
		for _, chunk := range slices.Sorted(maps.Keys(chunks)) {
			if admit(chunk) {
				want = append(want, Scored{chunk, s.Score(chunk, s.Terms())})
			}
		}
		slices.SortStableFunc(want, func(x, y Scored) int { return cmp.Compare(y.Score, x.Score) })
		got, err := s.Top(n, admit)
		require.NoError(t, err)
		require.Equal(t, want[:min(n, len(want))], got)
	}
}

func TestPlannedRewritesKeepBlocksOrderedAndFull(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var blocks []Block
	live, used := map[int64]bool{}, map[int64]bool{}
	for round := range int64(300) {
		var edit Edit
		// Ids rise, but not strictly; later rounds only remove.
		for chunk := round * 50; chunk < round*50+600 && round < 150; chunk++ {
			if !used[chunk] && rng.IntN(8) == 0 {
				used[chunk], live[chunk] = true, true
				edit.Added = append(edit.Added, Posting{Chunk: chunk, Count: 1, Length: 200})
			}
		}
		for _, chunk := range slices.Sorted(maps.Keys(live)) {
			if rng.IntN(len(live)) < 10 {
				delete(live, chunk)
				edit.Removed = append(edit.Removed, chunk)
			}
		}
		var err error
		blocks, err = edit.Edited(blocks)
		require.NoError(t, err)
		var got []int64
		for _, block := range blocks {
			postings, err := Unpack(nil, block.Packed)
			require.NoError(t, err)
			require.Equal(t, Blocks(postings), []Block{block})
			for _, p := range postings {
				got = append(got, p.Chunk)
			}
		}
		require.Equal(t, slices.Sorted(maps.Keys(live)), got)
		require.LessOrEqual(t, len(blocks), 2*len(live)/BlockSize+3)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(Pack(randomPostings(rand.New(rand.NewPCG(3, 3)), 20, 1<<40)))
	f.Add([]byte{1, 1, 1, 0x80})
	f.Fuzz(func(t *testing.T, block []byte) {
		postings, err := Unpack(nil, block)
		if err != nil {
			require.ErrorIs(t, err, ErrDamaged)
			return
		}
		again, err := Unpack(nil, Pack(postings))
		require.NoError(t, err)
		require.Equal(t, postings, again)
	})
}

func BenchmarkTop(b *testing.B) {
	rng, s := rand.New(rand.NewPCG(4, 4)), NewScorer(Totals{Chunks: 100_000, Length: 12_000_000})
	for i := range 8 {
		s.Add(string(rune('a'+i)), Blocks(randomPostings(rng, 50_000>>i, 3<<i)))
	}
	for b.Loop() {
		_, err := s.Top(50, nil)
		require.NoError(b, err)
	}
}
