// Package mirror keeps a collection in step with sources: once, or for as long as it is left running.
package mirror

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/parse"
	"github.com/sheaf/sheaf/pkg/source"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Config says where documents go, and how.
type Config struct {
	Client     *client.Client
	Collection string
	Fields     parse.Options
	Metadata   map[string]any // for every document
	Labels     []string       // for every document, in place of its own
	Prune      bool           // remove what has left a source
	Force      bool           // read what seems unchanged too

	Problem func(error)  // is told what could not be read
	Note    func(string) // is told warnings and news
	Sent    func(int)    // is told the number of documents so far
}

// Tally counts a run's documents.
type Tally struct {
	Documents int // that the sources hold
	Unchanged int // of those
	Pruned    int
	Problems  int
}

// Mirror is one run. Its Config may be changed until it first reads.
type Mirror struct {
	Config
	inventory
	feed  *client.Feed
	tally Tally

	surveyed []string // the prefixes of all that the inventory was told of; nil for the whole collection
	ids      []string // the documents to wait for
	tracked  map[string]bool
	watching bool
	overflow bool            // a stream had more documents than are tracked
	said     map[string]bool // what a watch has reported, so that a scan does not repeat it
}

// New starts a run.
func New(config Config) (*Mirror, error) {
	feed, err := config.Client.Feed(config.Collection)
	return &Mirror{Config: config, feed: feed, tracked: map[string]bool{}, said: map[string]bool{}, inventory: inventory{
		items: map[string]*holding{}, owners: map[string]*holding{}, failures: map[string]string{}, shadowed: map[*holding]bool{},
	}}, err
}

// Tally counts what has happened so far.
func (m *Mirror) Tally() Tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tally
}

// IDs lists the documents that the sources hold, as far as they are tracked.
func (m *Mirror) IDs() (ordered []string, set map[string]bool) { return m.ids, m.tracked }

// Sync reads each source once, and returns when what has changed is stored durably.
// It reports what cannot be read, and goes on.
func (m *Mirror) Sync(ctx context.Context, sources ...source.Source) error {
	defer m.explain(ctx, "ingest")()
	if err := m.survey(ctx, prefixesOf(sources)); err != nil {
		return err
	}
	var skipped source.Skipped
	for _, s := range sources {
		if err := m.scan(ctx, s, &skipped); err != nil {
			return err
		}
	}
	m.noteSkipped(skipped)
	m.noteReplaced()
	return nil
}

// noteReplaced warns of items from earlier runs whose ids this one took, as when two tables both count from 1.
func (m *Mirror) noteReplaced() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range keysFrom(m.items, "") {
		if h := m.items[name]; h.lost > 0 && !h.visited {
			m.warn("%s: documents with the same ids have replaced %d of its own; to keep both, give them other ids or another collection", name, h.lost)
		}
	}
}

// Watch scans the sources again and again, until ctx ends.
func (m *Mirror) Watch(ctx context.Context, sources ...source.Source) error {
	defer m.explain(ctx, "ingest")()
	m.watching = true
	stop, err := m.Client.Events(ctx, m.Collection, func(e api.Event) {
		if e.Kind == api.Failed {
			go m.failed(e) // a scan may hold the lock for long
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	if err := m.survey(ctx, nil); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	var ready sync.WaitGroup
	for _, s := range sources {
		ready.Add(1)
		group.Go(func() error {
			var skipped source.Skipped
			err := m.scan(ctx, s, &skipped)
			m.noteSkipped(skipped)
			for ready.Done(); err == nil; err = m.scan(ctx, s, &source.Skipped{}) {
				s.Wait(ctx)
			}
			return err
		})
	}
	if ready.Wait(); ctx.Err() == nil {
		m.noteReplaced()
		m.Note("Watching for changes. Ctrl-C stops.")
	}
	group.Go(func() error { return m.audit(ctx) })
	return group.Wait()
}

func (m *Mirror) scan(ctx context.Context, s source.Source, skipped *source.Skipped) error {
	for item := range s.Scan(ctx, &m.inventory, skipped) {
		if ctx.Err() != nil {
			break
		}
		if err := m.apply(ctx, item, skipped); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return m.feed.Flush(ctx)
}

// audit notices documents that have been removed behind a watch's back, as when the collection is dropped.
func (m *Mirror) audit(ctx context.Context) error {
	for pause := time.Duration(0); ; {
		if !wait.For(ctx, max(10*time.Second, pause)) {
			return ctx.Err()
		}
		start := time.Now()
		m.compare(ctx)
		pause = 100 * time.Since(start)
	}
}

// compare gives up while writes are on their way or Sheaf is out of reach; the next audit tries again.
func (m *Mirror) compare(ctx context.Context) {
	m.mu.Lock()
	defer m.mu.Unlock()
	briefly, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if m.feed.Flush(ctx) != nil || m.feed.CatchUp(briefly) != nil {
		return
	}
	listed := map[string]bool{}
	for d, err := range m.Client.Documents(ctx, m.Collection, api.DocumentQuery{}) {
		if err != nil && !api.HasCode(err, api.NotFound) {
			return
		}
		listed[d.ID] = true
	}
	m.verify(listed)
}

// failed reports a document of this watch that a worker could not read.
func (m *Mirror) failed(e api.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, reported := m.failures[e.ID]; !reported && m.owners[e.ID] != nil {
		m.reject(fmt.Errorf("%s: %s", e.ID, e.Error))
	}
}

func (m *Mirror) track(id string) {
	if m.watching || m.tracked[id] {
		return
	}
	m.ids, m.tracked[id] = append(m.ids, id), true
	m.tally.Documents++
	m.Sent(m.tally.Documents)
}

func (m *Mirror) reject(err error) {
	if m.tally.Problems++; m.isNews(err.Error()) {
		m.Problem(err)
	}
}

func (m *Mirror) warn(format string, args ...any) {
	if text := fmt.Sprintf("warning: "+format, args...); m.isNews(text) {
		m.Note(text)
	}
}

func (m *Mirror) isNews(text string) bool {
	const remembered = 10_000
	if len(m.said) > remembered {
		clear(m.said)
	}
	news := !m.said[text]
	m.said[text] = true
	return news
}

func (m *Mirror) noteSkipped(skipped source.Skipped) {
	if summary := skipped.String(); summary != "" {
		m.Note("Skipped " + summary + ".")
	}
}
