package bm25

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Scored is a chunk with its score on all terms.
type Scored struct {
	Chunk int64
	Score float64
}

// windowSize is how many consecutive ids are summed at a time, in an array that fits the CPU's first cache.
const windowSize = 2048

// window holds the scores of the chunks from base on.
type window struct {
	base    int64
	sums    [windowSize]float64
	touched [windowSize / 64]uint64
}

// cursor is how far a term has been read.
type cursor struct {
	*term
	next   int       // block
	unread []Posting // of the block before; empty only at the end
}

// Top returns the n best chunks that admit accepts, best first and then by id. A nil admit accepts all.
func (s *Scorer) Top(n int, admit func(chunk int64) bool) ([]Scored, error) {
	var (
		best    []Scored
		floor   float64 // a chunk must beat this to be among the n best so far
		w       window
		cursors = make([]cursor, len(s.terms))
	)
	for i, t := range s.terms {
		cursors[i].term = t
		s.advance(&cursors[i])
	}
	for n > 0 {
		if cursors = slices.DeleteFunc(cursors, func(c cursor) bool { return len(c.unread) == 0 }); len(cursors) == 0 {
			break
		}
		w.base = math.MaxInt64
		for _, c := range cursors {
			w.base = min(w.base, c.unread[0].Chunk)
		}
		for i := range cursors {
			s.sum(&cursors[i], &w)
		}
		for word, touched := range w.touched {
			for ; touched != 0; touched &= touched - 1 {
				slot := uint(word*64+bits.TrailingZeros64(touched)) % windowSize
				if chunk := w.base + int64(slot); w.sums[slot] > floor && (admit == nil || admit(chunk)) {
					best = append(best, Scored{chunk, w.sums[slot]})
				}
				w.sums[slot] = 0
			}
			w.touched[word] = 0
		}
		if len(best)/2 >= n {
			best = cut(best, n)
			floor = best[n-1].Score
		}
	}
	return cut(best, n), s.err
}

// sum adds a term's weights to the window.
func (s *Scorer) sum(c *cursor, w *window) {
	for idf := c.idf; len(c.unread) > 0; s.advance(c) {
		for i, p := range c.unread {
			if p.Chunk-w.base >= windowSize {
				c.unread = c.unread[i:]
				return
			}
			slot := uint(p.Chunk-w.base) % windowSize
			w.sums[slot] += s.weight(idf, p)
			w.touched[slot/64] |= 1 << (slot % 64)
		}
	}
}

// advance moves a cursor to its next block.
func (s *Scorer) advance(c *cursor) {
	for c.unread = nil; len(c.unread) == 0 && c.next < len(c.blocks); c.next++ {
		c.unread = s.postings(c.term, c.next)
	}
}

func cut(scored []Scored, n int) []Scored {
	slices.SortFunc(scored, func(x, y Scored) int {
		if x.Score != y.Score {
			return cmp.Compare(y.Score, x.Score)
		}
		return cmp.Compare(x.Chunk, y.Chunk)
	})
	return scored[:min(max(n, 0), len(scored))]
}
