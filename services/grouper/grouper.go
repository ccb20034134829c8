// Package grouper is the role that resolves links and keeps LongRAG units current.
package grouper

import (
	"context"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/headroom"
	"github.com/sheaf/sheaf/pkg/meter"
	"github.com/sheaf/sheaf/pkg/store"
)

// Config is what the role needs.
type Config struct {
	Bus   *bus.Bus
	Store *store.Store
	Ready func()
}

// Service is the grouper role.
type Service struct{ Config }

// New makes the service.
func New(config Config) *Service { return &Service{config} }

// Run regroups until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	s.Ready()
	return s.Bus.ConsumeChores(ctx, bus.Group, 1, headroom.Sharing(s.regroup))
}

// regroup does one batch, then sends the collection to the back of the line if it has more.
func (s *Service) regroup(ctx context.Context, name string) error {
	collection, err := s.Store.Collection(ctx, name)
	if api.HasCode(err, api.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	done, more, err := s.Store.Regroup(ctx, collection)
	if err != nil {
		return err
	}
	meter.Add(ctx, meter.Items, len(done))
	if err := s.Store.Settle(ctx, done, s.Bus.Announce); err != nil || !more {
		return err
	}
	return s.Bus.Nudge(ctx, bus.Group, name)
}
