// Package ingest holds the two roles that keep documents: ingest, which applies writes and deletes,
// and the maintainer, which does the upkeep behind them.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/headroom"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/store"
)

// Config is what the ingest role needs.
type Config struct {
	Bus      *bus.Bus
	Ledger   bus.Ledger
	Store    *store.Store
	Models   *model.Library // for tokenizers only
	Defaults store.Settings // of a new collection
	Logger   *slog.Logger
	Ready    func()
}

// Service is the ingest role.
type Service struct {
	Config
	parsers parsers
	nudger  *nudger
}

// New makes the service.
func New(config Config) *Service {
	return &Service{Config: config, parsers: newParsers(), nudger: newNudger(config.Bus, config.Logger)}
}

// Run applies writes and deletes until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	s.noteOtherEmbedders(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.nudger.run(ctx) })
	group.Go(func() error { return s.Bus.ConsumeChores(ctx, bus.Rework, 1, headroom.Sharing(s.rework)) })
	group.Go(func() error {
		return bus.AskDefaults.Serve(ctx, s.Bus, func() { group.Go(func() error { return s.consume(ctx) }) }, s.defaults)
	})
	return group.Wait()
}

func (s *Service) consume(ctx context.Context) error {
	const slots = 8 // most of a write's time is spent waiting for Postgres
	return s.Bus.ConsumeWrites(ctx, bus.Consumer{Slots: slots, Handle: s.handle, GiveUp: s.giveUp, Ledger: s.Ledger, Ready: s.Ready})
}

func (s *Service) handle(ctx context.Context, m *bus.Message) error {
	if _, err := s.Store.Authorize(ctx, m, api.Write); isRefusal(err) {
		return fault.Permanent(err)
	} else if err != nil {
		return err
	}
	sent, err := decode(m)
	if err := cmp.Or(err, api.ValidateName("the collection", m.Collection)); err != nil {
		return fault.Permanent(err)
	}
	collection := &store.Collection{Name: m.Collection} // the rest is read when it is first needed
	if m.Verb == bus.VerbDelete {
		err = headroom.Share(ctx, func() error { return s.delete(ctx, collection, order(*collection, m, sent)) })
	} else {
		err = s.putAll(ctx, collection, m, sent)
	}
	if errors.Is(err, errDropped) {
		return nil
	}
	return err
}

// isRefusal reports that a write's key is bad, or does not allow it.
func isRefusal(err error) bool {
	return api.HasCode(err, api.Unauthorized) || api.HasCode(err, api.Forbidden)
}

// putAll stores the documents of a message. One bad entry of a file does not keep the others out.
func (s *Service) putAll(ctx context.Context, c *store.Collection, m *bus.Message, sent api.Record) error {
	var failures []error
	isDocument := false
	for record, err := range entries(sent) {
		if err == nil {
			isDocument = isDocument || record.ID == sent.ID
			err = headroom.Share(ctx, func() error { return s.put(ctx, c, order(*c, m, record), record) })
			if !fault.IsPermanent(err) && err != nil {
				return err
			}
			if err != nil && record.ID != sent.ID {
				err = fmt.Errorf("%s: %w", record.ID, err)
			}
		}
		if err != nil && len(sent.Labels) == 0 && len(record.Labels) > 0 {
			err = errors.New("an entry with labels failed; send it alone to learn why") // the file's failure is seen without them
		}
		const reported = 10
		if err != nil && len(failures) < reported {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 && !isDocument {
		return s.Store.ClearFailure(ctx, order(*c, m, sent))
	}
	return fault.Permanent(errors.Join(failures...))
}

func order(c store.Collection, m *bus.Message, r api.Record) store.Write {
	return store.Write{Collection: c, ID: r.ID, Version: r.Version, Time: m.Stamp.Time, Sequence: m.Stamp.Sequence, Labels: r.Labels}
}

func (s *Service) put(ctx context.Context, c *store.Collection, w store.Write, record api.Record) error {
	hash, err := contentHash(record)
	if err != nil {
		return fault.Permanent(err)
	}
	unchanged, indexed, err := s.Store.Touch(ctx, w, hash)
	switch {
	case err != nil:
		return err
	case indexed:
		// A producer that waits for either event gets it, though there was nothing to do.
		return s.Bus.Announce(ctx, event(api.Searchable, w), event(api.Indexed, w))
	case unchanged:
		return s.changed(ctx, api.Searchable, w)
	}
	if c.ID == 0 {
		if *c, err = s.Store.EnsureCollection(ctx, c.Name, s.Defaults); err != nil {
			return err
		}
	}
	return s.apply(ctx, c, w, api.Searchable, func(w store.Write) (bool, error) {
		revision, err := s.revise(ctx, w.Collection, record)
		if err != nil {
			return false, err
		}
		revision.Hash = hash
		return s.Store.Put(ctx, w, revision)
	})
}

func (s *Service) delete(ctx context.Context, c *store.Collection, w store.Write) (err error) {
	if *c, err = s.Store.CollectionForDelete(ctx, c.Name); err != nil {
		return err
	}
	w.Collection = *c
	if w.Labels, err = s.Store.Labels(ctx, w); err != nil {
		return err
	}
	return s.apply(ctx, c, w, api.Deleted, func(w store.Write) (bool, error) { return s.Store.Delete(ctx, w) })
}

// errDropped ends a write that its collection's drop overtook. Trying again would bring the collection back.
var errDropped = errors.New("the collection has been dropped")

// apply makes a change and announces it, starting over whenever the collection's settings change under it.
func (s *Service) apply(ctx context.Context, c *store.Collection, w store.Write, kind api.State, change func(store.Write) (applied bool, err error)) error {
	for {
		w.Collection = *c
		applied, err := change(w)
		if applied {
			return s.changed(ctx, kind, w)
		}
		if !errors.Is(err, store.ErrChanged) {
			return err
		}
		if *c, err = s.Store.Reload(ctx, *c); api.HasCode(err, api.NotFound) {
			return errDropped
		} else if err != nil {
			return err
		}
	}
}

// changed announces a change and wakes the stages that follow it up.
func (s *Service) changed(ctx context.Context, kind api.State, w store.Write) error {
	defer s.nudger.add(w.Collection.Name)
	return s.Bus.Announce(ctx, event(kind, w))
}

// giveUp marks the document of a message that cannot be applied, where it names one, and announces the failure.
func (s *Service) giveUp(ctx context.Context, m *bus.Message, cause error) (id string, err error) {
	if api.ValidateName("the collection", m.Collection) != nil {
		return "", nil //nolint:nilerr // there is no subject to announce it on
	}
	sent, _ := decode(m)
	if isRefusal(cause) { // it may not change even the document's state
		return "", s.Bus.Announce(ctx, api.Event{Kind: api.Failed, Collection: m.Collection, ID: sent.ID, Labels: sent.Labels, Error: cause.Error()})
	}
	collection, err := s.Store.EnsureCollection(ctx, m.Collection, s.Defaults)
	if err != nil {
		return "", err
	}
	w := order(collection, m, sent)
	if api.ValidateDocumentID(w.ID) != nil {
		w.ID = ""
	} else if applied, err := s.Store.Fail(ctx, w, sent.Source, sent.Labels, cause.Error()); !applied {
		return w.ID, err
	}
	if len(w.Labels) == 0 {
		if w.Labels, err = s.Store.Labels(ctx, w); err != nil {
			return w.ID, err
		}
	}
	failed := event(api.Failed, w)
	failed.Error = cause.Error()
	return w.ID, s.Bus.Announce(ctx, failed)
}

func event(kind api.State, w store.Write) api.Event {
	return api.Event{Kind: kind, Collection: w.Collection.Name, ID: w.ID, Version: w.Version, Labels: w.Labels, Time: time.Now()}
}
