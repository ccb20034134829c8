package bus

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/meter"
	"github.com/sheaf/sheaf/pkg/wait"
)

// cancelGrace is how long a cancelled handler has to return, and its attempt to be refunded.
const cancelGrace = 5 * time.Second

// A delivery is a message that this worker holds.
type delivery struct {
	jetstream.Msg
	line *line
	meta *jetstream.MsgMetadata

	retried bool          // a worker may have started on it before
	delay   time.Duration // before the next delivery, if the handler fails
}

func (d *delivery) stamp() Stamp   { return Stamp{d.meta.Timestamp, d.meta.Sequence.Stream} }
func (d *delivery) object() string { return d.Headers().Get(api.HeaderObject) }

// subscriber feeds Watermill's Router from a puller, and passes its acks and nacks on to JetStream.
type subscriber struct {
	*puller
	ready      func()
	stop       context.Context // its end starts the drain
	work       context.Context // ends when the drain runs out of time
	out        chan *message.Message
	deliveries sync.Map // by their *message.Message
}

// route runs handle on the messages of the lines until ctx ends, then drains. An error from handle
// is a nak after the delivery's delay.
func (b *Bus) route(ctx context.Context, slots int, ready func(), handle func(context.Context, *delivery) error, lines ...*line) error {
	work, cancel := b.drainContext(ctx)
	defer cancel()
	s := &subscriber{
		puller: &puller{bus: b, slots: max(slots, 1), lines: lines, started: time.Now(), changed: make(chan struct{}, 1)},
		ready:  ready, stop: ctx, work: work, out: make(chan *message.Message),
	}
	s.serve = s.deliver
	meter.Slots(ctx, s.slots)
	defer meter.Slots(ctx, -s.slots)

	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: cancelGrace}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	topic := lines[0].stream
	router.AddConsumerHandler(topic, topic, s, func(msg *message.Message) error {
		d, _ := s.deliveries.LoadAndDelete(msg)
		return handle(work, d.(*delivery))
	})
	// The router stops once the subscriber has drained and closed its channel.
	return router.Run(context.WithoutCancel(ctx))
}

// drainContext outlives ctx by the drain timeout.
func (b *Bus) drainContext(ctx context.Context) (context.Context, context.CancelFunc) {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-ctx.Done():
			wait.For(work, b.cfg.DrainTimeout)
			cancel()
		case <-work.Done():
		}
	}()
	return work, cancel
}

// awaitDrain waits for the group, but not for a handler that ignores the end of work.
func (b *Bus) awaitDrain(work context.Context, group *sync.WaitGroup) {
	drained, done := context.WithCancel(context.Background())
	go func() {
		group.Wait()
		done()
	}()
	select {
	case <-drained.Done():
	case <-work.Done():
		if wait.For(drained, cancelGrace) {
			b.log.Warn("a handler is still running after the drain")
		}
	}
	b.flush()
}

// Subscribe starts pulling. The channel closes after the drain.
func (s *subscriber) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	unsubscribe, err := s.listen()
	if err != nil {
		return nil, err
	}
	if s.ready != nil {
		s.ready()
	}
	go func() {
		s.run(s.stop)
		unsubscribe()
		s.bus.awaitDrain(s.work, &s.working)
		close(s.out)
	}()
	return s.out, nil
}

// Close does nothing, since the subscriber stops with its context.
func (*subscriber) Close() error { return nil }

// deliver hands a message to the router, keeps it alive while it is in work, and settles it.
func (s *subscriber) deliver(d *delivery) (again time.Duration) {
	if s.stop.Err() != nil {
		s.report(d.Nak())
		return 0
	}
	msg := message.NewMessage(d.stamp().encode(), d.Data())
	s.deliveries.Store(msg, d)
	s.out <- msg

	heartbeat := time.NewTicker(s.bus.cfg.AckWait / 4)
	defer heartbeat.Stop()
	for {
		select {
		case <-heartbeat.C:
			_ = d.InProgress() // a missed one risks only a redelivery
		case <-msg.Nacked():
			s.report(d.NakWithDelay(d.delay))
			return d.delay
		case <-msg.Acked():
			s.report(s.ack(d))
			return 0
		}
	}
}

func (s *subscriber) ack(d *delivery) error {
	if !owns(lastToken(d.Subject()), d.object()) {
		return d.Ack()
	}
	// A redelivery needs the body, so it goes only once the server has confirmed the ack.
	ctx, cancel := context.WithTimeout(s.bus.life, requestTimeout)
	defer cancel()
	if err := d.DoubleAck(ctx); err != nil {
		return err
	}
	s.bus.dropBody(ctx, d.line.bucket, d.object())
	return nil
}

func (s *subscriber) report(err error) {
	if err != nil && !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		s.bus.log.Warn("cannot settle a message; it will be delivered again", "error", err)
	}
}

// safely turns a panic into an error.
func (b *Bus) safely(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			b.log.Error("a handler panicked", "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}
