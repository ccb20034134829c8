// Package bm25 ranks chunks by Okapi BM25, and packs the posting lists that it reads.
package bm25

import (
	"cmp"
	"math"
	"slices"
)

// The standard parameters: how soon a term's repeats stop counting, and how much length does.
const (
	k1 = 1.2
	b  = 0.75
)

// Posting says that a chunk holds a term.
type Posting struct {
	Chunk  int64
	Count  int32 // of the term in the chunk
	Length int32 // of the chunk
}

// Totals describe a whole collection.
type Totals struct {
	Chunks int64
	Length int64
}

// Scorer holds a question's terms with every posting of each. The postings stay packed, and are read a block
// at a time: a common word has too many to lay out in memory for each question. It is not safe for concurrent use.
type Scorer struct {
	chunks    float64
	perLength float64 // what one word of a chunk adds to the denominator
	terms     []*term
	weighed   map[int64][]float64 // by chunk, what each term adds to its score
	err       error
}

type term struct {
	name   string
	idf    float64
	blocks []Block

	open     int // the block that is unpacked, or -1
	unpacked []Posting
}

// NewScorer starts a scorer for a collection, with no terms.
func NewScorer(totals Totals) *Scorer {
	s := &Scorer{chunks: float64(totals.Chunks), weighed: map[int64][]float64{}}
	if totals.Length > 0 {
		s.perLength = k1 * b * float64(totals.Chunks) / float64(totals.Length)
	}
	return s
}

// Add adds a term, with its blocks in order. All terms come before the first score.
func (s *Scorer) Add(name string, blocks []Block) {
	var n float64
	for _, block := range blocks {
		n += float64(block.Count)
	}
	s.terms = append(s.terms, &term{name: name, idf: math.Log(1 + (s.chunks-n+0.5)/(n+0.5)), blocks: blocks, open: -1})
}

// postings are those of one of a term's blocks. They last until another of its blocks is read.
func (s *Scorer) postings(t *term, block int) []Posting {
	if t.open != block {
		var err error
		t.unpacked, err = Unpack(slices.Grow(t.unpacked[:0], t.blocks[block].Count), t.blocks[block].Packed)
		t.open, s.err = block, cmp.Or(s.err, err)
	}
	return t.unpacked
}

func (s *Scorer) weight(idf float64, p Posting) float64 {
	count := float64(p.Count)
	return idf * (k1 + 1) * count / (count + k1*(1-b) + s.perLength*float64(p.Length))
}

// weights are what each term adds to a chunk's score.
func (s *Scorer) weights(chunk int64) []float64 {
	if weights, known := s.weighed[chunk]; known {
		return weights
	}
	weights := make([]float64, len(s.terms))
	for i, t := range s.terms {
		after, _ := slices.BinarySearchFunc(t.blocks, chunk+1, func(b Block, chunk int64) int { return cmp.Compare(b.First, chunk) })
		if after == 0 {
			continue
		}
		postings := s.postings(t, after-1)
		if at, found := find(postings, chunk); found {
			weights[i] = s.weight(t.idf, postings[at])
		}
	}
	s.weighed[chunk] = weights
	return weights
}

// Err reports a damaged block among those that any score so far has read.
func (s *Scorer) Err() error { return s.err }

// Terms returns the question's terms.
func (s *Scorer) Terms() []string {
	names := make([]string, len(s.terms))
	for i, t := range s.terms {
		names[i] = t.name
	}
	return names
}

// Missing returns the question's terms that a chunk lacks.
func (s *Scorer) Missing(chunk int64) (names []string) {
	for i, weight := range s.weights(chunk) {
		if weight == 0 {
			names = append(names, s.terms[i].name)
		}
	}
	return names
}

// IDF returns how rare one of the question's terms is, and 0 for any other.
func (s *Scorer) IDF(name string) float64 {
	for _, t := range s.terms {
		if t.name == name {
			return t.idf
		}
	}
	return 0
}

// Score returns any chunk's score on some of the question's terms.
func (s *Scorer) Score(chunk int64, terms []string) (score float64) {
	for i, weight := range s.weights(chunk) {
		if weight != 0 && slices.Contains(terms, s.terms[i].name) {
			score += weight
		}
	}
	return score
}

func find(postings []Posting, chunk int64) (int, bool) {
	return slices.BinarySearchFunc(postings, chunk, func(p Posting, chunk int64) int { return cmp.Compare(p.Chunk, chunk) })
}
