package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/doc"
)

// Documents lists a page of a collection's documents, whatever their labels.
func (s *Store) Documents(ctx context.Context, c Collection, q api.DocumentQuery) (api.DocumentPage, error) {
	return s.DocumentsIn(ctx, Scope{Collection: c, AllLabels: true}, q)
}

// DocumentsIn lists a page of the documents in a scope.
func (s *Store) DocumentsIn(ctx context.Context, scope Scope, q api.DocumentQuery) (page api.DocumentPage, err error) {
	limit := api.MaxPage
	if q.Limit > 0 {
		limit = min(q.Limit, limit)
	}
	q.Limit = limit + 1
	sql, args := selectDocuments(scope, q)
	page.Documents, err = read(ctx, s, pgx.RowToStructByPos[api.Document], sql, args...)
	if len(page.Documents) > limit {
		page.Documents = page.Documents[:limit]
		page.Next = page.Documents[limit-1].ID
	}
	return page, err
}

// selectDocuments derives a state from the work that is owed, so no document can be left in one that
// nothing will move it from.
func selectDocuments(scope Scope, q api.DocumentQuery) (sql string, args []any) {
	// Two statements, so that each has a plan that suits it.
	byID := `$5::text[] IS NULL`
	if q.IDs != nil {
		byID = `d.external_id = ANY($5)`
	}
	visible, args := scope.predicate(q.After, q.Limit, q.Source, q.States, q.IDs, q.Prefixes)
	return `
		SELECT external_id, title, state, chunks, coalesce(unit_id, id)::text, coalesce(failure, ''), url, source, version, metadata, warnings,
			nullif(labels, '{}')
		FROM sheaf.documents d, LATERAL (
			SELECT CASE WHEN failure IS NOT NULL THEN 'failed' WHEN ` + isFinished + ` THEN 'indexed' ELSE 'searchable' END OFFSET 0
		) AS derived (state)
		WHERE ` + visible + ` AND external_id > $1 AND (content_hash IS NOT NULL OR failure IS NOT NULL)
		  AND ($3 = '' OR source = $3) AND ($4::text[] IS NULL OR state = ANY($4)) AND ` + byID + `
		  AND (coalesce(cardinality($6::text[]), 0) = 0 OR external_id ^@ ANY($6) OR source COLLATE "C" ^@ ANY($6))
		ORDER BY external_id LIMIT $2`, args
}

// Document returns a document of the scope, with those of its relations that are in the scope too.
func (s *Store) Document(ctx context.Context, scope Scope, id string) (detail api.DocumentDetail, err error) {
	var found []api.Document
	var contents [][]doc.Block
	visible, args := scope.predicate(id)
	this := `WITH this AS (SELECT id, unit_id FROM sheaf.documents d WHERE external_id = $1 AND ` + visible + `) `
	batch := newBatch()
	related := func(into *[]api.Related, kind, from string) {
		collect(batch, into, pgx.RowToStructByPos[api.Related], s.sql(this+`
			SELECT DISTINCT d.external_id, d.title, `+kind+` FROM this, `+from+` AND d.content_hash IS NOT NULL AND `+visible+`
			ORDER BY 1, 3 LIMIT 1000`), args...)
	}
	listing, listingArgs := selectDocuments(scope, api.DocumentQuery{IDs: []string{id}, Limit: 1})
	collect(batch, &found, pgx.RowToStructByPos[api.Document], s.sql(listing), listingArgs...)
	collect(batch, &contents, pgx.RowTo[[]doc.Block], s.sql(this+`SELECT blocks FROM this, sheaf.contents WHERE document_id = this.id`), args...)
	collect(batch, &detail.Passages, pgx.RowToStructByPos[api.DocumentChunk], s.sql(this+`
		SELECT c.id::text, start_offset, end_offset, headings, page, text FROM this, sheaf.chunks c WHERE document_id = this.id ORDER BY ordinal`), args...)
	related(&detail.UnitMates, `''`, `sheaf.documents d WHERE d.unit_id = this.unit_id AND d.id <> this.id`)
	related(&detail.LinksOut, `e.kind`, `sheaf.edges e, sheaf.documents d WHERE e.document_id = this.id AND d.id = e.target_id`)
	related(&detail.LinksIn, `e.kind`, `sheaf.edges e, sheaf.documents d WHERE e.target_id = this.id AND d.id = e.document_id`)
	// One snapshot, so that the offsets fit the text.
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		return tx.SendBatch(ctx, batch).Close()
	})
	if err != nil {
		return detail, err
	}
	if len(found) == 0 {
		return detail, api.Errorf(api.NotFound, "there is no document %.200q in the collection %q", id, scope.Collection.Name)
	}
	detail.Document = found[0]
	if len(contents) > 0 { // a document whose first write failed has none
		detail.Text = doc.Text(contents[0])
	}
	return detail, nil
}

// Labels returns those that a write's document has, or had when it was deleted.
func (s *Store) Labels(ctx context.Context, w Write) ([]string, error) {
	return read(ctx, s, pgx.RowTo[string], `SELECT unnest(labels) FROM sheaf.documents WHERE collection_id = $1 AND external_id = $2`, w.Collection.ID, w.ID)
}
