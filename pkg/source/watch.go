package source

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/sheaf/sheaf/pkg/wait"
)

const (
	quiet      = time.Second      // a file that has stayed the same, or away, for this long is taken as it is
	restless   = 10 * time.Second // and so is one that has kept changing for this long, such as a log
	rescan     = 5 * time.Second  // the least time between scans that no event asked for
	rescanCost = 20               // a pause is this many times as long as a scan that found nothing to do
)

// watcher times a folder's scans. An event only brings the next scan forward and is never believed by itself,
// so renames, lost events and shares that send none all come out the same. A nil watcher holds nothing back.
type watcher struct {
	events        *fsnotify.Watcher
	wake          chan struct{}
	start, warn   sync.Once
	began         time.Time
	took          time.Duration       // the scan before
	before, after map[string]sighting // the paths that the last scan and this one held back
}

// sighting is a path whose change has not been taken yet.
type sighting struct {
	stamp        string
	first, since time.Time // when it was first held back, and first had this stamp
}

func newWatcher(wanted bool) *watcher {
	if !wanted {
		return nil
	}
	return &watcher{wake: make(chan struct{}, 1)}
}

func (w *watcher) begin(ctx context.Context) {
	if w == nil {
		return
	}
	w.began, w.before, w.after = time.Now(), w.after, map[string]sighting{}
	w.start.Do(func() {
		var err error
		if w.events, err = fsnotify.NewWatcher(); err != nil {
			w.deaf(err)
			return
		}
		go w.listen(ctx)
	})
}

func (w *watcher) listen(ctx context.Context) {
	defer w.events.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.events.Events:
		case <-w.events.Errors: // an overflow: something has changed
		}
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (w *watcher) add(folder string) {
	if w == nil || w.events == nil {
		return
	}
	// The scan itself reports a folder that it cannot read.
	if err := w.events.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fsnotify.ErrClosed) {
		w.deaf(err)
	}
}

func (w *watcher) deaf(err error) {
	w.warn.Do(func() {
		slog.Warn("the system will not report every change, so some wait for the next scan", "error", err)
	})
}

// settled reports whether a file seems to be written to its end.
func (w *watcher) settled(path, stamp string, changed time.Time) bool {
	if w == nil || time.Since(changed) >= quiet {
		return true
	}
	return w.steady(path, stamp) // by this clock alone, since a share's may be ahead
}

// staysAway reports whether a file has been missing for longer than an editor takes to replace it.
func (w *watcher) staysAway(path string) bool { return w == nil || w.steady(path, "") }

func (w *watcher) steady(path, stamp string) bool {
	now := time.Now()
	s, held := w.before[path]
	if !held {
		s.first = now
	}
	if !held || s.stamp != stamp {
		s.stamp, s.since = stamp, now
	}
	overdue := stamp != "" && now.Sub(s.first) >= restless
	if overdue {
		s.first = now
	}
	w.after[path] = s
	return overdue || now.Sub(s.since) >= quiet
}

func (w *watcher) Wait(ctx context.Context) {
	// A scan that had files to send says little about what the next will cost.
	took := time.Since(w.began)
	cost := min(took, w.took)
	w.took = took
	pause := max(rescan, rescanCost*cost)
	for _, s := range w.after {
		if s.since.Add(quiet).After(w.began) {
			pause = quiet
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	case <-w.wake:
		wait.For(ctx, max(quiet/4, cost)) // events come in bursts
	}
}
