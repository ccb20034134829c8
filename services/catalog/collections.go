package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/pkg/analyze"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/store"
)

func (s *Service) offerCollections() {
	offer(s, api.ListCollections, s.collections)
	offer(s, api.CreateCollection, s.createCollection)
	offer(s, api.ConfigureCollection, s.configureCollection)
	offer(s, api.CancelReembedding, s.cancelReembedding)
	offer(s, api.DropCollection, s.dropCollection)
}

func (s *Service) collections(ctx context.Context, name string, _ struct{}) ([]api.Collection, error) {
	if name == api.NoCollection {
		return s.Store.DescribeCollections(ctx, callerOf(ctx).Caller, "")
	}
	described, err := s.describeCollection(ctx, name)
	return []api.Collection{described}, err
}

func (s *Service) describeCollection(ctx context.Context, name string) (api.Collection, error) {
	found, err := s.Store.DescribeCollections(ctx, callerOf(ctx).Caller, name)
	if err != nil || len(found) == 0 {
		return api.Collection{}, cmp.Or[error](err, api.Errorf(api.NotFound, "there is no collection %q", name))
	}
	return found[0], nil
}

func (s *Service) createCollection(ctx context.Context, name string, given api.CollectionSettings) (api.Collection, error) {
	if err := api.ValidateName("the collection", name); err != nil {
		return api.Collection{}, api.Refuse(err)
	}
	defaults, err := inquire(ctx, s, bus.AskDefaults, "ingest", struct{}{})
	if err != nil {
		return api.Collection{}, err
	}
	change, err := s.checkSettings(ctx, given)
	if err != nil {
		return api.Collection{}, err
	}
	created, err := s.Store.CreateCollection(ctx, name, store.Settings{
		Language:    cmp.Or(change.Language, defaults.Language),
		ChunkTokens: *cmp.Or(given.ChunkTokens, defaults.ChunkTokens),
		Model:       cmp.Or(given.Embedder, defaults.Embedder),
	})
	if err != nil || !created {
		return api.Collection{}, cmp.Or[error](err, api.Errorf(api.Invalid, "the collection %q exists; `sheaf collections set` changes it", name))
	}
	return s.describeCollection(ctx, name)
}

func (s *Service) configureCollection(ctx context.Context, name string, given api.CollectionSettings) (api.Collection, error) {
	return s.changeCollection(ctx, name, func() (store.Change, error) { return s.checkSettings(ctx, given) })
}

// cancelReembedding needs no embedder worker, and neither model has to load.
func (s *Service) cancelReembedding(ctx context.Context, name string, _ struct{}) (api.Collection, error) {
	return s.changeCollection(ctx, name, func() (store.Change, error) { return store.Change{KeepEmbedder: true}, nil })
}

func (s *Service) changeCollection(ctx context.Context, name string, plan func() (store.Change, error)) (api.Collection, error) {
	collection, err := s.Store.Collection(ctx, name)
	if err != nil {
		return api.Collection{}, err
	}
	change, err := plan()
	if err == nil {
		err = s.Store.Configure(ctx, collection, change)
	}
	if err != nil {
		return api.Collection{}, err
	}
	_ = s.Bus.Nudge(ctx, bus.Rework, name) // else the sweep does it
	return s.describeCollection(ctx, name)
}

// dropCollection empties the queue first, since a waiting write would bring the collection back.
func (s *Service) dropCollection(ctx context.Context, name string, _ struct{}) (none struct{}, err error) {
	collection, err := s.Store.Collection(ctx, name)
	if err == nil {
		err = s.Bus.DiscardWrites(ctx, name)
	}
	if err != nil {
		return none, err
	}
	return none, s.Store.DropCollection(ctx, collection)
}

// checkSettings refuses what could not work. An embedder worker tries the model: this one may have neither
// the memory for it nor the address of its server.
func (s *Service) checkSettings(ctx context.Context, given api.CollectionSettings) (store.Change, error) {
	change := store.Change{ChunkTokens: given.ChunkTokens}
	if given.ChunkTokens != nil {
		if err := api.ValidateChunkTokens(*given.ChunkTokens); err != nil {
			return change, api.Refuse(err)
		}
	}
	if given.Language != "" {
		analyzer, err := analyze.New(given.Language)
		if err != nil {
			return change, api.Refuse(err)
		}
		change.Language = analyzer.Language()
	}
	if given.Embedder == "" {
		return change, nil
	}
	loaded, err := inquire(ctx, s, bus.AskEmbedder, "embedder", given.Embedder)
	if api.HasCode(err, api.Timeout) {
		err = api.Errorf(api.Overloaded, "%s is still loading; ask again", given.Embedder)
	}
	change.Embedder = &store.Space{Model: given.Embedder, Fingerprint: loaded.Fingerprint, Dimensions: loaded.Dimensions}
	return change, err
}

// inquire asks a role, and gives up before the caller does.
func inquire[Request, Response any](ctx context.Context, s *Service, inquiry bus.Inquiry[Request, Response], role string, request Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, 40*time.Second)
	defer cancel()
	response, err := inquiry.Ask(ctx, s.Bus, request)
	if errors.Is(err, nats.ErrNoResponders) {
		err = api.Errorf(api.Unavailable, "this needs a running %s worker; start `sheaf up` or `sheaf worker %[1]s`", role)
	}
	return response, err
}
