package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
)

// Glance is enough of a chunk to judge it by, without its text.
type Glance struct {
	ChunkID    int64
	DocumentID int64
	Ordinal    int
	Title      string
	Inbound    int      // links into its document, counted up to [MaxInbound]
	Similarity *float64 // to the vector; nil without one
}

// MaxInbound is where the counting of a document's inbound links stops.
const MaxInbound = 16

// Glances describes the first few chunks of each document in scope. The vector may be nil.
func (s *Store) Glances(ctx context.Context, scope Scope, documentIDs []int64, chunks int, vector []float32) ([]Glance, error) {
	var question *pgvector.HalfVector
	if vector != nil {
		question = new(pgvector.NewHalfVector(vector))
	}
	visible, args := scope.predicate(documentIDs, chunks, MaxInbound, question, scope.Collection.Space.ID)
	return lookUp(ctx, s, pgx.RowToStructByPos[Glance], `
		SELECT c.id, d.id, c.ordinal, d.title, inbound.count,
			(SELECT 1 - least(embedding <=> $4, 2) FROM (SELECT * FROM sheaf.vectors WHERE chunk_id = c.id OFFSET 0) v
			 WHERE space_id = $5 AND $4::halfvec IS NOT NULL)
		FROM unnest($1::bigint[]) given (id),
			LATERAL (SELECT * FROM sheaf.documents WHERE id = given.id OFFSET 0) d,
			LATERAL (SELECT count(*) FROM (SELECT FROM sheaf.edges WHERE target_id = d.id LIMIT $3) AS some_) inbound,
			LATERAL (SELECT id, ordinal FROM sheaf.chunks WHERE document_id = d.id AND ordinal < $2 OFFSET 0) c
		WHERE `+visible, args...)
}

// Openings returns the first few chunks of each document in scope.
func (s *Store) Openings(ctx context.Context, scope Scope, documentIDs []int64, chunks int) ([]Passage, error) {
	visible, args := scope.predicate(documentIDs, chunks)
	return lookUp(ctx, s, pgx.RowToStructByPos[Passage], `
		SELECT `+passageColumns+` FROM unnest($1::bigint[]) given (id),
			LATERAL (SELECT * FROM sheaf.documents WHERE id = given.id OFFSET 0) d,
			LATERAL (SELECT * FROM sheaf.chunks WHERE document_id = d.id AND ordinal < $2 OFFSET 0) c
		WHERE `+visible+` ORDER BY d.id, c.ordinal`, args...)
}
