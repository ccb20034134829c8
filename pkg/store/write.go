package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/doc"
)

// Write names a document, and places a change to it among the other changes.
type Write struct {
	Collection Collection
	ID         string
	Version    *int64
	Time       time.Time // the stream's timestamp
	Sequence   uint64    // the stream's sequence
	Labels     []string  // who may hear of it
}

// args are $1 to $5 of every statement that orders a write.
func (w Write) args(more ...any) []any {
	return append([]any{w.Collection.ID, w.ID, w.Version, w.Time.UnixNano(), int64(w.Sequence)}, more...)
}

const (
	// isCurrent holds unless the row d has seen a newer write. A redelivery is current.
	isCurrent = `CASE WHEN d.version <> $3 THEN d.version < $3 ELSE (d.stamp_time, d.stamp_sequence) <= ($4, $5) END`
	// advance records in the row d that the write has been applied.
	advance = `version = $3, stamp_time = $4, stamp_sequence = $5, failure = CASE WHEN d.failure_stamp > $4 THEN d.failure END`
)

// Revision is one version of a document, parsed and chunked.
type Revision struct {
	Hash     []byte // of everything that the revision was made from
	Title    string
	URL      string
	Source   string
	Metadata map[string]any
	Labels   []string
	Warnings []string
	Blocks   []doc.Block
	Links    []doc.Link // offsets are into the document's text; a declared link's is ignored
	Chunks   []Chunk
}

// Touch applies a write whose content is already stored, so that it need not be parsed. It reports
// false if the content differs or the write is stale, and otherwise whether "indexed" was announced before.
// It goes by the collection's name alone, so that an unchanged document costs one round trip.
func (s *Store) Touch(ctx context.Context, w Write, hash []byte) (unchanged, indexed bool, err error) {
	var found []bool
	args := w.args(hash)
	args[0] = w.Collection.Name
	batch := newBatch()
	collect(batch, &found, pgx.RowTo[bool], s.sql(`
		UPDATE sheaf.documents d SET `+advance+`
		WHERE collection_id = (SELECT id FROM sheaf.collections WHERE name = $1) AND external_id = $2 AND content_hash = $6 AND `+isCurrent+`
		RETURNING NOT EXISTS (SELECT FROM sheaf.owed_events WHERE document_id = d.id)`), args...)
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil || len(found) == 0 {
		return false, false, err
	}
	return true, found[0], nil
}

// Put replaces a document in one transaction. Chunks that stay the same keep their ids and vectors.
// It reports false if a newer write has been applied, and fails with [ErrChanged] if the settings have changed.
func (s *Store) Put(ctx context.Context, w Write, r Revision) (applied bool, err error) {
	return s.replace(ctx, w, r)
}

// Delete removes a document and leaves a tombstone, even for an unknown id.
// It reports false if a newer write has been applied.
func (s *Store) Delete(ctx context.Context, w Write) (applied bool, err error) {
	return s.replace(ctx, w, Revision{})
}

// replace stores a revision; the one without a hash is the tombstone.
func (s *Store) replace(ctx context.Context, w Write, r Revision) (applied bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var ids []int64
		var old []storedChunk
		batch := newBatch()
		batch.Queue(planOnce)
		s.hold(batch, w.Collection)
		collect(batch, &ids, pgx.RowTo[int64], s.sql(`
			INSERT INTO sheaf.documents AS d (collection_id, external_id, version, stamp_time, stamp_sequence, revision,
				content_hash, deleted_at, title, url, source, metadata, labels, warnings, chunks, tokens)
			VALUES ($1, $2, $3, $4, $5, 1, $6, CASE WHEN $6::bytea IS NULL THEN now() END, $7, $8, $9,
				coalesce($10::jsonb, '{}'), coalesce($11::text[], '{}'), coalesce($12::text[], '{}'), $13, $14)
			ON CONFLICT (collection_id, external_id) DO UPDATE SET `+advance+`, revision = d.revision + 1,
				content_hash = $6, deleted_at = excluded.deleted_at, title = $7, url = $8, source = $9,
				metadata = excluded.metadata, labels = CASE WHEN $6::bytea IS NULL THEN d.labels ELSE excluded.labels END,
				warnings = excluded.warnings, chunks = $13, tokens = $14
			WHERE `+isCurrent+` RETURNING id`),
			w.args(r.Hash, r.Title, r.URL, r.Source, r.Metadata, r.Labels, r.Warnings, len(r.Chunks), tokensOf(r.Chunks))...)
		// A statement of its own, so that it sees what the last holder of the row's lock wrote.
		collect(batch, &old, pgx.RowToStructByPos[storedChunk], s.sql(`
			SELECT c.id, c.input_hash, c.terms_hash FROM sheaf.chunks c
			WHERE c.document_id = (SELECT id FROM sheaf.documents WHERE collection_id = $1 AND external_id = $2)
			ORDER BY c.ordinal`), w.Collection.ID, w.ID)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil || len(ids) == 0 {
			return err
		}
		applied = true
		batch = &pgx.Batch{}
		if r.Hash == nil {
			s.spare(batch, ids[0])
		}
		s.replaceChunks(batch, w.Collection.ID, ids[0], old, r.Chunks)
		s.replaceContents(batch, w.Collection.ID, ids[0], r)
		s.oweVectors(batch, w.Collection.ID, ids[0])
		s.oweGrouping(batch, ids[0])
		return tx.SendBatch(ctx, batch).Close()
	})
	return applied && err == nil, err
}

// replaceContents stores a revision's blocks and its links, one row for each target.
func (s *Store) replaceContents(batch *pgx.Batch, collectionID, documentID int64, r Revision) {
	batch.Queue(s.sql(`
		WITH unlinked AS (DELETE FROM sheaf.links WHERE document_id = $1)
		DELETE FROM sheaf.contents WHERE document_id = $1`), documentID)
	if r.Hash != nil {
		batch.Queue(s.sql(`INSERT INTO sheaf.contents (document_id, blocks) VALUES ($1, coalesce($2::jsonb, '[]'))`), documentID, r.Blocks)
	}
	if len(r.Links) > 0 {
		batch.Queue(s.sql(`
			INSERT INTO sheaf.links (collection_id, document_id, kind, target, offsets)
			SELECT $1, $2, kind, target, coalesce(array_agg("offset" ORDER BY "offset") FILTER (WHERE kind <> $4), '{}')
			FROM jsonb_to_recordset($3) AS link (kind text, target text, "offset" integer)
			GROUP BY kind, target`), collectionID, documentID, r.Links, doc.Declared)
	}
}

// oweVectors records the vectors that a document's chunks lack, in the live space and in the next.
func (s *Store) oweVectors(batch *pgx.Batch, collectionID, documentID int64) {
	batch.Queue(s.sql(`
		INSERT INTO sheaf.owed_vectors (space_id, chunk_id, document_id)
		SELECT s.id, c.id, $2 FROM sheaf.chunks c, sheaf.spaces s
		WHERE c.document_id = $2 AND s.collection_id = $1 AND s.live IS NOT NULL
		  AND (SELECT true FROM sheaf.vectors v WHERE v.chunk_id = c.id AND v.space_id = s.id) IS NULL
		ON CONFLICT DO NOTHING`), collectionID, documentID)
}

// oweGrouping records that a new revision is to be grouped and then announced. An unlisted collection has nothing to group.
func (s *Store) oweGrouping(batch *pgx.Batch, documentID int64) {
	batch.Queue(s.sql(`
		WITH d AS (
			SELECT id, collection_id, revision FROM sheaf.documents
			WHERE id = $1 AND (SELECT listed FROM sheaf.collections WHERE id = collection_id)
		), groupings AS (
			INSERT INTO sheaf.owed_groupings (document_id, collection_id, revision) SELECT * FROM d
			ON CONFLICT (document_id) DO UPDATE SET revision = excluded.revision
		)
		INSERT INTO sheaf.owed_events (document_id, collection_id, revision) SELECT * FROM d
		ON CONFLICT (document_id) DO UPDATE SET revision = excluded.revision`), documentID)
}

// Fail records why a write could not be applied. The live revision stays, and so does its place in the
// order: an older write that is still on its way should win over the one before it.
// It reports false if a newer write has been applied.
func (s *Store) Fail(ctx context.Context, w Write, source string, labels []string, cause string) (applied bool, err error) {
	tag, err := s.pool.Exec(ctx, s.sql(`
		INSERT INTO sheaf.documents AS d (collection_id, external_id, failure, failure_stamp, labels, source)
		VALUES ($1, $2, $6, $4, coalesce($7::text[], '{}'), $8)
		ON CONFLICT (collection_id, external_id) DO UPDATE SET failure_stamp = $4,
			failure = CASE WHEN d.content_hash IS NULL OR excluded.labels = '{}' OR d.labels <> '{}' AND d.labels <@ excluded.labels THEN $6
				ELSE 'a write with other labels failed; its dead letter has the cause' END,
			source = CASE WHEN d.content_hash IS NULL THEN $8 ELSE d.source END,
			labels = CASE WHEN d.content_hash IS NULL AND excluded.labels <> '{}' THEN excluded.labels ELSE d.labels END
		WHERE d.failure_stamp <= $4 AND `+isCurrent), w.args(storable(cause), labels, storable(source))...)
	return tag.RowsAffected() > 0, err
}

// ClearFailure records that a file of many records, which is no document itself, has been read without fault.
// An earlier failure under its id is forgotten, even one that is still on its way.
func (s *Store) ClearFailure(ctx context.Context, w Write) error {
	_, err := s.pool.Exec(ctx, s.sql(`
		INSERT INTO sheaf.documents AS d (collection_id, external_id, failure_stamp, deleted_at)
		SELECT id, $2, $3, now() FROM sheaf.collections WHERE name = $1
		ON CONFLICT (collection_id, external_id) DO UPDATE SET failure = NULL, failure_stamp = $3,
			deleted_at = CASE WHEN d.content_hash IS NULL THEN now() END
		WHERE d.failure_stamp <= $3`), w.Collection.Name, w.ID, w.Time.UnixNano())
	return err
}
