package bus

import (
	"context"
	"errors"

	"github.com/sheaf/sheaf/pkg/meter"
)

var errPanicked = errors.New("the handler panicked")

// Work does the work on a message as a job in its sender's trace, and turns a panic into an error.
// A [Consumer]'s handler already runs in it.
func (b *Bus) Work(ctx context.Context, m *Message, work func(context.Context) error) error {
	job := meter.Job{Lane: string(m.Lane), Collection: m.Collection, Stored: m.Stamp.Time}
	return asJob(meter.Continue(ctx, m.Header), job, func(ctx context.Context) error {
		err := b.safely(func() error { return work(ctx) })
		if err == nil {
			meter.Add(ctx, meter.Items, 1)
		}
		return err
	})
}

// meteredChore reports a run as a job. The chore counts its own items.
func meteredChore(ctx context.Context, collection string, handle func(context.Context, string) error) error {
	return asJob(ctx, meter.Job{Collection: collection}, func(ctx context.Context) error { return handle(ctx, collection) })
}

func asJob(ctx context.Context, job meter.Job, work func(context.Context) error) error {
	ctx, end := meter.Begin(ctx, job)
	outcome := errPanicked
	defer func() { end(outcome) }()
	outcome = work(ctx)
	return outcome
}
