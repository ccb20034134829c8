package model

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/headroom"
)

// outlastClaims lets another test's claim on a core lapse. Every simulated clock starts at the same time.
func outlastClaims() { time.Sleep(time.Minute) }

func TestUrgentWorkGoesFirstAndEqualsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outlastClaims()
		p, gate := newPool(1), make(chan struct{})
		var order strings.Builder
		var callers sync.WaitGroup
		for i, priority := range []Priority{Bulk, Queued, Interactive, Interactive} {
			callers.Go(func() {
				assert.NoError(t, p.each(WithPriority(t.Context(), priority), 2, func(int) error {
					<-gate
					return order.WriteByte("bqIJ"[i])
				}))
			})
			synctest.Wait()
		}
		close(gate)
		callers.Wait()
		assert.Equal(t, "bIJIJqqb", order.String())
	})
}

func TestOneCallFillsEveryThreadAndStopsWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outlastClaims()
		p, gate, started := newPool(3), make(chan struct{}), make(chan int, 10)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			cancel()
		}()
		err := p.each(ctx, 10, func(i int) error {
			started <- i
			<-gate
			return nil
		})
		require.ErrorIs(t, err, context.Canceled)
		close(gate)
		require.NoError(t, p.each(WithPriority(t.Context(), Bulk), 1, func(int) error { return nil }))
		p.close()
		assert.Len(t, started, 3)
	})
}

func TestAnErrorEndsACall(t *testing.T) {
	p, broken, runs := newPool(1), errors.New("broken"), 0
	task := func(int) error {
		runs++
		return broken
	}
	require.ErrorIs(t, p.each(t.Context(), 5, task), broken)
	p.close()
	require.ErrorIs(t, p.each(t.Context(), 5, task), errClosed)
	assert.Equal(t, 1, runs)
}

func lasting(d time.Duration) func(int) error {
	return func(int) error { time.Sleep(d); return nil }
}

func TestBulkWorkDoesNotPileUpBehindALongQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(2)
		headroom.Claim()
		start := time.Now()
		var calls sync.WaitGroup
		calls.Go(func() { assert.NoError(t, p.each(t.Context(), 2, lasting(500*time.Millisecond))) })
		synctest.Wait()
		for range 3 {
			calls.Go(func() { assert.NoError(t, p.each(WithPriority(t.Context(), Bulk), 2, lasting(10*time.Millisecond))) })
		}
		calls.Wait()
		assert.Equal(t, 560*time.Millisecond, time.Since(start), "one at a time, which leaves a thread for the next question")
	})
}

func TestAQueuedQuestionPassesTheBulkBacklogWhileACoreIsKeptFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 10 * time.Millisecond
		p := newPool(2)
		headroom.Claim()
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { assert.NoError(t, p.each(WithPriority(t.Context(), Bulk), 8, lasting(each))) })
		}
		synctest.Wait()
		start := time.Now()
		assert.NoError(t, p.each(WithPriority(t.Context(), Queued), 1, lasting(each)))
		assert.LessOrEqual(t, time.Since(start), 2*each)
		calls.Wait()
	})
}
