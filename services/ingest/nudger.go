package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/wait"
)

// nudger wakes the embedder and the grouper after a change: at once for a lone document, and after a longer pause
// the more changes there were, which lets their batches fill. The sweep makes up for a nudge that is lost.
type nudger struct {
	bus     *bus.Bus
	logger  *slog.Logger
	wake    chan struct{}
	changed sync.Map     // of collections' names
	count   atomic.Int64 // of changes since the last nudge
}

func newNudger(b *bus.Bus, logger *slog.Logger) *nudger {
	return &nudger{bus: b, logger: logger, wake: make(chan struct{}, 1)}
}

func (n *nudger) add(collection string) {
	n.changed.Store(collection, nil)
	n.count.Add(1)
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

func (n *nudger) run(ctx context.Context) error {
	const perChange, longest = 20 * time.Millisecond, 200 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-n.wake:
		}
		pause := min(time.Duration(n.count.Swap(0))*perChange, longest)
		for key := range n.changed.Range {
			n.changed.Delete(key)
			collection := key.(string)
			err := errors.Join(n.bus.Nudge(ctx, bus.Embed, collection), n.bus.Nudge(ctx, bus.Group, collection))
			if err != nil && ctx.Err() == nil {
				n.logger.Warn("could not wake the next stages", "collection", collection, "error", err)
			}
		}
		wait.For(ctx, pause)
	}
}
