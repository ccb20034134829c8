package bus

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/wait"
)

const choreToken = "chore" // as in sheaf.chore.<chore>.<collection>

// Nudge says that the collection may be owed the chore. At most one nudge waits, and it lives in
// memory: the database knows the work itself.
func (b *Bus) Nudge(ctx context.Context, chore, collection string) error {
	if err := cmp.Or(checkName("the chore", chore), checkCollection(collection)); err != nil {
		return err
	}
	_, err := b.publish(ctx, spill, collection, nats.NewMsg(b.subject(choreToken, chore, collection)))
	if isRepeat(err) {
		return nil
	}
	return unavailable("queue the chore "+chore, err)
}

// ConsumeChores calls handle for each nudge until ctx ends, then drains. A nudge during the work
// causes another run, which may overlap it. An error is logged, and the chore nudged again later.
func (b *Bus) ConsumeChores(ctx context.Context, chore string, slots int, handle func(ctx context.Context, collection string) error) error {
	if err := checkName("the chore", chore); err != nil {
		return err
	}
	nudges := &line{
		stream: chores, lane: Queued, only: chore, wake: choreToken + "." + chore + ".*",
		consumer: func(string) jetstream.ConsumerConfig { return b.consumer(chore, b.subject(choreToken, chore, "*")) },
	}
	retries := &choreRetries{bus: b, chore: chore, stop: ctx, streaks: map[string]*streak{}}
	defer retries.waiting.Wait()
	return b.route(ctx, slots, nil, func(work context.Context, d *delivery) error {
		collection := lastToken(d.Subject())
		err := b.takeNudge(work, d)
		if err == nil {
			err = b.safely(func() error { return meteredChore(work, collection, handle) })
		}
		retries.record(collection, err)
		return nil
	}, nudges)
}

// takeNudge removes the nudge from its stream, so that the next one is accepted.
func (b *Bus) takeNudge(ctx context.Context, d *delivery) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := d.DoubleAck(ctx); err != nil || b.cfg.Replicas == 1 {
		return err
	}
	// A cluster confirms the ack before it has removed the message.
	stream, err := b.stream(ctx, chores)
	if err == nil {
		err = stream.DeleteMsg(ctx, d.meta.Sequence.Stream)
	}
	if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
		return nil
	}
	return err
}

// choreRetries nudges a chore again, after a backoff, for each collection where it failed.
type choreRetries struct {
	bus     *Bus
	chore   string
	stop    context.Context
	waiting sync.WaitGroup

	mu      sync.Mutex
	streaks map[string]*streak
}

type streak struct {
	failures int
	due      bool // a retry is waiting
}

func (r *choreRetries) record(collection string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		delete(r.streaks, collection)
		return
	}
	s := cmp.Or(r.streaks[collection], &streak{})
	if s.due {
		return
	}
	r.streaks[collection] = s
	s.failures++
	s.due = true
	if r.stop.Err() == nil {
		r.bus.log.Warn("a chore failed and will be retried", "chore", r.chore, "collection", collection, "error", err)
	}
	delay := backoff(s.failures, firstRetry, 15*time.Second)
	r.waiting.Go(func() {
		wait.For(r.stop, delay) // a worker that stops hands the chore on at once
		r.mu.Lock()
		s.due = false
		r.mu.Unlock()
		if err := r.bus.Nudge(r.bus.life, r.chore, collection); err != nil && r.stop.Err() == nil {
			r.record(collection, err)
		}
	})
}
