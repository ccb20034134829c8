package ingest

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/sheaf/sheaf/pkg/headroom"
)

// smallDocument is the most bytes of a document that is likely to be parsed in a moment.
const smallDocument = 256 << 10

// parsers limits how many documents are parsed and chunked at once. Go code that keeps every core busy delays
// the bus by tens of milliseconds, so documents of a size leave one free. A mixed load may not: small documents
// have turns of their own, or they would wait for minutes behind a large one.
type parsers struct{ small, large *semaphore.Weighted }

func newParsers() parsers {
	cores := runtime.GOMAXPROCS(0)
	return parsers{headroom.AllButOne(cores), headroom.AllButOne(cores)}
}

// await takes a turn for a document of so many bytes.
func (p parsers) await(ctx context.Context, size int) (release func(), err error) {
	turns := p.large
	if size <= smallDocument {
		turns = p.small
	}
	return func() { turns.Release(1) }, turns.Acquire(ctx, 1)
}
