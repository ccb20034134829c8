package stage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	gojson "github.com/goccy/go-json" // several times faster than the standard library on passages

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/headroom"
	"github.com/sheaf/sheaf/pkg/model"
)

// Work is what a stage does to a question. An [api.Error] becomes the question's answer;
// any other error is the bus's to retry.
type Work func(ctx context.Context, e *Envelope) error

// Ledger keeps what must outlast a worker.
type Ledger interface {
	bus.Ledger
	// Cancelled reports whether a queued question belongs to a batch that was cancelled.
	Cancelled(ctx context.Context, collection, id string) (bool, error)
	// Answered tells a queued question's batch, if it has one, where the answer is retained.
	Answered(ctx context.Context, collection, id, mailbox string) error
}

// Runner runs stages on the bus.
type Runner struct {
	Bus    *bus.Bus
	Ledger Ledger
	Keys   Keys
	Logger *slog.Logger
}

// Consume runs a stage on up to slots questions at once, in both lanes, until ctx ends.
func (r Runner) Consume(ctx context.Context, name Name, slots int, ready func(), work Work) error {
	return r.Bus.ConsumeStage(ctx, string(name), bus.Consumer{
		Slots: slots, Ledger: r.Ledger, Ready: ready, GiveUp: r.giveUp,
		Handle: func(ctx context.Context, m *bus.Message) error { return r.handle(ctx, name, work, m) },
	})
}

// Admit lets requests on sheaf.query.<collection> into the interactive lane, until ctx ends.
// This is the only place where new questions are refused for load. It also rescues those that no stage takes.
// Where a question's plan is instant it is made here, which spares a trip through the lane.
func (r Runner) Admit(ctx context.Context, ready func(), plan Work, instant func(*Envelope) bool) error {
	go r.Bus.Watch(ctx, grace, r.rescue)
	const slots = 16
	return r.Bus.Serve(ctx, "query.*", slots, ready, func(ctx context.Context, m *bus.Message) {
		if !r.Bus.IsInbox(m.Reply) {
			return
		}
		e, err := r.admit(ctx, m)
		if err == nil {
			err = r.Bus.Admit(ctx)
		}
		switch {
		case err != nil:
		case instant(e):
			err = r.Bus.Work(ctx, m, func(ctx context.Context) error {
				if err := r.run(ctx, Planner, plan, e); err != nil {
					return err
				}
				return r.forward(ctx, next(Planner, e), e)
			})
		default:
			err = r.forward(ctx, Planner, e)
		}
		if err == nil {
			return
		}
		if err := r.finish(ctx, e, err); err != nil {
			r.Logger.Warn("could not refuse a question", "id", e.ID, "error", err)
		}
	})
}

func (r Runner) handle(ctx context.Context, name Name, work Work, m *bus.Message) error {
	e, err := r.open(ctx, m)
	switch {
	case err != nil:
	case name == Rerank && e.Lane == bus.Interactive:
		return r.rerank(ctx, work, m, e)
	default:
		err = r.run(ctx, name, work, e)
	}
	return r.conclude(ctx, name, e, err)
}

// conclude does what follows from a stage's outcome.
func (r Runner) conclude(ctx context.Context, name Name, e *Envelope, err error) error {
	switch {
	case err == nil && next(name, e) != done:
		return r.forward(ctx, next(name, e), e)
	case err == nil || isFinal(err):
		return r.finish(ctx, e, err)
	default:
		return err
	}
}

// isFinal reports whether an error is the question's answer, which no retry would change.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains([]api.Code{api.Invalid, api.NotFound, api.Timeout, api.Unauthorized, api.Forbidden, api.Cancelled}, refusal.Code)
}

// run times a stage's work, for as long as the question is wanted and at its lane's priority.
func (r Runner) run(ctx context.Context, name Name, work Work, e *Envelope) error {
	start := time.Now()
	if e.Lane == bus.Queued {
		if cancelled, err := r.Ledger.Cancelled(ctx, e.Scope.Collection, e.ID); err != nil || cancelled {
			return cmp.Or[error](err, api.ErrCancelled)
		}
		ctx = model.WithPriority(ctx, model.Queued)
	} else {
		headroom.Claim()
		wanted, release := r.Bus.WhileWanted(ctx, e.Scope.Collection, e.Reply)
		defer release()
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(wanted, e.Deadline)
		defer cancel()
	}
	err := ctx.Err()
	if err == nil {
		err = work(ctx, e)
	}
	e.TimingsMS[string(name)] += milliseconds(time.Since(start))
	if errors.Is(context.Cause(ctx), bus.ErrAbandoned) {
		return api.Errorf(api.Cancelled, "%v", bus.ErrAbandoned)
	}
	if err != nil && e.Lane == bus.Interactive && !time.Now().Before(e.Deadline) {
		return api.Errorf(api.Timeout, "the question's time ran out in the %s stage", name)
	}
	return err
}

func (r Runner) forward(ctx context.Context, to Name, e *Envelope) error {
	body, err := gojson.Marshal(e)
	if err != nil {
		return err
	}
	if to == Rerank && e.Lane == bus.Interactive {
		return r.Bus.ForwardWithin(ctx, rerankLimit(e, time.Now()), string(to), e.Scope.Collection, nil, body, r.rescue)
	}
	return r.Bus.Forward(ctx, string(to), e.Lane, e.Scope.Collection, nil, body)
}

// finish sends the caller the answer, or the failure if there is one.
func (r Runner) finish(ctx context.Context, e *Envelope, failure error) (err error) {
	defer func() { e.count(ctx, failure, err) }()
	body, err := gojson.Marshal(e.answer(failure))
	if err != nil {
		return err
	}
	if e.Lane == bus.Interactive {
		return r.Bus.Respond(ctx, e.Reply, body)
	}
	if err := r.Bus.StoreAnswer(ctx, e.mailbox(), e.ID, body); err != nil {
		return err
	}
	return r.Ledger.Answered(ctx, e.Scope.Collection, e.ID, e.mailbox())
}

// mailbox is where a queued question's answer is retained. Its Reply is the key's own, if the caller asked for that.
func (e *Envelope) mailbox() string { return cmp.Or(e.Reply, e.Scope.Collection) }

// giveUp ends a question that cannot be answered with its cause, so that no caller waits for ever.
func (r Runner) giveUp(ctx context.Context, m *bus.Message, cause error) (id string, err error) {
	e, _ := r.open(ctx, m)
	if e == nil {
		return "", nil // nobody to tell
	}
	m.Header.Set(bus.HeaderMailbox, e.mailbox())
	return e.ID, r.finish(ctx, e, cause)
}
