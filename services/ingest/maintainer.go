package ingest

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/headroom"
	"github.com/sheaf/sheaf/pkg/store"
	"github.com/sheaf/sheaf/pkg/wait"
)

// MaintainerConfig is what the maintainer role needs.
type MaintainerConfig struct {
	Bus    *bus.Bus
	Store  *store.Store
	Logger *slog.Logger
	Ready  func()
}

// Maintainer republishes owed work, merges postings, builds indexes, switches embedders and forgets what has expired.
// Any number may run at once.
type Maintainer struct{ MaintainerConfig }

// NewMaintainer makes the service.
func NewMaintainer(config MaintainerConfig) *Maintainer { return &Maintainer{config} }

// Run does the upkeep until ctx ends.
func (m *Maintainer) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.Bus.ConsumeChores(ctx, bus.Merge, 1, headroom.Sharing(m.merge)) })
	group.Go(func() error { return m.every(ctx, time.Second, "sweep", m.sweep) })
	group.Go(func() error { return m.every(ctx, time.Second, "spaces", m.Store.AdvanceSpaces) })
	group.Go(func() error { return m.every(ctx, time.Second, "spares", m.Store.TrimSpares) })
	group.Go(func() error { return m.every(ctx, 5*time.Second, "events", m.settle) })
	group.Go(func() error { return m.every(ctx, 5*time.Second, "indexes", m.Store.MaintainIndexes) })
	group.Go(func() error { return m.every(ctx, 10*time.Minute, "retention", m.expire) })
	m.Ready()
	return group.Wait()
}

// every runs a job now and then after each pause. A failure waits for the next run, which does the same work.
func (m *Maintainer) every(ctx context.Context, pause time.Duration, name string, job func(context.Context) error) error {
	for {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			m.Logger.Warn("upkeep failed, and will be tried again", "job", name, "error", err)
		}
		if !wait.For(ctx, pause) {
			return nil
		}
	}
}

// sweep nudges whoever owes work, so that a lost message costs time and never data.
func (m *Maintainer) sweep(ctx context.Context) error {
	debts, err := m.Store.Debts(ctx)
	for _, debt := range debts {
		for chore, owed := range map[string]bool{bus.Embed: debt.Vectors, bus.Group: debt.Groupings, bus.Merge: debt.Postings, bus.Rework: debt.Rework} {
			if !owed {
				continue
			}
			if err := m.Bus.Nudge(ctx, chore, debt.Collection); err != nil {
				return err
			}
		}
	}
	return err
}

// settle sends the events that a crash kept back.
func (m *Maintainer) settle(ctx context.Context) error {
	ids, err := m.Store.Unsettled(ctx, 5000)
	if err != nil {
		return err
	}
	return m.Store.Settle(ctx, ids, m.Bus.Announce)
}

func (m *Maintainer) merge(ctx context.Context, name string) error {
	collection, err := m.Store.Collection(ctx, name)
	if api.HasCode(err, api.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if more, err := m.Store.MergePostings(ctx, collection.ID); err != nil || !more {
		return err
	}
	return m.Bus.Nudge(ctx, bus.Merge, name)
}

func (m *Maintainer) expire(ctx context.Context) error {
	return errors.Join(m.Store.Expire(ctx), m.Bus.SweepBodies(ctx))
}
