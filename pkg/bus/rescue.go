package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/wait"
)

const (
	aliveToken    = "alive" // each worker of a stage answers on sheaf.alive.<stage>
	watchInterval = 200 * time.Millisecond
)

// A Rescue deals with an interactive question that was taken from a stage's queue, for the reason given.
type Rescue func(ctx context.Context, stage string, m *Message, reason error)

// attend answers for a stage until stop is called.
func (b *Bus) attend(stage string) (stop func(), err error) {
	subscription, err := b.conn.Subscribe(b.subject(aliveToken, stage), func(msg *nats.Msg) {
		if b.IsInbox(msg.Reply) {
			_ = msg.Respond(nil) // fails only with the connection
		}
	})
	return func() { _ = subscription.Unsubscribe() }, unavailable("subscribe", err)
}

// absent reports that a stage has no worker, or only frozen ones.
func (b *Bus) absent(stage string) bool {
	_, err := b.conn.Request(b.subject(aliveToken, stage), nil, b.cfg.AckWait/2)
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrTimeout)
}

// Watch rescues, until ctx ends, the interactive questions that have waited for a stage's grace and
// find it without a worker, and those that the lane is about to forget. Many may watch at once.
func (b *Bus) Watch(ctx context.Context, grace func(stage string) time.Duration, rescue Rescue) {
	for wait.For(ctx, watchInterval) {
		stream, err := b.stream(ctx, string(Interactive))
		for _, stage := range Stages {
			if err == nil && stream.CachedInfo().State.Msgs > 0 {
				err = b.watchStage(ctx, stream, stage, grace(stage), rescue)
			}
		}
		if err != nil && ctx.Err() == nil {
			b.log.Debug("cannot watch the interactive lane", "error", err)
		}
	}
}

func (b *Bus) watchStage(ctx context.Context, stream jetstream.Stream, stage string, grace time.Duration, rescue Rescue) error {
	filter := b.stageConsumer(Interactive, stage).FilterSubject
	oldest, err := nextStored(ctx, stream, filter, 1)
	if oldest == nil || time.Since(oldest.Time) < grace {
		return err
	}
	from, before := oldest.Sequence, time.Now().Add(-grace)
	var reason error
	switch {
	case b.absent(stage):
		reason = api.Errorf(api.Unavailable, "no %s worker is running; start one with `sheaf worker %[1]s`", stage)
	case time.Since(oldest.Time) > b.longestWait:
		consumer, err := stream.Consumer(ctx, stage)
		if err != nil {
			return err
		}
		from, before = consumer.CachedInfo().Delivered.Stream+1, time.Now().Add(-b.longestWait) // those in work may finish
		reason = api.Errorf(api.Overloaded, "the question waited %s for a %s worker; try again shortly", b.longestWait, stage)
	default:
		return nil
	}
	for {
		stored, err := nextStored(ctx, stream, filter, from)
		if stored == nil || stored.Time.After(before) {
			return err
		}
		if m := b.Withdraw(ctx, stage, stored.Sequence); m != nil {
			rescue(ctx, stage, m, reason)
		}
		from = stored.Sequence + 1
	}
}

// Withdraw takes an interactive question from a stage's queue, even from a worker that holds it.
// Of all who try, one gets the message. The others get nil, as do all once it is acknowledged.
func (b *Bus) Withdraw(ctx context.Context, stage string, sequence uint64) *Message {
	stream, err := b.stream(ctx, string(Interactive))
	if err != nil {
		return nil // it stays with its stage
	}
	stored, err := stream.GetMsg(ctx, sequence)
	if err != nil || stored.Subject != b.stageSubject(Interactive, stage, lastToken(stored.Subject)) {
		return nil // sequences start anew with the stream
	}
	m := b.decode(stored.Subject, stored.Header, stored.Data, Stamp{stored.Time, sequence}, Interactive)
	object := stored.Header.Get(api.HeaderObject)
	if m.Body, err = b.wholeBody(ctx, m.Collection, stored.Header, stored.Data); err != nil || stream.DeleteMsg(ctx, sequence) != nil {
		return nil
	}
	if object != "" {
		b.dropBody(ctx, spill, object)
	}
	return m
}

// ForwardWithin is [Bus.Forward] in the interactive lane, and rescues the question if the stage has not finished it in time.
func (b *Bus) ForwardWithin(ctx context.Context, limit time.Duration, stage, collection string, header nats.Header, body []byte, rescue Rescue) error {
	sequence, err := b.forward(ctx, stage, Interactive, collection, header, body)
	if err != nil {
		return err
	}
	time.AfterFunc(limit, func() {
		if m := b.Withdraw(b.life, stage, sequence); m != nil {
			rescue(context.WithoutCancel(ctx), stage, m, api.Errorf(api.Timeout, "no %s worker finished within %s", stage, limit.Round(time.Millisecond)))
		}
	})
	return nil
}
