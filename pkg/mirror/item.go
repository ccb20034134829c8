package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"maps"
	"slices"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/parse"
	"github.com/sheaf/sheaf/pkg/source"
)

// apply brings the collection in step with one item. Its error is Sheaf's, never the item's.
func (m *Mirror) apply(ctx context.Context, item source.Item, skipped *source.Skipped) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.items[item.Name]
	switch _, isWarning := errors.AsType[source.Warning](item.Err); {
	case isWarning:
		m.warn("%s: %v", item.Name, item.Err)
		return nil
	case item.Gone:
		return m.drop(ctx, item)
	case h != nil && h.labelled && len(m.Labels) == 0 && !m.Force:
		m.reject(fmt.Errorf("%s: left as it is, since it was ingested with --label; give its labels again, or --force to drop them", item.Name))
		return nil
	case item.Err != nil:
		m.reject(fmt.Errorf("%s: %w", item.Name, plain(item.Err)))
		return m.fail(ctx, item, plain(item.Err).Error())
	case !m.holds(item.Name, item.Stamp):
		return m.read(ctx, item, skipped)
	}
	if h.clash != "" {
		m.warn("%s", h.clash)
		h.clash = ""
	}
	if !h.visited {
		h.visited = true
		for id := range h.documents {
			m.track(id)
		}
		m.tally.Unchanged += len(h.documents)
		return m.drop(ctx, source.Item{ID: item.ID})
	}
	return nil
}

// read sends what has changed in an item, and drops what has left it if all of it could be read.
func (m *Mirror) read(ctx context.Context, item source.Item, skipped *source.Skipped) error {
	h := m.holding(item.Name)
	h.digest, h.visited, h.labelled = "", true, len(m.Labels) > 0
	var first error
	var last api.Record // held back, to carry the seal
	faults, found := 0, map[string]bool{}
	fault := func(err error) {
		if faults++; first == nil {
			first = err
		}
		m.reject(fmt.Errorf("%s: %w", item.Name, plain(err)))
	}
	send := func(suffix string) error {
		err := m.send(ctx, h, last, suffix)
		if api.HasCode(err, api.Invalid) {
			fault(fmt.Errorf("%.200s: %w", last.ID, err))
			return nil
		}
		return err
	}
	for record, err := range m.withOwners(ctx, item.Records(m.Fields)) {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case item.Optional && len(h.documents) == 0 && errors.Is(err, parse.ErrUnsupported):
			skipped.Add(item.Name)
			delete(m.items, item.Name)
			return m.drop(ctx, source.Item{ID: item.ID})
		case err != nil:
			fault(err)
			continue
		case found[record.ID]:
			m.warn("%s: the id %.200q is there more than once; the last one is kept", item.Name, record.ID)
		}
		if len(found) > 0 {
			if err := send(""); err != nil {
				return err
			}
		}
		last, found[record.ID] = record, true
	}
	steady := item.Changed == nil || !item.Changed()
	if len(found) > 0 {
		suffix := ""
		if first == nil && steady && item.Stamp != "" {
			suffix = seal(m.digest(item.Stamp), len(found))
		}
		if err := send(suffix); err != nil {
			return err
		}
	} else if first == nil && !item.IsFeed() {
		fault(errors.New("no records found"))
	}
	if first != nil {
		reason := plain(first).Error()
		if faults > 1 {
			reason += fmt.Sprintf(" (and %d more)", faults-1)
		}
		err := m.fail(ctx, item, reason)
		// The same bytes would fail the same way, but a disk or a network may recover.
		if _, passing := errors.AsType[*fs.PathError](first); item.Changed != nil && steady && !passing {
			h.digest = m.digest(item.Stamp)
		}
		return err
	}
	if !steady {
		return nil
	}
	h.digest = m.digest(item.Stamp)
	if err := m.drop(ctx, source.Item{ID: item.ID}); err != nil || item.IsFeed() {
		return err
	}
	return m.prune(ctx, h, found)
}

var seed = maphash.MakeSeed()

// send writes one of an item's documents, unless this run has sent the very same.
func (m *Mirror) send(ctx context.Context, h *holding, r api.Record, suffix string) error {
	if r.Source = h.name; h.labelled {
		r.Source += labelledMark
	}
	r.Source += suffix
	r = r.Inherit(api.Record{Labels: m.Labels, Metadata: m.Metadata})
	described, err := json.Marshal(r)
	if err != nil {
		return api.Refuse(err)
	}
	hash := maphash.Bytes(seed, described) ^ maphash.Bytes(seed, r.Content)
	if h.documents[r.ID] == hash {
		return nil
	}
	if err := m.feed.Ingest(ctx, r); err != nil {
		return err
	}
	if other := m.owners[r.ID]; other != nil && other != h {
		m.clash(h, other, r.ID)
	}
	m.forget(r.ID)
	h.documents[r.ID], m.owners[r.ID] = hash, h
	m.track(r.ID)
	return nil
}

// clash deals with an id that an item has taken from another.
func (m *Mirror) clash(h, other *holding, id string) {
	if !other.visited {
		other.digest = "" // its turn may still come
		other.lost++
		return
	}
	m.shadowed[other] = true
	warning := fmt.Sprintf("%s: the id %.200q also came from %s; the last one is kept", h.name, id, other.name)
	if m.watching {
		other.clash = warning // it may only have been renamed
	} else {
		m.warn("%s", warning)
	}
}

// fail lists an item as failed. What it gave before stays.
func (m *Mirror) fail(ctx context.Context, item source.Item, reason string) error {
	if h := m.items[item.Name]; h != nil {
		h.digest = ""
	}
	if listable := api.ValidateDocumentID(item.ID) == nil; !listable || m.failures[item.ID] == reason {
		return nil
	}
	if h := m.owners[item.ID]; h != nil {
		h.documents[item.ID] = 0 // only another write clears the failure
	}
	m.failures[item.ID] = reason
	return m.feed.Fail(ctx, item.ID, m.Labels, reason)
}

// drop stops listing an item's failure and, when pruning, removes its documents.
func (m *Mirror) drop(ctx context.Context, item source.Item) error {
	if _, failed := m.failures[item.ID]; failed && m.owners[item.ID] == nil {
		if err := m.delete(ctx, item.ID); err != nil {
			return err
		}
	}
	h := m.items[item.Name]
	if h == nil || !m.Prune {
		return nil
	}
	delete(m.items, item.Name)
	return m.prune(ctx, h, nil)
}

func (m *Mirror) prune(ctx context.Context, h *holding, keep map[string]bool) error {
	if !m.Prune {
		return nil
	}
	before := m.tally.Pruned
	for _, id := range slices.Sorted(maps.Keys(h.documents)) {
		if keep[id] {
			continue
		}
		if err := m.delete(ctx, id); err != nil {
			return err
		}
		m.tally.Pruned++
	}
	if m.tally.Pruned > before {
		for other := range m.shadowed { // it may have another record with a pruned id
			other.digest = ""
		}
		clear(m.shadowed)
	}
	return nil
}

func (m *Mirror) delete(ctx context.Context, id string) error {
	m.forget(id)
	return m.feed.Delete(ctx, api.Deletion{ID: id})
}

// plain leaves out the system call and the path, which the item names.
func plain(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
