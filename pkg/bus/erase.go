package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/fault"
)

// Shelf is a place where the bus keeps messages.
type Shelf struct {
	stream, bucket string
	tokens         string // of a subject, with % for the collection
}

// The shelves that can hold a part of a document.
var (
	Writes               = Shelf{writes, uploads, "*.%"}
	QueuedEnvelopes      = Shelf{string(Queued), spill, stageToken + ".*.*.%"}
	InteractiveEnvelopes = Shelf{string(Interactive), spill, stageToken + ".*.*.%"}
	Answers              = Shelf{answers, spill, answers + ".%.*"}
	Events               = Shelf{events, "", events + ".%.*"}
)

// Copy is a stored message, with its whole body.
type Copy struct {
	*Message
	Object string // that holds the body, if one does
	// Remove overwrites the message and deletes it, with the object that holds its body.
	Remove func() error
}

// LastWrite returns a time that is no earlier than any write's so far, and earlier than any to come.
// It is by the stream's clock, which stamps the writes.
func (b *Bus) LastWrite(ctx context.Context) (time.Time, error) {
	stream, err := b.stream(ctx, writes)
	if err != nil {
		return time.Time{}, unavailable("read the stream of writes", err)
	}
	return stream.CachedInfo().TimeStamp, nil
}

// Revive gives a dead letter the form in which its handler saw it.
func (b *Bus) Revive(l DeadLetter) *Message {
	return b.decode(l.Subject, l.Header, l.Body, l.Stamp, Queued)
}

// Inspect shows visit each of a collection's messages on a shelf, oldest first.
func (b *Bus) Inspect(ctx context.Context, shelf Shelf, collection string, visit func(Copy) error) error {
	if err := checkCollection(collection); err != nil {
		return err
	}
	stream, err := b.stream(ctx, shelf.stream)
	if err != nil {
		return unavailable("open a stream", err)
	}
	filter := b.subject(strings.Replace(shelf.tokens, "%", collection, 1))
	var page []*jetstream.RawStreamMsg
	for from := uint64(1); ; page = page[1:] {
		if len(page) == 0 {
			page, err = shelf.page(ctx, stream, filter, from)
		}
		if len(page) == 0 || err != nil {
			return unavailable("read a stream", err)
		}
		stored := page[0]
		from = stored.Sequence + 1
		m := b.decode(stored.Subject, stored.Header, stored.Data, Stamp{stored.Time, stored.Sequence}, Queued)
		object := stored.Header.Get(api.HeaderObject)
		if object != "" {
			// With its body gone or out of bounds, a message is judged by its headers.
			if m.Body, err = b.getBody(ctx, shelf.bucket, collection, object); err != nil && !fault.IsPermanent(err) {
				return err
			}
		}
		err = visit(Copy{m, object, func() error {
			// If that fails, a worker has just finished with the message, or the next inspection finds it again.
			if err := stream.SecureDeleteMsg(ctx, stored.Sequence); err != nil && !errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
				return unavailable("remove a message", err)
			}
			if owns(collection, object) {
				b.dropBody(ctx, shelf.bucket, object)
			}
			return nil
		}})
		if err != nil {
			return err
		}
	}
}

// page returns the next messages from a sequence on, or none at the end. Events are small and outnumber
// the documents, so a consumer brings them in bulk; a work queue admits no second consumer.
func (s Shelf) page(ctx context.Context, stream jetstream.Stream, filter string, from uint64) (page []*jetstream.RawStreamMsg, err error) {
	const most = 4096
	next, err := nextStored(ctx, stream, filter, from)
	if next == nil {
		return nil, err
	} else if page = append(page, next); s.stream != events {
		return page, nil
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: next.Sequence + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	defer stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) //nolint:errcheck // it expires too
	batch, err := consumer.FetchNoWait(most)
	if err != nil {
		return nil, err
	}
	for m := range batch.Messages() {
		// What follows a lost delivery is left for the next page.
		if meta, err := m.Metadata(); err == nil && meta.Sequence.Consumer == uint64(len(page)) {
			page = append(page, &jetstream.RawStreamMsg{Subject: m.Subject(), Sequence: meta.Sequence.Stream, Header: m.Headers(), Data: m.Data(), Time: meta.Timestamp})
		}
	}
	return page, batch.Error()
}

// InspectBodies shows visit each object that belongs to one of the collections, whether or not a message
// names it: a producer's body with the verb ingest, and an envelope or an answer with none.
func (b *Bus) InspectBodies(ctx context.Context, collections map[string]bool, visit func(Copy) error) error {
	for bucket, verb := range map[string]string{uploads: VerbIngest, spill: ""} {
		store, err := b.js.ObjectStore(ctx, b.name(bucket))
		if err != nil {
			return unavailable("open the object store", err)
		}
		objects, err := store.List(ctx)
		if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
			return unavailable("list the object store", err)
		}
		for _, info := range objects {
			collection, _, _ := strings.Cut(info.Name, "/")
			if !collections[collection] {
				continue
			}
			m := &Message{Collection: collection, Verb: verb, Stamp: Stamp{Time: info.ModTime}}
			if m.Body, err = b.getBody(ctx, bucket, collection, info.Name); err != nil && !fault.IsPermanent(err) {
				return err
			}
			if err := visit(Copy{m, info.Name, func() error { return unavailable("remove a body", b.purgeObject(ctx, b.name(bucket), info)) }}); err != nil {
				return err
			}
		}
	}
	return nil
}

// WatchStages notes the questions that some stages' workers hold now. The function that it returns
// reports whether those have all moved on.
func (b *Bus) WatchStages(ctx context.Context, stages ...string) (movedOn func() (bool, error), err error) {
	type place struct{ stream, stage string }
	held := map[place]uint64{} // the last sequence delivered
	look := func(p place) (*jetstream.ConsumerInfo, error) {
		consumer, err := b.js.Consumer(ctx, b.name(p.stream), p.stage)
		if err != nil {
			return nil, unavailable("look at a stage", err)
		}
		return consumer.CachedInfo(), nil
	}
	for _, lane := range []Lane{Interactive, Queued} {
		for _, stage := range stages {
			info, err := look(place{string(lane), stage})
			if err != nil {
				return nil, err
			}
			held[place{string(lane), stage}] = info.Delivered.Stream
		}
	}
	return func() (bool, error) {
		for p, last := range held {
			if info, err := look(p); err != nil || info.NumAckPending > 0 && info.AckFloor.Stream < last {
				return false, err
			}
			delete(held, p)
		}
		return true, nil
	}, nil
}
