package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Surroundings returns some chunks within the scope, and those around each in its document, by document and place.
// On each side they go as far as the first that takes that side past a number of tokens.
func (s *Store) Surroundings(ctx context.Context, scope Scope, chunkIDs []int64, tokens int) ([]Passage, error) {
	visible, args := scope.predicate(chunkIDs, tokens)
	return read(ctx, s, pgx.RowToStructByPos[Passage], `
		WITH centres AS MATERIALIZED (
			SELECT c.* FROM unnest($1::bigint[]) given (id), LATERAL (SELECT id, document_id FROM sheaf.chunks WHERE id = given.id OFFSET 0) c
		), spans AS MATERIALIZED ( -- each document is read once, however many of the chunks it holds
			SELECT c.* FROM (SELECT DISTINCT document_id FROM centres) holder, LATERAL (
				SELECT id, document_id, tokens, sum(tokens) OVER (ORDER BY ordinal ROWS UNBOUNDED PRECEDING) AS through
				FROM sheaf.chunks WHERE document_id = holder.document_id) c
		)
		SELECT `+passageColumns+` FROM (
			SELECT DISTINCT near.id AS chunk_id FROM spans centre JOIN spans near USING (document_id)
			WHERE centre.id = ANY($1) AND near.through - near.tokens - centre.through <= $2::bigint
			  AND centre.through - centre.tokens - near.through <= $2::bigint) v`+withChunkAndDocument+`
		WHERE `+visible+` ORDER BY d.id, c.ordinal`, args...)
}
