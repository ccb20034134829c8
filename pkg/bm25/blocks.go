package bm25

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// BlockSize is the most postings in a block. At three or four bytes each, a block stays in its table row.
const BlockSize = 400

// ErrDamaged is returned for bytes that [Pack] did not write.
var ErrDamaged = errors.New("a block of postings is damaged; `sheaf collections repair NAME` rebuilds it")

// Pack encodes postings, which are in the order of their chunks, as varints: the gap from the last chunk, the count and the length.
func Pack(postings []Posting) []byte {
	block := make([]byte, 0, 4*len(postings)+4)
	var last int64
	for _, p := range postings {
		block = binary.AppendUvarint(block, uint64(p.Chunk-last))
		block = binary.AppendUvarint(block, uint64(p.Count))
		block = binary.AppendUvarint(block, uint64(p.Length))
		last = p.Chunk
	}
	return block
}

// Unpack appends a block's postings to a list.
func Unpack(list []Posting, block []byte) ([]Posting, error) {
	var chunk int64
	for len(block) > 0 {
		var fields [3]uint64
		if len(block) >= 3 && block[0]|block[1]|block[2] < 0x80 {
			chunk += int64(block[0])
			list, block = append(list, Posting{chunk, int32(block[1]), int32(block[2])}), block[3:]
			continue
		}
		for i := range fields {
			value, size := binary.Uvarint(block)
			if size <= 0 {
				return nil, ErrDamaged
			}
			fields[i], block = value, block[size:]
		}
		chunk += int64(fields[0])
		list = append(list, Posting{chunk, int32(fields[1]), int32(fields[2])})
	}
	return list, nil
}

// Edit is a change to a term's postings. Both lists are in the order of their chunks.
type Edit struct {
	Added   []Posting
	Removed []int64
}

// apply returns the edited list, and may overwrite the old one.
func (e Edit) apply(list []Posting) []Posting {
	// New chunks nearly always have the highest ids, but ids can commit out of order.
	settled := len(list)
	if len(e.Added) > 0 {
		settled, _ = find(list, e.Added[0].Chunk)
	}
	list = append(list, e.Added...)
	slices.SortFunc(list[settled:], func(x, y Posting) int { return cmp.Compare(x.Chunk, y.Chunk) })
	if len(e.Removed) == 0 {
		return list
	}
	removed := e.Removed
	return slices.DeleteFunc(list, func(p Posting) bool {
		for len(removed) > 0 && removed[0] < p.Chunk {
			removed = removed[1:]
		}
		return len(removed) > 0 && removed[0] == p.Chunk
	})
}

// Span returns the lowest and the highest chunk of an edit that is not empty.
func (e Edit) Span() (low, high int64) {
	var ends []int64
	if n := len(e.Added); n > 0 {
		ends = append(ends, e.Added[0].Chunk, e.Added[n-1].Chunk)
	}
	if n := len(e.Removed); n > 0 {
		ends = append(ends, e.Removed[0], e.Removed[n-1])
	}
	return slices.Min(ends), slices.Max(ends)
}

// Block describes a stored block. A term's blocks do not overlap.
type Block struct {
	First int64 // its lowest chunk
	Count int
	// Packed is its postings. A plan is made without them.
	Packed []byte
}

// Blocks packs postings, which are in the order of their chunks.
func Blocks(postings []Posting) (blocks []Block) {
	for some := range slices.Chunk(postings, BlockSize) {
		blocks = append(blocks, Block{some[0].Chunk, len(some), Pack(some)})
	}
	return blocks
}

// Rewrite replaces some consecutive blocks by their edited postings, packed anew.
type Rewrite struct {
	Blocks []Block
	Edit
}

// Result returns the blocks that take the place of the rewrite's.
func (r Rewrite) Result() (_ []Block, err error) {
	size := len(r.Added)
	for _, block := range r.Blocks {
		size += block.Count
	}
	postings := make([]Posting, 0, size)
	for _, block := range r.Blocks {
		if postings, err = Unpack(postings, block.Packed); err != nil {
			return nil, err
		}
	}
	return Blocks(r.apply(postings)), nil
}

// Edited returns all of a term's blocks as they are after the edit.
func (e Edit) Edited(blocks []Block) (edited []Block, _ error) {
	for _, r := range e.Plan(blocks) {
		result, err := r.Result()
		if err != nil {
			return nil, err
		}
		untouched := max(0, slices.IndexFunc(blocks, func(b Block) bool { return b.First == r.Blocks[0].First }))
		edited, blocks = append(append(edited, blocks[:untouched]...), result...), blocks[untouched+len(r.Blocks):]
	}
	if edited == nil {
		return blocks, nil
	}
	return append(edited, blocks...), nil
}

// Plan divides an edit among the blocks that it touches. The blocks given are consecutive, and
// include all that the edit's span reaches. A block that would fit into the one before it takes
// that one along, so that removals leave no trail of small blocks.
func (e Edit) Plan(blocks []Block) []Rewrite {
	if len(blocks) == 0 {
		return []Rewrite{{Edit: e}}
	}
	var plan []Rewrite
	planned := -1 // the last block that is in the plan
	for i, block := range blocks {
		added, removed := len(e.Added), len(e.Removed)
		if i+1 < len(blocks) {
			added, _ = find(e.Added, blocks[i+1].First)
			removed, _ = slices.BinarySearch(e.Removed, blocks[i+1].First)
		}
		if added+removed == 0 {
			continue
		}
		if len(plan) == 0 || planned < i-1 {
			plan = append(plan, Rewrite{})
			if i > 0 && blocks[i-1].Count+block.Count+added-removed <= BlockSize {
				plan[len(plan)-1].Blocks = []Block{blocks[i-1]}
			}
		}
		r := &plan[len(plan)-1]
		r.Blocks = append(r.Blocks, block)
		r.Added, e.Added = append(r.Added, e.Added[:added]...), e.Added[added:]
		r.Removed, e.Removed = append(r.Removed, e.Removed[:removed]...), e.Removed[removed:]
		planned = i
	}
	return plan
}
