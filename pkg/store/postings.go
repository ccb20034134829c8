package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/bm25"
	"github.com/sheaf/sheaf/pkg/meter"
	"github.com/sheaf/sheaf/pkg/wait"
)

const (
	postingsJob = "postings"
	// mergeBatch is the most changes that one merge applies. Larger batches rewrite a block less often.
	mergeBatch = 4096
)

// MergePostings moves one batch of a collection's changes into its blocks, and reports whether more
// may be waiting. It does nothing while another merge of the collection runs. Searches give the same
// results before and after, only sooner.
func (s *Store) MergePostings(ctx context.Context, collectionID int64) (more bool, err error) {
	_, err = s.exclusively(ctx, postingsJob, collectionID, func(tx pgx.Tx) error {
		more, err = s.merge(ctx, tx, collectionID)
		return err
	})
	return more && err == nil, err
}

// RebuildPostings writes a collection's blocks and totals anew from its chunks. Searches use the old
// ones until it is done, and writes go on.
func (s *Store) RebuildPostings(ctx context.Context, collectionID int64) error {
	for {
		locked, err := s.exclusively(ctx, postingsJob, collectionID, func(tx pgx.Tx) error { return s.rebuild(ctx, tx, collectionID) })
		if locked || err != nil {
			return err
		}
		if !wait.For(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (s *Store) rebuild(ctx context.Context, tx pgx.Tx, collectionID int64) error {
	batch := newBatch()
	batch.Queue(s.sql(`UPDATE sheaf.posting_totals SET chunks = 0, length = 0 WHERE collection_id = $1`), collectionID)
	batch.Queue(s.sql(`DELETE FROM sheaf.postings WHERE collection_id = $1`), collectionID)
	// One statement, so that the changes dropped and the chunks listed are those of one moment.
	batch.Queue(s.sql(`
		WITH gone AS (
			DELETE FROM sheaf.posting_changes p
			WHERE collection_id = $1 AND (SELECT true FROM sheaf.chunks WHERE id = p.chunk_id) IS NULL
		)
		INSERT INTO sheaf.posting_changes (collection_id, chunk_id, removed, length)
		SELECT $1, c.id, false, c.length FROM `+allChunks+` WHERE d.collection_id = $1
		ON CONFLICT DO NOTHING`), collectionID)
	err := tx.SendBatch(ctx, batch).Close()
	for more := true; more && err == nil; {
		more, err = s.merge(ctx, tx, collectionID)
	}
	return err
}

// merge takes changes in the order of their key, so that a chunk's removal never precedes its addition.
func (s *Store) merge(ctx context.Context, tx pgx.Tx, collectionID int64) (more bool, err error) {
	var changes []postingChange
	batch := newBatch()
	// A merge that is lost in a crash is simply done again.
	batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	// Locking the totals first makes the collection's deletion wait, or leaves nothing to merge.
	collect(batch, &changes, pgx.RowToStructByPos[postingChange], s.sql(`
		WITH taken AS (
			DELETE FROM sheaf.posting_changes WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM sheaf.posting_changes
				WHERE collection_id = (SELECT collection_id FROM sheaf.posting_totals WHERE collection_id = $1 FOR UPDATE)
				ORDER BY chunk_id, removed LIMIT $2))
			RETURNING *
		)
		SELECT chunk_id, removed, length, coalesce(removed_terms, (SELECT terms FROM sheaf.chunks WHERE id = chunk_id)) FROM taken`),
		collectionID, mergeBatch)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil || len(changes) == 0 {
		return false, err
	}
	meter.Add(ctx, meter.Items, len(changes))
	rewrites, err := s.planRewrites(ctx, tx, collectionID, editsByTerm(changes))
	if err != nil {
		return false, err
	}
	if batch, err = s.rewriteBlocks(ctx, tx, collectionID, rewrites); err != nil {
		return false, err
	}
	var added, removed, length int64
	for _, c := range changes {
		if c.Removed {
			removed, length = removed+1, length-int64(c.Length)
		} else {
			added, length = added+1, length+int64(c.Length)
		}
	}
	batch.Queue(s.sql(`
		UPDATE sheaf.posting_totals SET chunks = chunks + $2 - $3, removed = removed + $3, length = length + $4
		WHERE collection_id = $1`), collectionID, added, removed, length)
	return len(changes) == mergeBatch, tx.SendBatch(ctx, batch).Close()
}

type termRewrite struct {
	term string
	bm25.Rewrite
}

// planRewrites finds the blocks that edits touch, without reading any.
func (s *Store) planRewrites(ctx context.Context, tx pgx.Tx, collectionID int64, edits map[string]bm25.Edit) ([]termRewrite, error) {
	terms := slices.Sorted(maps.Keys(edits))
	lows, highs := make([]int64, len(terms)), make([]int64, len(terms))
	for i, term := range terms {
		lows[i], highs[i] = edits[term].Span()
	}
	rows, err := tx.Query(ctx, s.sql(`
		SELECT t.place - 1, p.first_chunk, p.count
		FROM unnest($2::text[], $3::bigint[], $4::bigint[]) WITH ORDINALITY t (term, low, high, place), LATERAL (
			(SELECT first_chunk, count FROM sheaf.postings
			 WHERE collection_id = $1 AND term = t.term AND first_chunk <= t.low ORDER BY first_chunk DESC LIMIT 2)
			UNION ALL
			(SELECT first_chunk, count FROM sheaf.postings
			 WHERE t.low < t.high AND collection_id = $1 AND term = t.term AND first_chunk > t.low AND first_chunk <= t.high OFFSET 0)) p`),
		collectionID, terms, lows, highs)
	if err != nil {
		return nil, err
	}
	var i int
	var block bm25.Block
	blocks := make([][]bm25.Block, len(terms))
	_, err = pgx.ForEachRow(rows, []any{&i, &block.First, &block.Count}, func() error {
		blocks[i] = append(blocks[i], block)
		return nil
	})
	var rewrites []termRewrite
	for i, term := range terms {
		slices.SortFunc(blocks[i], byFirstChunk)
		for _, rewrite := range edits[term].Plan(blocks[i]) {
			rewrites = append(rewrites, termRewrite{term, rewrite})
		}
	}
	return rewrites, err
}

// blockKeys name blocks of one collection, as two columns.
type blockKeys struct {
	terms  []string
	firsts []int64
}

func (k *blockKeys) add(term string, first int64) {
	k.terms, k.firsts = append(k.terms, term), append(k.firsts, first)
}

// givenBlocks are the rows p that the [blockKeys] in $2 and $3 name in the collection $1.
const givenBlocks = `unnest($2::text[], $3::bigint[]) WITH ORDINALITY k (term, first_chunk, place), LATERAL (
	SELECT ctid, block FROM sheaf.postings WHERE collection_id = $1 AND term = k.term AND first_chunk = k.first_chunk OFFSET 0) p`

// rewriteBlocks reads the blocks of some rewrites, and returns the statements that replace them.
// A block that keeps its key is updated in place, which spares the index.
func (s *Store) rewriteBlocks(ctx context.Context, tx pgx.Tx, collectionID int64, rewrites []termRewrite) (*pgx.Batch, error) {
	var old, gone, written blockKeys
	for _, r := range rewrites {
		for _, block := range r.Blocks {
			old.add(r.term, block.First)
		}
	}
	stored, err := list(ctx, tx, pgx.RowTo[[]byte], s.sql(`SELECT p.block FROM `+givenBlocks+` ORDER BY k.place`), collectionID, old.terms, old.firsts)
	if err != nil {
		return nil, err
	}
	if len(stored) != len(old.terms) {
		return nil, bm25.ErrDamaged
	}
	var counts []int32
	var blocks [][]byte
	for _, r := range rewrites {
		for i := range r.Blocks {
			r.Blocks[i].Packed, stored = stored[0], stored[1:]
		}
		result, err := r.Result()
		if err != nil {
			return nil, err
		}
		from := len(written.firsts)
		for _, block := range result {
			written.add(r.term, block.First)
			counts, blocks = append(counts, int32(block.Count)), append(blocks, block.Packed)
		}
		for _, block := range r.Blocks {
			if _, kept := slices.BinarySearch(written.firsts[from:], block.First); !kept {
				gone.add(r.term, block.First)
			}
		}
	}
	batch := &pgx.Batch{}
	batch.Queue(s.sql(`DELETE FROM sheaf.postings WHERE ctid = ANY (ARRAY(SELECT p.ctid FROM `+givenBlocks+`))`), collectionID, gone.terms, gone.firsts)
	batch.Queue(s.sql(`
		INSERT INTO sheaf.postings (collection_id, term, first_chunk, count, block)
		SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::integer[], $5::bytea[])
		ON CONFLICT (collection_id, term, first_chunk) DO UPDATE SET count = excluded.count, block = excluded.block`),
		collectionID, written.terms, written.firsts, counts, blocks)
	return batch, nil
}
