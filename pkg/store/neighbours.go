package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/doc"
)

// maxEdgesRead is how many of a document's edges, in each direction, are tried against a scope.
const maxEdgesRead = 1024

// Edge is a resolved link between two documents.
type Edge struct {
	From, To int64 // the linking document and its target, whichever of them was asked for
	Kind     doc.LinkKind
	Offsets  []int // in the text of From; empty for a declared link
	Incoming bool  // To is the document that was asked for
}

// Neighbours lists the links out of and into some documents, in the order of those: for each, up to
// limit in either direction. Both ends are live and within the scope.
func (s *Store) Neighbours(ctx context.Context, scope Scope, documentIDs []int64, limit int) ([]Edge, error) {
	visible, args := scope.predicate(documentIDs, limit, max(limit, maxEdgesRead))
	admitted := func(id string) string {
		return `(SELECT true FROM (SELECT * FROM sheaf.documents WHERE id = ` + id + ` OFFSET 0) d
			WHERE d.content_hash IS NOT NULL AND ` + visible + `)`
	}
	direction := func(near, far, incoming string) string {
		return `(SELECT e.*, ` + incoming + ` AS incoming FROM (
				SELECT document_id, target_id, kind, offsets FROM sheaf.edges WHERE ` + near + ` = given.id LIMIT $3) e
			WHERE ` + admitted("e."+far) + ` LIMIT $2)`
	}
	var edges []Edge
	batch := newBatch()
	batch.Queue(stopEarly)
	collect(batch, &edges, pgx.RowToStructByPos[Edge], s.sql(`
		SELECT e.* FROM (SELECT * FROM unnest($1::bigint[]) WITH ORDINALITY v (id, place) WHERE `+admitted("v.id")+` OFFSET 0) given,
		LATERAL (`+direction("document_id", "target_id", "false")+` UNION ALL `+direction("target_id", "document_id", "true")+`) e
		ORDER BY given.place, e.incoming, e.document_id, e.offsets, e.target_id`), args...)
	err := s.pool.SendBatch(ctx, batch).Close()
	return edges, err
}

// UnitPassages returns the chunks of some units that are within the scope: unit by unit in the order
// given, then by the caller's document id and place in the document.
func (s *Store) UnitPassages(ctx context.Context, scope Scope, unitIDs []int64) ([]Passage, error) {
	visible, args := scope.predicate(unitIDs)
	return lookUp(ctx, s, pgx.RowToStructByPos[Passage], `
		SELECT `+passageColumns+`
		FROM (SELECT id, min(place) AS place FROM unnest($1::bigint[]) WITH ORDINALITY v (id, place) GROUP BY id) u, LATERAL (
			SELECT * FROM sheaf.documents WHERE unit_id = u.id
			UNION ALL -- a document that is not yet grouped stands for its own unit
			SELECT * FROM (SELECT * FROM sheaf.documents WHERE id = u.id OFFSET 0) d WHERE unit_id IS NULL OFFSET 0) d,
		LATERAL (SELECT * FROM sheaf.chunks WHERE document_id = d.id OFFSET 0) c
		WHERE `+visible+` ORDER BY u.place, d.external_id, c.ordinal`, args...)
}
