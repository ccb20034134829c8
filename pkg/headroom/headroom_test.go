package headroom

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// lasts is how long six pieces of work take, on a simulated clock, when all come at once.
func lasts(t *testing.T, c *cores, each time.Duration) time.Duration {
	start := time.Now()
	var working sync.WaitGroup
	for range 6 {
		working.Go(func() {
			assert.NoError(t, c.share(t.Context(), func() error { time.Sleep(each); return nil }))
		})
	}
	working.Wait()
	return time.Since(start)
}

func TestBulkWorkLeavesACoreOnlyWhileQuestionsCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = 10 * time.Millisecond
		c := newCores(4)
		assert.Equal(t, each, lasts(t, c, each))
		c.claim()
		assert.Equal(t, 2*each, lasts(t, c, each), "three at a time")
		time.Sleep(claimTime)
		assert.Equal(t, each, lasts(t, c, each))
	})
}

func TestStalledWorkLosesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCores(1)
		c.claim()
		assert.Equal(t, time.Hour+5*longestTurn, lasts(t, c, time.Hour))
		c.claim()
		assert.Equal(t, 6*time.Millisecond, lasts(t, c, time.Millisecond), "each turn was given back once")
	})
}

func TestWaitingEndsWithItsContext(t *testing.T) {
	c := newCores(2)
	c.claim()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, c.share(ctx, func() error { panic("it ran") }), context.Canceled)
}
