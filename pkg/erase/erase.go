// Package erase removes every copy of some documents from Postgres and from the bus, and looks again
// until it finds none. docs/access.md says what that does and does not reach.
package erase

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/filter"
	"github.com/sheaf/sheaf/pkg/store"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Config is what an erasure works with.
type Config struct {
	Bus   *bus.Bus
	Store *store.Store
	// Contents reads a write as the ingest role does.
	Contents func(*bus.Message) (sent api.Record, documents iter.Seq2[api.Record, error])
}

// Request picks the documents to erase: those with the IDs, those that the Filter admits, or All of the collection.
type Request struct {
	Collection string
	IDs        []string
	Filter     *filter.Filter
	All        bool
	// Waiting is told, before each pause, what a worker has to finish first.
	Waiting func(reason string)
}

// Report counts what was erased.
type Report struct {
	Documents   int `json:"documents"`
	Writes      int `json:"queued_writes"`
	Questions   int `json:"questions"` // that were under way; each ends with an error
	Answers     int `json:"answers"`   // each is replaced by an error
	DeadLetters int `json:"dead_letters"`
	Events      int `json:"events"`
	Bodies      int `json:"bodies"` // that no message named
}

// erasure is a request under way.
type erasure struct {
	Request
	Config

	fence   time.Time       // writes sent after it are new ones, and are left alone
	doomed  map[string]bool // ids
	tainted map[string]bool // ids of files whose failure may quote a doomed document
	report  Report

	// Of the present pass.
	dirty   bool
	waiting string
	named   map[string]bool // the objects of queued writes
}

// Run returns once a look at every place has found nothing. If it is interrupted, the collection's next
// erasure finishes the work.
func Run(ctx context.Context, config Config, r Request) (Report, error) {
	fence, err := config.Bus.LastWrite(ctx)
	if err != nil {
		return Report{}, err
	}
	e := &erasure{Request: r, Config: config, fence: fence, doomed: map[string]bool{}, tainted: map[string]bool{}}
	if r.All {
		r.IDs = []string{store.WholeCollection}
	}
	if err := e.doom(ctx, r.IDs...); err != nil {
		return e.report, err
	}
	// The first pass is never the last, since a stage may hold a passage that it read before.
	var movedOn func() (bool, error)
	for {
		e.dirty, e.waiting, e.named = false, "", map[string]bool{}
		rows, err := e.eraseStored(ctx)
		if err == nil && (movedOn == nil || rows > 0) {
			e.dirty = true
			movedOn, err = e.Bus.WatchStages(ctx, "fusion", "packer") // the two that read documents
		}
		var settled bool
		if err == nil {
			settled, err = movedOn()
		}
		if err == nil {
			err = e.eraseCopies(ctx)
		}
		switch {
		case err != nil:
			return e.report, err
		case e.dirty:
			continue
		case !settled:
			e.waiting = "questions that the fusion or packer role had begun"
		case e.waiting == "":
			return e.report, e.Store.FinishErasure(ctx, r.Collection, e.ids())
		}
		r.Waiting(e.waiting)
		if !wait.For(ctx, 250*time.Millisecond) {
			return e.report, ctx.Err()
		}
	}
}

func (e *erasure) ids() []string { return slices.Collect(maps.Keys(e.doomed)) }

// doom records the ids before anything of them is removed, since a filter could not find them again.
func (e *erasure) doom(ctx context.Context, ids ...string) error {
	unfinished, err := e.Store.BeginErasure(ctx, e.Collection, ids, e.fence)
	for _, id := range unfinished {
		e.dirty, e.doomed[id] = e.dirty || !e.doomed[id], true
	}
	return err
}

// eraseStored removes the documents, or their collection, and counts the rows that it found.
func (e *erasure) eraseStored(ctx context.Context) (rows int, err error) {
	c, err := e.Store.Collection(ctx, e.Collection)
	if api.HasCode(err, api.NotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if e.All || e.Filter != nil {
		ids, err := e.Store.Matching(ctx, c, e.Filter)
		if err != nil {
			return 0, err
		}
		if e.All {
			e.report.Documents += len(ids)
			// The drop would take the dead letters along, uncounted.
			return 1, cmp.Or(e.deadLetters(ctx), e.Store.DropCollection(ctx, c))
		}
		// A deleted document has no metadata left to judge its vectors by.
		if err := cmp.Or(e.doom(ctx, ids...), e.Store.DropSpares(ctx, c)); err != nil {
			return 0, err
		}
	}
	found, err := e.Store.EraseDocuments(ctx, c, e.ids(), e.fence)
	e.report.Documents += found.Documents
	e.dirty = e.dirty || found.Rows > 0
	return found.Rows, err
}
