// Package headroom keeps one core free of bulk work while a process serves interactive questions.
//
// Priorities among the models' threads are not enough. A question is a dozen short steps in Sheaf, NATS
// and Postgres, and where every core is busy each of them waits for the kernel to end somebody's turn.
package headroom

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// claimTime is how long after a question the core stays free.
	claimTime = time.Second
	// longestTurn keeps a long or stalled piece of work from holding up the rest.
	longestTurn = 50 * time.Millisecond
)

// The cores are the process's, so there is one of these.
var process = newCores(runtime.GOMAXPROCS(0))

// Claim notes that an interactive question is in work.
func Claim() { process.claim() }

// Claimed reports whether a core is being kept free.
func Claimed() bool { return process.isClaimed() }

// Share runs a piece of bulk work: at once if there has been no question lately, and else in turn on all cores but one.
// The work must not call Share itself.
func Share(ctx context.Context, work func() error) error { return process.share(ctx, work) }

// Sharing makes each run of a collection's chore a piece of bulk work.
func Sharing(chore func(ctx context.Context, collection string) error) func(context.Context, string) error {
	return func(ctx context.Context, collection string) error {
		return Share(ctx, func() error { return chore(ctx, collection) })
	}
}

// AllButOne admits work to all but one of so many cores, or to the only one.
func AllButOne(n int) *semaphore.Weighted { return semaphore.NewWeighted(int64(max(n-1, 1))) }

type cores struct {
	claimed atomic.Pointer[time.Time]
	spare   *semaphore.Weighted
}

func newCores(n int) *cores { return &cores{spare: AllButOne(n)} }

func (c *cores) claim() { c.claimed.Store(new(time.Now())) }

func (c *cores) isClaimed() bool {
	last := c.claimed.Load()
	return last != nil && time.Since(*last) <= claimTime
}

func (c *cores) share(ctx context.Context, work func() error) error {
	if !c.isClaimed() {
		return work()
	}
	if err := c.spare.Acquire(ctx, 1); err != nil {
		return err
	}
	overrun := time.AfterFunc(longestTurn, func() { c.spare.Release(1) })
	defer func() {
		if overrun.Stop() {
			c.spare.Release(1)
		}
	}()
	return work()
}
