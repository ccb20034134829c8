package mirror

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/source"
)

// prefixesOf is nil where the sources need a survey of the whole collection.
func prefixesOf(sources []source.Source) (prefixes []string) {
	for _, s := range sources {
		its := s.Prefixes()
		if prefixes = slices.Compact(append(prefixes, its...)); its == nil || len(prefixes) > api.MaxPrefixes {
			return nil
		}
	}
	return prefixes
}

// survey learns what the collection holds, under the prefixes if there are any. If writes from before are still queued,
// that may be about to change, so everything is sent again; and with no worker to ask, documents can still be queued.
func (m *Mirror) survey(ctx context.Context, prefixes []string) error {
	m.settings = fmt.Sprintf("%q %#v %q", m.Fields, m.Metadata, m.Labels)
	briefly, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	current := m.feed.CatchUp(briefly) == nil
	if !current && m.Prune {
		m.Note("warning: earlier writes are still queued, and a later run will prune those")
	}
	m.surveyed = prefixes
	err := m.load(m.Client.Documents(ctx, m.Collection, api.DocumentQuery{Prefixes: prefixes}), current && !m.Force)
	if api.HasCode(err, api.NotFound) || !m.Prune && len(m.items) == 0 && api.HasCode(err, api.Unavailable) {
		m.surveyed = nil
		return nil
	}
	return err
}

func (m *Mirror) isSurveyed(name string) bool {
	return m.surveyed == nil || slices.ContainsFunc(m.surveyed, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// withOwners reads a little ahead, to learn which items outside the survey hold the records' ids before they lose them.
func (m *Mirror) withOwners(ctx context.Context, records iter.Seq2[api.Record, error]) iter.Seq2[api.Record, error] {
	const aheadRecords, aheadBytes = 250, 4 << 20
	if m.surveyed == nil {
		return records
	}
	return func(yield func(api.Record, error) bool) {
		var ahead []api.Record
		var faults []error
		size := 0
		release := func() bool {
			m.learnOwners(ctx, ahead)
			for i, r := range ahead {
				if !yield(r, faults[i]) {
					return false
				}
			}
			ahead, faults, size = nil, nil, 0
			return true
		}
		for r, err := range records {
			ahead, faults, size = append(ahead, r), append(faults, err), size+len(r.Text)+len(r.Content)
			if (len(ahead) == aheadRecords || size >= aheadBytes) && !release() {
				return
			}
		}
		release()
	}
}

// learnOwners serves only a warning, so a failure to ask does not keep documents from the queue.
func (m *Mirror) learnOwners(ctx context.Context, records []api.Record) {
	var ids []string
	for _, r := range records {
		if m.owners[r.ID] == nil && !m.isSurveyed(r.ID) && api.ValidateDocumentID(r.ID) == nil {
			ids = append(ids, r.ID)
		}
	}
	found, _ := m.feed.Find(ctx, ids)
	for _, d := range found {
		if !m.isSurveyed(d.Source) { // or else this run has deleted it
			m.own(d)
		}
	}
}
