package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/wait"
)

const (
	// maxAttempts counts recorded attempts. The first delivery is free, so that the common case
	// costs the ledger nothing.
	maxAttempts = 3
	firstRetry  = 100 * time.Millisecond
)

var (
	errCrashes  = fmt.Errorf("the worker stopped or failed on each of %d attempts; the work may crash it", maxAttempts)
	errOutlived = errors.New("no worker finished the question in time")
)

// A worker decides what becomes of each delivery to a [Consumer].
type worker struct {
	Consumer
	bus   *Bus
	queue string
	stop  context.Context // ends when the drain begins

	logRetry rate.Sometimes // an outage fails every message in turn
}

// handle returns nil when the message is finished with, and an error to have it delivered again.
func (w *worker) handle(ctx context.Context, d *delivery) error {
	m := w.bus.decode(d.Subject(), d.Headers(), d.Data(), d.stamp(), d.line.lane)
	var err error
	if m.Lane == Interactive {
		err = w.handleInteractive(ctx, d, m)
	} else {
		err = w.handleQueued(ctx, d, m)
	}
	if err != nil && w.stop.Err() == nil {
		failures := int(d.meta.NumDelivered)
		d.delay = w.bus.retryDelay(failures)
		w.logRetry.Do(func() {
			w.bus.log.Warn("work will be retried", "queue", w.queue, "collection", m.Collection, "deliveries", failures, "error", err)
		})
	}
	return err
}

func (w *worker) work(ctx context.Context, m *Message) error {
	return w.bus.Work(ctx, m, func(ctx context.Context) error { return w.Handle(ctx, m) })
}

func (b *Bus) retryDelay(failures int) time.Duration {
	return backoff(failures, firstRetry, b.cfg.AckWait/2)
}

func (w *worker) handleInteractive(ctx context.Context, d *delivery, m *Message) error {
	err := w.load(ctx, d, m)
	switch {
	case err != nil:
	case d.meta.NumDelivered > 1 && time.Since(d.meta.Timestamp) > 2*w.bus.cfg.AckWait:
		err = errOutlived // it may outlive one worker, not two
	default:
		err = w.work(ctx, m)
	}
	if err == nil || errors.Is(err, errDone) {
		return nil
	}
	if ctx.Err() != nil || errors.Is(err, ErrNewerFormat) {
		return err
	}
	w.bus.log.Warn("an interactive question failed", "queue", w.queue, "collection", m.Collection, "error", err)
	_, _ = w.tell(ctx, m, err) // its caller will not wait for an outage to end
	return nil
}

func (w *worker) handleQueued(ctx context.Context, d *delivery, m *Message) error {
	key := d.meta.Stream + "-" + d.stamp().encode()
	attempt, leave, err := w.begin(ctx, key, d.retried)
	if err != nil {
		return err
	}
	if attempt > maxAttempts {
		defer leave()
		return w.giveUpCrasher(ctx, d, m, key, attempt)
	}
	if err = w.load(ctx, d, m); err == nil {
		err = w.work(ctx, m)
	}
	leave()
	if errors.Is(err, errDone) {
		err = nil
	}
	switch {
	case err == nil || w.blameless(ctx, err):
	case fault.IsPermanent(err) || attempt == maxAttempts:
		if err = w.giveUp(ctx, m, key, err); err == nil {
			return nil
		}
	default:
		return err
	}
	if attempt > 0 {
		w.refund(ctx, key)
	}
	return err
}

// blameless reports whether the work failed through no fault of its own.
func (w *worker) blameless(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, ErrNewerFormat) ||
		!fault.IsPermanent(err) && (fault.IsOutage(err) || w.Ledger.Unavailable(err))
}

// begin waits for room to work, and records the attempt of a redelivered message. Outages are
// refunded, so an earlier attempt on record means a failure or a crash, and the message runs alone.
func (w *worker) begin(ctx context.Context, key string, redelivered bool) (attempt int, leave func(), err error) {
	enter := func(units int64) {
		if err = w.bus.floor.Acquire(w.stop, units); err != nil {
			return
		}
		leave = func() { w.bus.floor.Release(units) }
		if !redelivered {
			return
		}
		if attempt, err = w.Ledger.Attempt(ctx, key); err != nil {
			leave()
		}
	}
	if enter(1); err == nil && attempt > 1 {
		// Nothing stays on record while it waits, or another suspect's crash would count against it.
		w.refund(ctx, key)
		leave()
		enter(wholeFloor)
	}
	return attempt, leave, err
}

// refund waits out an outage of the ledger, which is the likeliest reason for a refund.
func (w *worker) refund(ctx context.Context, key string) {
	for failures := 1; ; failures++ {
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace/2)
		err := w.Ledger.Refund(call, key)
		passing := err != nil && (call.Err() != nil || w.blameless(ctx, err))
		cancel()
		if err == nil {
			return
		}
		if !passing || !wait.For(ctx, w.bus.retryDelay(failures)) {
			w.bus.log.Warn("cannot refund an attempt", "queue", w.queue, "error", err)
			return
		}
	}
}

// errDone says that another worker finished the message while this one held it.
var errDone = errors.New("the message is already acknowledged")

// load fetches a body that went through the object store.
func (w *worker) load(ctx context.Context, d *delivery, m *Message) (err error) {
	if d.object() == "" {
		return nil
	}
	m.Body, err = w.bus.getBody(ctx, d.line.bucket, m.Collection, d.object())
	if !errors.Is(err, errBodyGone) {
		return err
	}
	stream, lookup := w.bus.stream(ctx, d.line.stream)
	if lookup != nil {
		return unavailable("look up a message", lookup)
	}
	stored, lookup := nextStored(ctx, stream, ">", d.meta.Sequence.Stream)
	switch {
	case lookup != nil:
		return unavailable("look up a message", lookup)
	case stored == nil || stored.Sequence != d.meta.Sequence.Stream:
		return errDone
	}
	return err
}

// giveUpCrasher buries a message that has used up its attempts without an error to show for the
// last. GiveUp reads the same body and may crash too, so it has only one chance.
func (w *worker) giveUpCrasher(ctx context.Context, d *delivery, m *Message, key string, attempt int) error {
	err := w.load(ctx, d, m)
	switch {
	case errors.Is(err, errDone):
		return nil
	case err != nil && !fault.IsPermanent(err):
	case attempt == maxAttempts+1:
		err = w.giveUp(ctx, m, key, errCrashes)
	default:
		err = w.bury(ctx, m, key, "", errCrashes)
	}
	if err != nil {
		w.refund(ctx, key)
	}
	return err
}

func (w *worker) giveUp(ctx context.Context, m *Message, key string, cause error) error {
	item, err := w.tell(ctx, m, cause)
	if err != nil && w.blameless(ctx, err) {
		return err
	}
	return w.bury(ctx, m, key, item, cause)
}

func (w *worker) tell(ctx context.Context, m *Message, cause error) (item string, err error) {
	if w.GiveUp == nil {
		return "", nil
	}
	err = w.bus.safely(func() (err error) {
		item, err = w.GiveUp(ctx, m, cause)
		return err
	})
	if err != nil {
		w.bus.log.Warn("cannot report failed work to its owner", "queue", w.queue, "collection", m.Collection, "error", err)
	}
	return item, err
}
