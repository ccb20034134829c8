package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/api"
)

// Passage is a chunk with what a citation needs from its document.
type Passage struct {
	ChunkID    int64        `json:"chunk_id"`
	DocumentID int64        `json:"document_id"`
	UnitID     int64        `json:"unit_id"` // the document's own id until it is grouped
	ExternalID string       `json:"external_id"`
	Title      string       `json:"title,omitempty"`
	URL        string       `json:"url,omitempty"`
	Metadata   api.Metadata `json:"metadata,omitempty"`
	Ordinal    int          `json:"ordinal"`
	Start      int          `json:"start"`
	End        int          `json:"end"`
	Page       int          `json:"page,omitempty"`
	Tokens     int          `json:"tokens"`
	Headings   []string     `json:"headings,omitempty"`
	Context    string       `json:"context,omitempty"`
	Text       string       `json:"text"`
}

// passageColumns are the fields of a [Passage], from the chunk c and the document d.
const passageColumns = `c.id, d.id, coalesce(d.unit_id, d.id), d.external_id, d.title, d.url, d.metadata,
	c.ordinal, c.start_offset, c.end_offset, c.page, c.tokens, c.headings, c.context, c.text`

// The joins of retrieval. OFFSET 0 leaves the planner no choice but a lookup by key for each row,
// in this order, so that the plan is good even when a bulk load has outrun the statistics.
const (
	// withChunkAndDocument adds the rows c and d to each v.chunk_id.
	withChunkAndDocument = `,
		LATERAL (SELECT * FROM sheaf.chunks WHERE id = v.chunk_id OFFSET 0) c,
		LATERAL (SELECT * FROM sheaf.documents WHERE id = c.document_id OFFSET 0) d`
	// givenChunks are the rows c and d of the chunk ids in $1, at the places v.place.
	givenChunks = `unnest($1::bigint[]) WITH ORDINALITY v (chunk_id, place)` + withChunkAndDocument
	// allChunks are the rows c of the documents d.
	allChunks = `sheaf.documents d, LATERAL (SELECT * FROM sheaf.chunks WHERE document_id = d.id OFFSET 0) c`
)

// Passages returns chunks in the order given, leaving out those that are gone or out of scope.
func (s *Store) Passages(ctx context.Context, scope Scope, chunkIDs []int64) ([]Passage, error) {
	visible, args := scope.predicate(chunkIDs)
	return read(ctx, s, pgx.RowToStructByPos[Passage],
		`SELECT `+passageColumns+` FROM `+givenChunks+` WHERE `+visible+` ORDER BY v.place`, args...)
}

// visibleChunks lists up to limit of the chunks in a scope.
func (s *Store) visibleChunks(ctx context.Context, scope Scope, limit int64) ([]int64, error) {
	visible, args := scope.predicate(limit)
	return read(ctx, s, pgx.RowTo[int64], `SELECT c.id FROM `+allChunks+` WHERE `+visible+` LIMIT $1`, args...)
}

// read runs one query with the plan settings of [newBatch].
func read[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	return readIn(ctx, s, newBatch(), scan, sql, args...)
}

// planOnce spares a statement from being planned for each call, as one with a list or a limit otherwise may be.
const planOnce = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true)`

// lookUp is [read] for a query that goes by keys alone, whose plan does not depend on their values.
func lookUp[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	batch := newBatch()
	batch.Queue(planOnce)
	return readIn(ctx, s, batch, scan, sql, args...)
}

func readIn[T any](ctx context.Context, s *Store, batch *pgx.Batch, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var rows []T
	collect(batch, &rows, scan, s.sql(sql), args...)
	err := s.pool.SendBatch(ctx, batch).Close()
	return rows, err
}

// Hit is a chunk that a search found.
type Hit struct {
	ChunkID    int64
	DocumentID int64
	Score      float64
	Unembedded bool // its vector is still owed, so the dense search cannot find it
}

// placedHit is a hit with what breaks its ties, whatever the order of ingest was.
type placedHit struct {
	Hit
	ExternalID string
	Ordinal    int
}

// bestHits returns up to k hits, best first.
func bestHits(placed []placedHit, k int) []Hit {
	slices.SortFunc(placed, func(a, b placedHit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ExternalID, b.ExternalID), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	hits := make([]Hit, min(k, len(placed)))
	for i := range hits {
		hits[i] = placed[i].Hit
	}
	return hits
}
