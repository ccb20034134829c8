package bus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// headerCancel, on an empty message to sheaf.query.<collection>, names the reply subject of a question
	// that is no longer wanted. A planner repeats it to every worker, so a client needs no further right.
	headerCancel = "Sheaf-Cancel"
	cancelToken  = "cancel" // as in sheaf.cancel.<collection>

	maxAbandoned = 10_000 // remembered; past it, a waiting question runs on to its end
)

// ErrAbandoned is the cause of the context of a question whose caller has gone.
var ErrAbandoned = errors.New("the caller gave the question up")

// callers knows which interactive questions were given up, and which are in work in this process.
type callers struct {
	mu      sync.Mutex
	gone    map[caller]bool
	working map[*context.CancelCauseFunc]caller
}

type caller struct{ collection, reply string }

// abandon tells the workers that nobody waits for a request's reply any more.
func (b *Bus) abandon(subject, reply string) {
	_ = b.conn.PublishMsg(&nats.Msg{Subject: subject, Header: nats.Header{headerCancel: {reply}}}) // if lost, the work only runs on
}

// relayAbandon reports whether a request is a caller's word that it has gone, and if so passes that on.
func (b *Bus) relayAbandon(msg *nats.Msg) bool {
	reply := msg.Header.Get(headerCancel)
	if b.IsInbox(reply) {
		b.abandon(b.subject(cancelToken, lastToken(msg.Subject)), reply)
	}
	return reply != ""
}

// hearAbandons lasts as long as the connection.
func (b *Bus) hearAbandons() error {
	c := &b.callers
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gone != nil {
		return nil
	}
	c.gone = map[caller]bool{}
	_, err := b.conn.Subscribe(b.subject(cancelToken, "*"), func(msg *nats.Msg) {
		c.lose(caller{lastToken(msg.Subject), msg.Header.Get(headerCancel)})
	})
	return unavailable("subscribe", err)
}

func (c *callers) lose(lost caller) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cancel, waiting := range c.working {
		if waiting == lost {
			(*cancel)(ErrAbandoned)
		}
	}
	if len(c.gone) < maxAbandoned && !c.gone[lost] {
		c.gone[lost] = true
		time.AfterFunc(interactiveAge, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.gone, lost)
		})
	}
}

// WhileWanted gives the handler of a stage a context that ends, with [ErrAbandoned], once the question's
// caller has given up. Call release when the work is over.
func (b *Bus) WhileWanted(ctx context.Context, collection, reply string) (wanted context.Context, release func()) {
	wanted, cancel := context.WithCancelCause(ctx)
	c := &b.callers
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working[&cancel] = (caller{collection, reply}); c.gone[c.working[&cancel]] {
		cancel(ErrAbandoned)
	}
	return wanted, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.working, &cancel)
		cancel(nil)
	}
}
