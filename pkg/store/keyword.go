package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/bm25"
)

// KeywordResult is a BM25 ranking, with the scorer that made it. The scorer needs no more SQL and
// knows the whole collection, so ask it only about chunks that were read under the same scope.
type KeywordResult struct {
	Hits []Hit
	*bm25.Scorer
}

// SearchKeyword returns the k chunks in scope that BM25 rates highest.
func (s *Store) SearchKeyword(ctx context.Context, scope Scope, query analyze.Query, k int) (KeywordResult, error) {
	scorer, err := s.scorer(ctx, scope.Collection.ID, query)
	if err != nil || k <= 0 {
		return KeywordResult{Scorer: scorer}, err
	}
	hits, err := s.bestInScope(ctx, scope, scorer, k)
	return KeywordResult{Hits: hits, Scorer: scorer}, err
}

// scorer reads all that BM25 needs, in one round trip and one snapshot: the blocks, and the changes
// that have not been merged into them.
func (s *Store) scorer(ctx context.Context, collectionID int64, query analyze.Query) (*bm25.Scorer, error) {
	var (
		totals  bm25.Totals
		removed []int64
		merged  = make([][]bm25.Block, len(query.Terms))
		tail    []postingChange
		phrases = make([][]bm25.Posting, len(query.Phrases))
	)
	if len(query.Terms) == 0 {
		return bm25.NewScorer(totals), nil
	}
	batch := &pgx.Batch{}
	batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	batch.QueuedQueries = append(batch.QueuedQueries, newBatch().QueuedQueries...)
	batch.Queue(s.sql(`
		SELECT coalesce(sum(chunks), 0), coalesce(sum(length), 0), array_agg(chunk_id) FILTER (WHERE chunk_id IS NOT NULL) FROM (
			SELECT chunks::bigint, length, NULL AS chunk_id FROM sheaf.posting_totals WHERE collection_id = $1
			UNION ALL
			SELECT CASE WHEN removed THEN -1 ELSE 1 END, CASE WHEN removed THEN -length ELSE length END, CASE WHEN removed THEN chunk_id END
			FROM sheaf.posting_changes WHERE collection_id = $1) parts`), collectionID,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&totals.Chunks, &totals.Length, &removed) })
	batch.Queue(s.sql(`
		SELECT t.place - 1, p.* FROM unnest($2::text[]) WITH ORDINALITY t (term, place), LATERAL (
			SELECT first_chunk, count, block FROM sheaf.postings WHERE collection_id = $1 AND term = t.term OFFSET 0) p`),
		collectionID, query.Terms,
	).Query(func(rows pgx.Rows) error {
		var term int
		var block bm25.Block
		_, err := pgx.ForEachRow(rows, []any{&term, &block.First, &block.Count, &block.Packed}, func() error {
			merged[term] = append(merged[term], block)
			return nil
		})
		return err
	})
	// Weighting the question's terms and filtering by weight is the cheapest way to pick them from a tsvector.
	collect(batch, &tail, pgx.RowToStructByPos[postingChange], s.sql(`
		SELECT p.chunk_id, false, p.length, ts_filter(setweight(c.terms, 'A', $2), '{a}')
		FROM sheaf.posting_changes p, LATERAL (SELECT terms FROM sheaf.chunks WHERE id = p.chunk_id OFFSET 0) c
		WHERE p.collection_id = $1 AND NOT p.removed AND c.terms @@ $3::text::tsquery`),
		collectionID, query.Terms, "'"+strings.Join(query.Terms, "' | '")+"'")
	for i, phrase := range query.Phrases {
		collect(batch, &phrases[i], pgx.RowToStructByPos[bm25.Posting], s.sql(`
			SELECT id, 1, length FROM (
				SELECT id, length, collection_id FROM sheaf.chunks WHERE terms @@ $2::text::tsquery OFFSET 0) found
			WHERE collection_id = $1 ORDER BY id`), collectionID, phrase.TSQuery())
	}
	batch.Queue(`COMMIT`)
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return nil, err
	}

	slices.Sort(removed)
	edits := editsByTerm(tail)
	scorer := bm25.NewScorer(totals)
	for i, term := range query.Terms {
		slices.SortFunc(merged[i], byFirstChunk)
		blocks, err := bm25.Edit{Added: edits[term].Added, Removed: removed}.Edited(merged[i])
		if err != nil {
			return nil, err
		}
		scorer.Add(term, blocks)
	}
	for i, phrase := range query.Phrases {
		scorer.Add(strings.Join(phrase, " "), bm25.Blocks(phrases[i]))
	}
	return scorer, nil
}

func byFirstChunk(a, b bm25.Block) int { return cmp.Compare(a.First, b.First) }

// postingChange is a chunk that was added or removed. One that was added and is gone again has no terms.
type postingChange struct {
	ChunkID int64
	Removed bool
	Length  int32
	Terms   pgtype.TSVector
}

// editsByTerm inverts changes.
func editsByTerm(changes []postingChange) map[string]bm25.Edit {
	slices.SortFunc(changes, func(a, b postingChange) int { return int(a.ChunkID - b.ChunkID) })
	edits := map[string]bm25.Edit{}
	for _, c := range changes {
		for _, term := range c.Terms.Lexemes {
			edit := edits[term.Word]
			if c.Removed {
				edit.Removed = append(edit.Removed, c.ChunkID)
			} else {
				edit.Added = append(edit.Added, bm25.Posting{Chunk: c.ChunkID, Count: int32(len(term.Positions)), Length: c.Length})
			}
			edits[term.Word] = edit
		}
	}
	return edits
}

const (
	// spareHits are checked beyond those wanted, for ties and for chunks that have just gone.
	spareHits = 16
	// deeper is how much further down the ranking each new round looks.
	deeper = 8
	// tieDepth is how far down a tie at the cut is followed. In a longer tie the older chunks win.
	tieDepth = 500
)

// bestInScope walks down the ranking until k chunks have proved to be in scope. Where few of the
// best are, it lists the scope instead and ranks only that.
func (s *Store) bestInScope(ctx context.Context, scope Scope, scorer *bm25.Scorer, k int) ([]Hit, error) {
	var admit func(int64) bool
	for depth := k + spareHits; ; {
		top, err := scorer.Top(depth, admit)
		if err != nil {
			return nil, err
		}
		hits, err := s.keepInScope(ctx, scope, top, k)
		if err != nil || len(top) < depth {
			return hits, err
		}
		if len(hits) == k && (hits[k-1].Score > top[depth-1].Score || depth >= k+tieDepth) {
			return hits, nil
		}
		if admit != nil || len(hits)*deeper*2 >= k && depth < deeper*deeper*k || len(hits) == k {
			depth *= deeper
			continue
		}
		visible, err := s.visibleChunks(ctx, scope, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		slices.Sort(visible)
		depth, admit = k+spareHits, func(chunk int64) bool {
			_, found := slices.BinarySearch(visible, chunk)
			return found
		}
	}
}

// keepInScope returns the k best of some chunks that still exist and are in scope.
func (s *Store) keepInScope(ctx context.Context, scope Scope, scored []bm25.Scored, k int) ([]Hit, error) {
	if len(scored) == 0 {
		return nil, nil
	}
	ids := make([]int64, len(scored))
	for i, chunk := range scored {
		ids[i] = chunk.Chunk
	}
	visible, args := scope.predicate(ids, scope.Collection.Space.ID)
	placed, err := read(ctx, s, func(row pgx.CollectableRow) (h placedHit, err error) {
		var i int
		err = row.Scan(&i, &h.DocumentID, &h.ExternalID, &h.Ordinal, &h.Unembedded)
		h.ChunkID, h.Score = scored[i].Chunk, scored[i].Score
		return h, err
	}, `SELECT v.place - 1, d.id, d.external_id, c.ordinal,
			(SELECT true FROM sheaf.owed_vectors WHERE space_id = $2 AND chunk_id = c.id) IS NOT NULL
		FROM `+givenChunks+` WHERE `+visible, args...)
	return bestHits(placed, k), err
}
