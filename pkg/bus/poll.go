package bus

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/wait"
)

const (
	// pollInterval bounds how long a message waits that nobody was woken for, such as a redelivery.
	pollInterval = time.Second
	// collectionIdle is how long a collection's consumer outlives its last pull.
	collectionIdle = 10 * time.Minute
)

// collectionConsumer describes a collection's own consumer. A shared one would make a small
// collection wait behind another's bulk load.
func (b *Bus) collectionConsumer(collection string) jetstream.ConsumerConfig {
	// The server makes a folder of the name, and some file systems ignore case.
	name := fmt.Sprintf("%s-%08x", collection, crc32.ChecksumIEEE([]byte(collection)))
	config := b.consumer(name, b.subject("*", collection))
	config.InactiveThreshold = collectionIdle
	// On disk, each new consumer costs several fsyncs. A lone server that forgets one only redelivers
	// sooner, since an ack deletes its message from the stream.
	config.MemoryStorage = b.cfg.Replicas == 1
	return config
}

// poll finds the work that no wake-up call announces.
func (p *puller) poll(ctx context.Context, l *line) {
	for {
		if l.only != "" {
			p.wake(l, "", 0)
		} else if err := p.scan(ctx, l); err != nil && ctx.Err() == nil {
			p.bus.checkStreams()
			p.bus.log.Debug("cannot list the waiting collections", "stream", l.stream, "error", err)
		}
		if !wait.For(ctx, min(pollInterval, p.bus.cfg.AckWait/2)) {
			return
		}
	}
}

// scan wakes every collection that has a message, and forgets those that have long had none.
func (p *puller) scan(ctx context.Context, l *line) error {
	if !p.bus.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	stream, err := p.bus.stream(ctx, l.stream)
	if err != nil {
		return err
	}
	subjects, err := subjectCounts(ctx, stream, ">")
	if err != nil {
		return err
	}
	strays := false
	for subject := range subjects {
		p.wake(l, lastToken(subject), 0)
		strays = strays || checkCollection(lastToken(subject)) != nil
	}
	p.update(func() {
		for name, s := range l.sources {
			if !s.ready && !s.pulling && time.Since(s.listed) > collectionIdle/2 {
				delete(l.sources, name)
			}
		}
	})
	if l.crowded.Swap(false) {
		err = p.bus.evictIdle(ctx, stream, subjects)
	}
	if strays {
		err = errors.Join(err, l.stray(ctx))
	}
	return err
}

// evictIdle makes room under a limit on consumers, by deleting those of collections without a message.
// At worst, a message that arrived meanwhile is delivered twice.
func (b *Bus) evictIdle(ctx context.Context, stream jetstream.Stream, subjects map[string]uint64) error {
	needed := map[string]bool{}
	for subject := range subjects {
		needed[b.collectionConsumer(lastToken(subject)).Durable] = true
	}
	var idle []string
	names := stream.ConsumerNames(ctx)
	for name := range names.Name() {
		if !needed[name] {
			idle = append(idle, name)
		}
	}
	for _, name := range idle {
		if err := stream.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
	}
	return names.Err()
}
