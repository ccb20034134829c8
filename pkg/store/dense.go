package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

const (
	// narrowScope is the most chunks that a filter may admit and still be scanned whole.
	narrowScope = 2000
	// The bounds of hnsw.ef_search: enough for a recall of about 0.99 in a small collection, and pgvector's limit.
	minBreadth, maxBreadth = 100, 1000
	// chunksPerBreadth keeps up the recall of a large one: at a million chunks, a breadth of 400 can leave it under 0.95.
	chunksPerBreadth = 1000
)

// SearchDense returns the k chunks in scope whose vectors are most similar, by cosine, to one from the
// model of the collection's live space. It returns k whenever k exist.
func (s *Store) SearchDense(ctx context.Context, scope Scope, vector []float32, k int) ([]Hit, error) {
	space := scope.Collection.Space
	if space.Dimensions == 0 || k <= 0 {
		return nil, nil
	}
	if len(vector) != space.Dimensions {
		return nil, fmt.Errorf("the question's vector has %d dimensions, but those of %s have %d", len(vector), space.Model, space.Dimensions)
	}
	search := denseSearch{s, scope, pgvector.NewHalfVector(vector), k}
	if scope.Filter != nil {
		chunks, err := s.visibleChunks(ctx, scope, narrowScope+1)
		if err != nil {
			return nil, err
		}
		if len(chunks) <= narrowScope {
			return search.among(ctx, chunks)
		}
	}
	hits, err := search.approximate(ctx)
	if err != nil || len(hits) == k {
		return hits, err
	}
	return search.exact(ctx)
}

type denseSearch struct {
	store  *Store
	scope  Scope
	vector pgvector.HalfVector
	k      int
}

// approximate uses the space's HNSW index, if it has one. The space is spelt out, since a prepared
// plan could not otherwise know that the partial index applies.
func (d denseSearch) approximate(ctx context.Context) ([]Hit, error) {
	space := d.scope.Collection.Space
	batch := newBatch()
	batch.Queue(planOnce)
	batch.Queue(d.store.sql(`
		SELECT set_config('enable_sort', 'off', true), set_config('hnsw.iterative_scan', 'relaxed_order', true),
			set_config('hnsw.ef_search', least(greatest($1, (
				SELECT chunks / $2 FROM sheaf.posting_totals WHERE collection_id = $3)), $4)::text, true)`),
		max(2*d.k, minBreadth), chunksPerBreadth, d.scope.Collection.ID, maxBreadth)
	limit := d.k
	if d.scope.Filter != nil {
		limit *= 2 // past its first round the scan is only roughly in order
	}
	return d.run(ctx, batch, limit, fmt.Sprintf(`SELECT chunk_id, %s <=> $1 AS distance FROM sheaf.vectors WHERE space_id = %d`,
		indexedVector(space.Dimensions), space.ID))
}

// exact compares every vector of the space. Without the index's cast, no plan can use the index.
func (d denseSearch) exact(ctx context.Context) ([]Hit, error) {
	return d.run(ctx, newBatch(), d.k, `SELECT chunk_id, embedding <=> $1 AS distance FROM sheaf.vectors WHERE space_id = $3`, d.scope.Collection.Space.ID)
}

// among compares the vectors of some chunks.
func (d denseSearch) among(ctx context.Context, chunks []int64) ([]Hit, error) {
	return d.run(ctx, newBatch(), d.k, `
		SELECT chunk_id, embedding <=> $1 AS distance
		FROM unnest($4::bigint[]) given (id), LATERAL (SELECT * FROM sheaf.vectors WHERE chunk_id = given.id OFFSET 0) found
		WHERE space_id = $3`, d.scope.Collection.Space.ID, chunks)
}

// run walks a query's chunks from the nearest on, until limit of them have proved to be in scope.
// A zero vector, whose distance is NaN, comes last and scores as the opposite direction does.
func (d denseSearch) run(ctx context.Context, batch *pgx.Batch, limit int, distances string, more ...any) ([]Hit, error) {
	var placed []placedHit
	visible, args := d.scope.predicate(append([]any{d.vector, limit}, more...)...)
	// This is the budget both of the sort and of an iterative scan.
	batch.Queue(`SELECT set_config('work_mem', '32MB', true)`)
	collect(batch, &placed, pgx.RowToStructByPos[placedHit], d.store.sql(`
		SELECT c.id, d.id, 1 - least(v.distance, 2), false, d.external_id, c.ordinal
		FROM (`+distances+` ORDER BY distance OFFSET 0) v`+withChunkAndDocument+` WHERE `+visible+` LIMIT $2`), args...)
	err := d.store.pool.SendBatch(ctx, batch).Close()
	return bestHits(placed, d.k), err
}
