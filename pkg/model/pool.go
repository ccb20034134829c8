package model

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/sheaf/sheaf/pkg/headroom"
)

var errClosed = errors.New("the model library is closed")

// pool runs the tasks of all calls on a fixed number of threads. A free thread takes one task from the most urgent
// priority, in which calls take turns, so that a short call never waits for the whole of a long one.
type pool struct {
	threads int
	spare   [Bulk + 1]*semaphore.Weighted // all threads but one, for each priority

	mu      sync.Mutex
	waiting [Bulk + 1][]*call
	busy    int
	closed  bool
	workers sync.WaitGroup
}

func newPool(threads int) *pool {
	p := &pool{threads: threads}
	for priority := range p.spare {
		p.spare[priority] = headroom.AllButOne(threads)
	}
	return p
}

type call struct {
	ctx  context.Context
	task func(i int) error
	done chan error

	// Guarded by the pool's mutex.
	tasks, started, finished int
	err                      error
}

// each runs task for 0 to n-1 and returns the first error. Once ctx ends, it returns and no further task starts.
func (p *pool) each(ctx context.Context, n int, task func(i int) error) error {
	if priorityOf(ctx) == Interactive {
		return p.run(ctx, n, task)
	}
	group, running := errgroup.WithContext(ctx)
	if priorityOf(ctx) == Queued {
		group.SetLimit(2 * p.threads) // a thread that comes free must find the next task waiting, or it takes a bulk one
	} else {
		group.SetLimit(p.threads)
	}
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return p.share(running, func(int) error { return task(i) }) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// share runs a task that is not interactive. It waits for its share of the cores outside, where it holds no thread.
// While a core is kept free only a few of a priority wait there at once: more would delay each new document by their
// sum, and would pile up behind a long rerank, to take every thread when it ends.
func (p *pool) share(ctx context.Context, task func(int) error) error {
	if headroom.Claimed() {
		spare := p.spare[priorityOf(ctx)]
		if err := spare.Acquire(ctx, 1); err != nil {
			return err
		}
		defer spare.Release(1)
	}
	return headroom.Share(ctx, func() error { return p.run(ctx, 1, task) })
}

func (p *pool) run(ctx context.Context, n int, task func(i int) error) error {
	if n == 0 {
		return nil
	}
	c := &call{ctx: ctx, task: task, tasks: n, done: make(chan error, 1)}
	if err := p.submit(c); err != nil {
		return err
	}
	select {
	case err := <-c.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pool) submit(c *call) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errClosed
	}
	priority := priorityOf(c.ctx)
	p.waiting[priority] = append(p.waiting[priority], c)
	for range min(c.tasks, p.threads-p.busy) {
		p.busy++
		p.workers.Go(p.work)
	}
	return nil
}

func (p *pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := p.next(); c != nil; c = p.next() {
		i := c.started - 1
		if c.err = cmp.Or(c.err, c.ctx.Err()); p.closed {
			c.err = errClosed
		}
		if c.err == nil {
			p.mu.Unlock()
			err := c.task(i)
			p.mu.Lock()
			c.err = cmp.Or(c.err, err)
		}
		if c.finished++; c.finished == c.tasks {
			c.done <- c.err
		}
	}
	p.busy--
}

// next starts one task of the call whose turn it is.
func (p *pool) next() *call {
	for priority, queue := range p.waiting {
		if len(queue) == 0 {
			continue
		}
		c := queue[0]
		queue[0], queue = nil, queue[1:]
		if c.started++; c.started < c.tasks {
			queue = append(queue, c)
		}
		p.waiting[priority] = queue
		return c
	}
	return nil
}

// close fails the tasks that wait and returns when the running ones have ended.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.workers.Wait()
}
