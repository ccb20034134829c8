package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/meter"
)

// Handler does the work of one message. Its error picks the outcome:
//   - nil acknowledges the message;
//   - a [fault.Permanent] error gives it up at once;
//   - a [fault.Outage], [ErrNewerFormat] or an error that the [Ledger] calls unavailable is retried
//     for as long as it takes;
//   - any other error, or a panic, is retried a few times and then given up.
//
// An interactive message is given up at any error but [ErrNewerFormat], and leaves no dead letter.
type Handler func(ctx context.Context, m *Message) error

// ErrNewerFormat leaves a message for a worker that knows its format, and uses no attempt.
var ErrNewerFormat = errors.New("the message has a newer format than this worker knows")

// Consumer describes a worker. Handle and Ledger are required.
type Consumer struct {
	// Slots is how many messages are in work at once; at least 1. While queued work fills them all,
	// a stage takes one interactive message more.
	Slots  int
	Handle Handler
	// GiveUp tells the owner of the work that it failed, just before the dead letter is stored, and
	// returns the document's or question's id. It may be called again for the same message. An
	// outage in it is waited out; after any other error the dead letter is stored all the same.
	GiveUp func(ctx context.Context, m *Message, cause error) (item string, err error)
	Ledger Ledger
	Ready  func() // called once it is subscribed
}

// ConsumeWrites handles ingests and deletes, with the collections taking turns, until ctx ends.
// Then it drains. Messages in work at once may finish in any order; their stamps give the true one.
func (b *Bus) ConsumeWrites(ctx context.Context, c Consumer) error {
	w := &worker{Consumer: c, bus: b, queue: VerbIngest, stop: ctx}
	return w.consume(ctx, w.collectionLine(writes))
}

// ConsumeStage handles both lanes of a stage, interactive first, until ctx ends. Then it drains.
// The planner also takes asks, with the collections taking turns, while the queued lane has room.
func (b *Bus) ConsumeStage(ctx context.Context, stage string, c Consumer) error {
	if err := checkStage(stage); err != nil {
		return err
	}
	leave, err := b.attend(stage)
	defer leave() // after the drain, or its work would be taken from it
	if err := cmp.Or(err, b.hearAbandons()); err != nil {
		return err
	}
	w := &worker{Consumer: c, bus: b, queue: stage, stop: ctx}
	var lines []*line
	for _, lane := range []Lane{Interactive, Queued} {
		lines = append(lines, &line{
			stream: string(lane), lane: lane, bucket: spill, only: stage,
			wake:     fmt.Sprintf("%s.%s.%s.*", stageToken, lane, stage),
			consumer: func(string) jetstream.ConsumerConfig { return b.stageConsumer(lane, stage) },
		})
	}
	if stage == planner {
		entrance := w.collectionLine(asks)
		entrance.gate = &b.queued
		lines = append(lines, entrance)
	}
	return w.consume(ctx, lines...)
}

func (w *worker) consume(ctx context.Context, lines ...*line) error {
	if w.Handle == nil || w.Ledger == nil {
		return errors.New("a consumer needs a handler and a ledger")
	}
	w.logRetry.Interval = time.Second
	return w.bus.route(ctx, w.Slots, w.Ready, w.handle, lines...)
}

func (w *worker) collectionLine(stream string) *line {
	return &line{
		stream: stream, lane: Queued, bucket: uploads, wake: ">", consumer: w.bus.collectionConsumer,
		stray: func(ctx context.Context) error { return w.buryStrays(ctx, stream) },
	}
}

// Forward hands a question to a stage. It is never refused for load.
func (b *Bus) Forward(ctx context.Context, stage string, lane Lane, collection string, header nats.Header, body []byte) error {
	_, err := b.forward(ctx, stage, lane, collection, header, body)
	return err
}

func (b *Bus) forward(ctx context.Context, stage string, lane Lane, collection string, header nats.Header, body []byte) (sequence uint64, err error) {
	if lane != Interactive && lane != Queued {
		return 0, invalid("unknown lane %q", lane)
	}
	msg, err := compose(b.stageSubject(lane, stage, collection), meter.Traced(ctx, header), body)
	if err := cmp.Or(checkStage(stage), checkCollection(collection), err); err != nil {
		return 0, err
	}
	sequence, err = b.publish(ctx, spill, collection, msg)
	return sequence, unavailable("pass the question to "+stage, err)
}

func checkStage(stage string) error {
	if !slices.Contains(Stages, stage) {
		return invalid("unknown stage %q", stage)
	}
	return nil
}
