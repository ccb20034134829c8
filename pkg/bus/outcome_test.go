package bus

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/wait"
)

func TestTheErrorPicksTheOutcome(t *testing.T) {
	t.Parallel()
	const failures = 7 // more than the attempts allow
	bad := errors.New("bad")
	for name, c := range map[string]struct {
		fail  func() error
		runs  int32
		cause string
	}{
		"success":       {func() error { return nil }, 1, ""},
		"permanent":     {func() error { return fault.Permanent(bad) }, 1, "bad"},
		"ordinary":      {func() error { return bad }, 1 + maxAttempts, "bad"},
		"panic":         {func() error { panic("bad") }, 1 + maxAttempts, "panic: bad"},
		"outage":        {func() error { return fault.Outage(bad) }, failures + 1, ""},
		"database down": {func() error { return errDatabaseDown }, failures + 1, ""},
		"newer format":  {func() error { return ErrNewerFormat }, failures + 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, book := open(t, Config{AckWait: time.Second}), newLedger()
			var runs, told atomic.Int32
			work(t, b, VerbIngest, Consumer{
				Ledger: book,
				Handle: func(context.Context, *Message) error {
					if runs.Add(1) > failures {
						return nil
					}
					return c.fail()
				},
				GiveUp: func(context.Context, *Message, error) (string, error) {
					assert.Empty(t, book.buried(), "the owner hears first")
					told.Add(1)
					return "d1", nil
				},
			})
			publishBare(t, b, "sheaf.ingest.c", nats.Header{api.HeaderKey: {"secret"}, "sheaf-key": {"secret"}, api.HeaderID: {"d1"}}, "body")
			awaitEmpty(t, b, VerbIngest)

			assert.Equal(t, c.runs, runs.Load())
			if c.cause == "" {
				assert.Empty(t, book.buried())
				assert.Zero(t, book.used())
				return
			}
			require.Len(t, book.buried(), 1)
			letter := book.buried()[0]
			assert.Equal(t, DeadLetter{
				Key: letter.Key, Queue: "ingest", Subject: "sheaf.ingest.c", Collection: "c", Item: "d1",
				Header: nats.Header{api.HeaderID: {"d1"}}, Body: []byte("body"), Stamp: letter.Stamp, Cause: c.cause,
			}, letter)
			assert.EqualValues(t, 1, told.Load())
		})
	}
}

func TestAnOutageOfTheLedgerItselfUsesNoAttempt(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{AckWait: 400 * time.Millisecond}), newLedger()
	var runs atomic.Int32
	work(t, b, VerbIngest, Consumer{Ledger: book, Handle: func(context.Context, *Message) error {
		if runs.Add(1) > 5 {
			return nil
		}
		book.setDown(true)
		time.AfterFunc(150*time.Millisecond, func() { book.setDown(false) })
		return errDatabaseDown
	}})
	write(t, b, VerbIngest, "c", "x")
	awaitEmpty(t, b, VerbIngest)
	assert.Empty(t, book.buried())
	assert.Zero(t, book.used())
}

func TestGivingUpWaitsOutAnOutageButNoOtherFailure(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{}), newLedger()
	var told atomic.Int32
	work(t, b, "reader", Consumer{
		Ledger: book,
		Handle: func(context.Context, *Message) error { return fault.Permanent(errors.New("bad")) },
		GiveUp: func(context.Context, *Message, error) (string, error) {
			if told.Add(1) < 3 {
				return "", errDatabaseDown
			}
			panic("unreadable")
		},
	})
	require.NoError(t, b.Forward(t.Context(), "reader", Queued, "c", nil, nil))
	awaitEmpty(t, b, "reader")
	assert.EqualValues(t, 3, told.Load())
	require.Len(t, book.buried(), 1)
	assert.Equal(t, "bad", book.buried()[0].Cause)
}

func TestWorkThatOutlastsAckWaitIsHandledOnce(t *testing.T) {
	t.Parallel()
	b := open(t, Config{AckWait: 2 * time.Second})
	var runs atomic.Int32
	slow := Consumer{Slots: 2, Handle: func(context.Context, *Message) error {
		runs.Add(1)
		time.Sleep(7 * time.Second)
		return nil
	}}
	work(t, b, VerbIngest, slow)
	work(t, open(t, b.cfg), VerbIngest, slow)
	write(t, b, VerbIngest, "c", "slow")
	awaitEmpty(t, b, VerbIngest)
	assert.EqualValues(t, 1, runs.Load())
}

// A crash is a connection that dies with every message in work, none of which is finished.
func TestAMessageThatKillsItsWorkerIsBuriedAlone(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{AckWait: 500 * time.Millisecond, DrainTimeout: time.Millisecond}), newLedger()
	write(t, b, VerbIngest, "c", "a", "poison", "b", "c")

	finished := make(chan string, 100)
	for len(book.buried()) == 0 {
		victim := connect(t, b.cfg)
		stop := work(t, victim, VerbIngest, Consumer{Slots: 4, Ledger: mortalLedger{book, victim}, Handle: func(_ context.Context, m *Message) error {
			if string(m.Body) == "poison" {
				time.Sleep(50 * time.Millisecond)
				victim.conn.Close()
			}
			time.Sleep(100 * time.Millisecond)
			if !victim.conn.IsClosed() {
				finished <- string(m.Body)
			}
			return nil
		}})
		eventually(t, "a crash or a burial", func() bool { return victim.conn.IsClosed() || len(book.buried()) > 0 })
		if !victim.conn.IsClosed() {
			awaitEmpty(t, b, VerbIngest)
		}
		stop()
	}
	require.Len(t, book.buried(), 1)
	assert.Equal(t, "poison", string(book.buried()[0].Body))
	assert.Equal(t, errCrashes.Error(), book.buried()[0].Cause)
	survivors := map[string]bool{}
	for len(finished) > 0 {
		survivors[<-finished] = true
	}
	assert.Equal(t, map[string]bool{"a": true, "b": true, "c": true}, survivors)
}

// With everything in one process, each start finds the message as if it had never been delivered.
func TestACrashThatTakesTheServerAlongStillCounts(t *testing.T) {
	t.Parallel()
	dir, book := t.TempDir(), newLedger()
	for start := range maxAttempts + 1 {
		server := syncedServer(t, dir)
		b := open(t, Config{URL: server.URL})
		if start == 0 {
			write(t, b, VerbIngest, "c", "poison")
		}
		stop := work(t, b, VerbIngest, Consumer{Ledger: mortalLedger{book, b}, Handle: func(context.Context, *Message) error {
			b.conn.Close()
			return nil
		}})
		eventually(t, "a crash or a burial", func() bool { return b.conn.IsClosed() || len(book.buried()) > 0 })
		stop()
		server.Close()
	}
	assert.Len(t, book.buried(), 1)
}

// mortalLedger records nothing once its worker has crashed.
type mortalLedger struct {
	*ledger
	owner *Bus
}

func (l mortalLedger) Attempt(ctx context.Context, key string) (int, error) {
	if l.owner.conn.IsClosed() {
		return 0, nats.ErrConnectionClosed
	}
	return l.ledger.Attempt(ctx, key)
}

func (l mortalLedger) Refund(ctx context.Context, key string) error {
	if l.owner.conn.IsClosed() {
		return nil
	}
	return l.ledger.Refund(ctx, key)
}

func TestShutdownFinishesShortWorkAndHandsBackTheRest(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{AckWait: time.Hour, DrainTimeout: time.Second}), newLedger()
	started := make(chan struct{}, 10)
	var endless atomic.Int32
	stop := work(t, b, VerbIngest, Consumer{Slots: 2, Ledger: book, Handle: func(ctx context.Context, m *Message) error {
		if string(m.Body) == "short" {
			started <- struct{}{}
			wait.For(ctx, 400*time.Millisecond)
			return ctx.Err()
		}
		if endless.Add(1) == 1 {
			return errors.New("so that the next run has an attempt to refund")
		}
		started <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	}})
	write(t, b, VerbIngest, "c", "endless")
	receive(t, started)
	write(t, b, VerbIngest, "c", "short")
	receive(t, started)
	stop()
	assert.Zero(t, book.used())

	seen := collect(t, b, VerbIngest)
	assert.Equal(t, "endless", string(receive(t, seen).Body))
	awaitEmpty(t, b, VerbIngest)
	assert.Empty(t, seen)
}

func TestAnInteractiveFailureIsToldAndNotRetried(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{AckWait: 300 * time.Millisecond}), newLedger()
	causes := make(chan error, 10)
	work(t, b, "fusion", Consumer{
		Ledger: book,
		Handle: func(_ context.Context, m *Message) error {
			return map[string]error{"down": errDatabaseDown, "new": ErrNewerFormat}[string(m.Body)]
		},
		GiveUp: func(_ context.Context, _ *Message, cause error) (string, error) {
			causes <- cause
			return "", errDatabaseDown
		},
	})
	require.NoError(t, b.Forward(t.Context(), "fusion", Interactive, "c", nil, []byte("down")))
	require.ErrorIs(t, receive(t, causes), errDatabaseDown)
	require.NoError(t, b.Forward(t.Context(), "fusion", Interactive, "c", nil, []byte("new")))
	require.ErrorIs(t, receive(t, causes), errOutlived)
	awaitEmpty(t, b, "fusion")
	assert.Empty(t, causes)
	assert.Empty(t, book.buried())
}

func TestAReplayKeepsItsStampAndBody(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 2<<20)
	for _, c := range []struct{ verb, queue string }{{VerbIngest, "ingest"}, {VerbDelete, "ingest"}, {VerbAsk, planner}, {"", "packer"}} {
		b, book := open(t, Config{}), newLedger()
		seen := make(chan *Message, 2)
		work(t, b, c.queue, Consumer{Ledger: book, Handle: func(_ context.Context, m *Message) error {
			if seen <- m; !m.Replayed {
				return fault.Permanent(errors.New("bad"))
			}
			return nil
		}})
		if c.verb == "" {
			require.NoError(t, b.Forward(t.Context(), c.queue, Queued, "c", nil, []byte(large)))
		} else {
			write(t, b, c.verb, "c", large)
		}
		first := receive(t, seen)
		awaitEmpty(t, b, c.queue)
		require.NoError(t, b.Replay(t.Context(), book.buried()[0]))

		again := receive(t, seen)
		assert.True(t, first.Stamp.Time.Equal(again.Stamp.Time))
		assert.Equal(t, first.Stamp.Sequence, again.Stamp.Sequence)
		assert.Equal(t, []any{first.Subject, c.verb, true}, []any{again.Subject, again.Verb, string(again.Body) == large})
		eventually(t, "the bodies go", func() bool { return bucketMessages(t, b, uploads)+bucketMessages(t, b, spill) == 0 })
	}
}

func TestAProducerCannotSetItsStamp(t *testing.T) {
	t.Parallel()
	b := open(t, Config{})
	publishBare(t, b, "sheaf.ingest.c", nats.Header{headerStamp: {"5-77"}}, "x")
	m := receive(t, collect(t, b, VerbIngest))
	assert.EqualValues(t, 1, m.Stamp.Sequence)
	assert.False(t, m.Replayed)
	assert.Empty(t, m.Header)
}

func TestABadCollectionNameIsBuriedAndStopsNothing(t *testing.T) {
	t.Parallel()
	b, book := open(t, Config{}), newLedger()
	names := []string{"*", ">", "café", "a\xffb", "a/b", strings.Repeat("n", 300)}
	for _, name := range names {
		publishBare(t, b, "sheaf.ingest."+name, nil, "stray")
		publishBare(t, b, "sheaf.ingest.good", nil, "good")
	}
	var good atomic.Int32
	work(t, b, VerbIngest, Consumer{Ledger: book, Handle: func(_ context.Context, m *Message) error {
		assert.Equal(t, "good", m.Collection)
		good.Add(1)
		return nil
	}})
	awaitEmpty(t, b, VerbIngest)
	assert.EqualValues(t, len(names), good.Load())
	require.Len(t, book.buried(), len(names))
	assert.Contains(t, book.buried()[0].Cause, "must be 1 to 64 letters")
}
