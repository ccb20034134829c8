package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf/sheaf/pkg/bus"
)

var _ bus.Ledger = (*Store)(nil)

// Attempt counts one more attempt at a message, and returns how many there have been.
func (s *Store) Attempt(ctx context.Context, key string) (count int, err error) {
	err = s.pool.QueryRow(ctx, s.sql(`
		INSERT INTO sheaf.attempts AS a (message, count) VALUES ($1, 1)
		ON CONFLICT (message) DO UPDATE SET count = a.count + 1, updated_at = now() RETURNING count`), key).Scan(&count)
	return count, err
}

// Refund takes back an attempt that an outage or a shutdown cut short.
func (s *Store) Refund(ctx context.Context, key string) error {
	_, err := s.pool.Exec(ctx, s.sql(`UPDATE sheaf.attempts SET count = count - 1 WHERE message = $1 AND count > 0`), key)
	return err
}

// Bury keeps a message that can never succeed, with its cause.
func (s *Store) Bury(ctx context.Context, letter bus.DeadLetter) error {
	header, err := json.Marshal(letter.Header)
	if err != nil {
		return err
	}
	_, err = s.pool.Exec(ctx, s.sql(`
		INSERT INTO sheaf.dead_letters (message, queue, subject, collection, item, header, body, stamp_time, stamp_sequence, cause)
		VALUES ($1, $2, $3, $4, $5, $6, coalesce($7::bytea, ''), $8, $9, $10) ON CONFLICT (message) DO NOTHING`),
		letter.Key, letter.Queue, storable(letter.Subject), storable(letter.Collection), storable(letter.Item), string(header), letter.Body,
		letter.Stamp.Time.UnixNano(), int64(letter.Stamp.Sequence), storable(letter.Cause))
	return err
}

// Expire forgets old attempts, batches, dead letters and tombstones. A tombstone outlives the dead
// letters from before it, so that no replay can bring its document back.
func (s *Store) Expire(ctx context.Context) error {
	_, err := s.exclusively(ctx, "retention", 0, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, s.sql(`
			DELETE FROM sheaf.attempts WHERE updated_at < now() - interval '7 days';
			DELETE FROM sheaf.batches WHERE created_at < now() - interval '30 days';
			DELETE FROM sheaf.dead_letters WHERE created_at < now() - interval '30 days';
			DELETE FROM sheaf.documents d WHERE deleted_at < now() - interval '60 days' AND failure IS NULL
				AND NOT EXISTS (SELECT FROM sheaf.owed_groupings WHERE document_id = d.id)`))
		return err
	})
	return err
}
