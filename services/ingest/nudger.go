package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sheaf/sheaf/pkg/bus"
)

// nudger wakes the embedder and the grouper after a change: at once for a lone document, and ever less often
// while a load lasts, which lets their batches fill. The sweep makes up for a nudge that is lost.
type nudger struct {
	bus     *bus.Bus
	logger  *slog.Logger
	wake    chan struct{}
	changed sync.Map // of collections' names
}

func newNudger(b *bus.Bus, logger *slog.Logger) *nudger {
	return &nudger{bus: b, logger: logger, wake: make(chan struct{}, 1)}
}

func (n *nudger) add(collection string) {
	n.changed.Store(collection, nil)
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

func (n *nudger) run(ctx context.Context) error {
	const shortest, longest = 5 * time.Millisecond, 160 * time.Millisecond
	for pause := shortest; ; pause = min(2*pause, longest) {
		if len(n.wake) == 0 {
			pause = shortest
		}
		select {
		case <-ctx.Done():
			return nil
		case <-n.wake:
		}
		for key := range n.changed.Range {
			n.changed.Delete(key)
			collection := key.(string)
			err := errors.Join(n.bus.Nudge(ctx, bus.Embed, collection), n.bus.Nudge(ctx, bus.Group, collection))
			if err != nil && ctx.Err() == nil {
				n.logger.Warn("could not wake the next stages", "collection", collection, "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
