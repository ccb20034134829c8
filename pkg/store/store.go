// Package store is Sheaf's state in Postgres, and the only package that holds SQL.
//
// It keeps no session state, so it works behind a pooler in transaction mode: tables are named
// with their schema, and settings and advisory locks last one transaction.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sheaf/sheaf/pkg/fault"
)

// Config says where the state is.
type Config struct {
	URL            string
	ReplicaURL     string // of a read replica, for [Store.Replica]
	Schema         string // default "sheaf"
	MaxConnections int    // to each server; default 16
}

// Store is a pool of connections to one schema. It is safe for concurrent use.
type Store struct {
	pool    pool
	schema  string
	replica *Store
}

var validSchema = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// Open connects and brings the schema up to date. A failure that waiting may cure is a [fault.Outage].
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{schema: cmp.Or(config.Schema, "sheaf")}
	if !validSchema.MatchString(s.schema) {
		return nil, fmt.Errorf("the schema name %q must be lower-case letters, digits and '_'", s.schema)
	}
	size := cmp.Or(config.MaxConnections, 16)
	if size < minConnections || size > math.MaxInt32 {
		return nil, fmt.Errorf("the cap on database connections is %d; it must be at least %d, which an index build holds at once", size, minConnections)
	}
	var err error
	// The pool's connections need pgvector's types, which the migration may have to create.
	s.pool, err = openPool(ctx, config.URL, size, s.migrate)
	if err == nil && config.ReplicaURL != "" {
		s.replica = &Store{schema: s.schema}
		if s.replica.pool, err = openPool(ctx, config.ReplicaURL, size, nil); err != nil {
			s.pool.Close()
			err = fmt.Errorf("the replica: %w", err)
		}
	}
	switch {
	case err == nil:
		return s, nil
	case s.Unavailable(err) && !isRefusal(err):
		return nil, fault.Outage(err)
	}
	return nil, err
}

// Replica is the store to search in: the read replica if there is one, else the same.
func (s *Store) Replica() *Store { return cmp.Or(s.replica, s) }

// Close waits for running queries and disconnects.
func (s *Store) Close() {
	s.pool.Close()
	if s.replica != nil {
		s.replica.Close()
	}
}

// sql points a statement's "sheaf." names at the configured schema.
func (s *Store) sql(statement string) string {
	if s.schema == "sheaf" {
		return statement
	}
	return strings.ReplaceAll(statement, "sheaf.", `"`+s.schema+`".`)
}

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// list runs a query and scans each row with scan, such as [pgx.RowTo] or [pgx.RowToStructByPos].
func list[T any](ctx context.Context, q querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// exclusively runs work in a transaction that holds the advisory lock of a job and an id.
// It reports false, without waiting, when another transaction has the lock.
func (s *Store) exclusively(ctx context.Context, job string, id int64, work func(pgx.Tx) error) (locked bool, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(hashtextextended($1, $2))`, s.schema+"."+job, id).Scan(&locked)
		if err != nil || !locked {
			return err
		}
		return work(tx)
	})
	return locked, err
}

// Unavailable reports whether err is the database's fault rather than the work's, so that waiting will cure it.
func (*Store) Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code[:2] {
		case "08", "40", "53", "57", "58": // connection, deadlock, resources, shutdown, system
			return true
		}
		// Read-only, as during a failover, or ended while this worker was frozen.
		return pgErr.Code == "25006" || pgErr.Code == "25P03"
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// newBatch starts statements that share one round trip and one transaction, and that always use indexes.
// The queue tables swing between empty and huge, and a plan cached while one was empty would scan it whole.
func newBatch() *pgx.Batch {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`)
	return batch
}

// collect queues a query whose rows are scanned into a slice when the batch runs.
func collect[T any](batch *pgx.Batch, into *[]T, scan pgx.RowToFunc[T], sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, scan)
		return err
	})
}

// storable makes text that may quote bad input acceptable to Postgres.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
