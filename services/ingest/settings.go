package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/store"
)

// rework does one batch, then sends the collection to the back of the line if it has more.
// Chunks that still fit are not cut again, so a new language or embedder costs the live one nothing.
func (s *Service) rework(ctx context.Context, name string) error {
	collection, err := s.Store.Collection(ctx, name)
	if api.HasCode(err, api.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	cutter, err := s.cutter(ctx, collection)
	if err != nil {
		return err
	}
	defer s.nudger.add(name)
	more, err := s.Store.Rework(ctx, collection, func(d store.Stored) ([]store.Chunk, bool, error) {
		size := 0
		for _, c := range d.Chunks {
			size += len(c.Text)
		}
		release, err := s.parsers.await(ctx, size)
		if err != nil {
			return nil, false, err
		}
		defer release()
		if d.Resized || slices.ContainsFunc(d.Chunks, cutter.overflows) {
			return cutter.analyze(cutter.cut(d.Document)), true, nil
		}
		return cutter.analyze(d.Chunks), false, nil
	})
	if more || errors.Is(err, store.ErrChanged) {
		return s.Bus.Nudge(ctx, bus.Rework, name)
	}
	return err
}

func (s *Service) defaults(context.Context, struct{}) (api.CollectionSettings, error) {
	return api.CollectionSettings{Language: s.Defaults.Language, ChunkTokens: &s.Defaults.ChunkTokens, Embedder: s.Defaults.Model}, nil
}

// noteOtherEmbedders tells someone who chose an embedder that it changes no existing collection.
func (s *Service) noteOtherEmbedders(ctx context.Context) {
	chosen := s.Defaults.Model
	if chosen == model.DefaultEmbedder {
		return
	}
	collections, err := s.Store.Collections(ctx)
	if err != nil {
		s.Logger.Warn("could not read the collections", "error", err)
	}
	for _, c := range collections {
		if c.Fit != chosen {
			s.Logger.Warn(fmt.Sprintf("the collection %s keeps its embedder %s, since SHEAF_EMBED_MODEL=%s is for new collections; "+
				"to change it, run: sheaf collections set %[1]s --embed-model %[3]s", c.Name, c.Fit, chosen))
		}
	}
}
