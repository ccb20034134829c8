package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sheaf/sheaf/pkg/group"
)

// A batch ends at whichever of these comes first.
const (
	regroupDocuments = 512
	regroupChunks    = 4096
)

const lockNotAvailable = "55P03"

// stopEarly rules out bitmap scans, which read all of a hub's rows before a LIMIT can stop them.
const stopEarly = `SELECT set_config('enable_bitmapscan', 'off', true)`

// Regroup handles one batch of the documents that are owed a grouping: it resolves their links and
// the links to them, finds mentions, and regroups their neighbourhood. Done lists the documents that are
// owed nothing now, and more says to call again. While another grouper has the collection it returns
// nothing, since that one looks again after its commit.
//
// It locks nothing that a writer needs until its last statements, and there it gives way: rather than
// wait long for a document's row while holding others, it drops the batch and reports more.
func (s *Store) Regroup(ctx context.Context, c Collection) (done []int64, more bool, err error) {
	locked, err := s.exclusively(ctx, "group", c.ID, func(tx pgx.Tx) (err error) {
		done, err = s.newGrouping(ctx, tx, c).run()
		return err
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == lockNotAvailable {
		return nil, true, nil
	}
	if err != nil || !locked {
		return nil, false, err
	}
	owed, err := read(ctx, s, pgx.RowTo[int64], `SELECT document_id FROM sheaf.owed_groupings WHERE collection_id = $1 ORDER BY document_id LIMIT 1`, c.ID)
	return done, len(owed) > 0, err
}

// grouping is the transaction of one batch. Its statements reach every table from a list of keys,
// through a lateral subquery or ANY, which leaves the planner no join order to get wrong.
type grouping struct {
	*Store
	ctx        context.Context
	tx         pgx.Tx
	collection Collection
	units      map[int64]int64 // the stored unit of each document that Members met; 0 for none
}

func (s *Store) newGrouping(ctx context.Context, tx pgx.Tx, c Collection) *grouping {
	return &grouping{Store: s, ctx: ctx, tx: tx, collection: c, units: map[int64]int64{}}
}

// markedDocument is a document of the batch.
type markedDocument struct {
	ID         int64
	Revision   int64 // of its mark; the rest may be newer, and then the mark stays
	Live       bool
	ExternalID string
	URL        string
	Title      string
}

// rowsOf runs one of a grouping's queries, whose columns are the fields of T.
func rowsOf[T any](g *grouping, sql string, args ...any) ([]T, error) {
	return list(g.ctx, g.tx, pgx.RowToStructByPos[T], g.sql(sql), args...)
}

// numbers runs one of a grouping's queries, whose column is an id or a key.
func (g *grouping) numbers(sql string, args ...any) ([]int64, error) {
	return list(g.ctx, g.tx, pgx.RowTo[int64], g.sql(sql), args...)
}

func (g *grouping) run() (done []int64, err error) {
	documents, err := g.takeBatch()
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	ids, revisions := make([]int64, len(documents)), make([]int64, len(documents))
	for i, d := range documents {
		ids[i], revisions[i] = d.ID, d.Revision
	}
	relinked, err := g.resolveLinks(documents, ids)
	if err != nil {
		return nil, err
	}
	mentioned, err := g.findMentions(documents, ids)
	if err != nil {
		return nil, err
	}
	units, err := group.Regroup(g, distinct(ids, relinked, mentioned), group.UnitTokens)
	if err != nil {
		return nil, err
	}
	return g.finish(units, ids, revisions)
}

// takeBatch reads the oldest marks, and keeps the collection from being dropped meanwhile.
func (g *grouping) takeBatch() (documents []markedDocument, err error) {
	batch := newBatch()
	batch.Queue(stopEarly)
	batch.Queue(planOnce)
	batch.Queue(g.sql(`SELECT FROM sheaf.collections WHERE id = $1 FOR KEY SHARE`), g.collection.ID)
	collect(batch, &documents, pgx.RowToStructByPos[markedDocument], g.sql(`
		SELECT id, revision, live, external_id, url, title FROM (
			SELECT d.*, o.revision, sum(d.chunks) OVER (ORDER BY d.id) - d.chunks AS chunks_before
			FROM (SELECT * FROM sheaf.owed_groupings WHERE collection_id = $1 ORDER BY document_id LIMIT $2) o,
			LATERAL (SELECT id, content_hash IS NOT NULL AS live, external_id, url, title, chunks
			         FROM sheaf.documents WHERE id = o.document_id LIMIT 1) d
		) marked WHERE chunks_before < $3`), g.collection.ID, regroupDocuments, regroupChunks)
	err = g.tx.SendBatch(g.ctx, batch).Close()
	return documents, err
}

// Members implements [group.Graph].
func (g *grouping) Members(ids []int64) ([]group.Document, error) {
	rows, err := rowsOf[struct {
		group.Document
		Live bool
	}](g, `
		WITH seeds AS MATERIALIZED (SELECT id, external_id, tokens, unit_id, content_hash FROM sheaf.documents WHERE id = ANY($1))
		SELECT id, external_id, tokens, 0::bigint, content_hash IS NOT NULL FROM seeds WHERE unit_id IS NULL
		UNION ALL
		SELECT id, external_id, tokens, unit_id, content_hash IS NOT NULL FROM sheaf.documents
		WHERE unit_id = ANY (ARRAY(SELECT DISTINCT unit_id FROM seeds WHERE unit_id IS NOT NULL))`, ids)
	var members []group.Document
	for _, row := range rows {
		g.units[row.ID] = row.Unit
		if row.Live {
			members = append(members, row.Document)
		}
	}
	return members, err
}

// Links implements [group.Graph]. Only documents with equal labels are neighbours, so that no unit
// takes its id from, or is held together by, a document that some of its readers may not see.
// A document that somebody has linked to belongs with those links, not with the titles that it mentions.
func (g *grouping) Links(ids []int64, limit int) (group.Links, error) {
	binds := func(id string) string {
		return `(SELECT labels @> own.labels AND labels <@ own.labels FROM sheaf.documents WHERE id = ` + id + `) AND
			(e.kind <> 'mention' OR (SELECT true FROM sheaf.edges WHERE target_id = e.document_id AND kind <> 'mention' LIMIT 1) IS NULL)`
	}
	rows, err := rowsOf[struct {
		ID         int64
		Neighbours []int64
	}](g, `
		SELECT v.id, ARRAY(
			(SELECT target_id FROM sheaf.edges e WHERE document_id = v.id AND `+binds("e.target_id")+` LIMIT $2) UNION ALL
			(SELECT document_id FROM sheaf.edges e WHERE target_id = v.id AND `+binds("e.document_id")+` LIMIT $2))
		FROM unnest($1::bigint[]) v (id), LATERAL (SELECT labels FROM sheaf.documents WHERE id = v.id OFFSET 0) own`, ids, limit)
	links := make(group.Links, len(rows))
	for _, row := range rows {
		links[row.ID] = row.Neighbours
	}
	return links, err
}

// finish stores the units that changed and clears the marks that did not. A locked mark is about to change.
func (g *grouping) finish(units map[int64]int64, ids, revisions []int64) (done []int64, err error) {
	var movedIDs []int64
	moved := map[int64]int64{}
	for id, old := range g.units {
		if units[id] != old {
			movedIDs, moved[id] = append(movedIDs, id), units[id]
		}
	}
	batch := &pgx.Batch{}
	// Well under deadlock_timeout, so that a writer is never the one to be cancelled.
	batch.Queue(`SELECT set_config('lock_timeout', '250ms', true)`)
	batch.Queue(g.sql(`UPDATE sheaf.documents SET unit_id = nullif(($2::jsonb ->> id::text)::bigint, 0) WHERE id = ANY($1)`), movedIDs, moved)
	collect(batch, &done, pgx.RowTo[int64], g.sql(`
		DELETE FROM sheaf.owed_groupings WHERE document_id = ANY (ARRAY(
			SELECT o.document_id FROM unnest($1::bigint[], $2::bigint[]) seen (id, revision),
			LATERAL (SELECT document_id FROM sheaf.owed_groupings
			         WHERE document_id = seen.id AND revision = seen.revision FOR UPDATE SKIP LOCKED) o))
		RETURNING document_id`), ids, revisions)
	err = g.tx.SendBatch(g.ctx, batch).Close()
	return done, err
}

// distinct is the sorted union of some lists.
func distinct(lists ...[]int64) []int64 {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
