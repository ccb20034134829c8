package bus

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/api"
)

// Ledger keeps attempts and dead letters where a crash cannot lose them. A key names one stored message.
type Ledger interface {
	// Attempt adds one to the key's count, and returns the sum.
	Attempt(ctx context.Context, key string) (count int, err error)
	// Refund takes one off the key's count.
	Refund(ctx context.Context, key string) error
	// Bury stores a dead letter. The same key may be buried twice.
	Bury(ctx context.Context, letter DeadLetter) error
	// Unavailable reports whether an error, a handler's too, says that the database is down.
	Unavailable(err error) bool
}

// HeaderMailbox is set by a stage's GiveUp. It says under which collection or mailbox the question's error is retained.
const HeaderMailbox = "Sheaf-Mailbox"

// DeadLetter is a message that was given up. Its text may quote any bytes.
type DeadLetter struct {
	Key        string
	Queue      string // "ingest" or a stage
	Subject    string
	Collection string
	Item       string      // the document's or question's id, if known
	Header     nats.Header // without the caller's key
	Body       []byte
	Stamp      Stamp
	Cause      string
}

func (w *worker) bury(ctx context.Context, m *Message, key, item string, cause error) error {
	header := maps.Clone(m.Header)
	maps.DeleteFunc(header, func(name string, _ []string) bool { return strings.EqualFold(name, api.HeaderKey) })
	letter := DeadLetter{
		Key: key, Queue: w.queue, Subject: m.Subject, Collection: m.Collection, Item: item,
		Header: header, Body: m.Body, Stamp: m.Stamp, Cause: cause.Error(),
	}
	if err := w.Ledger.Bury(ctx, letter); err != nil {
		return err
	}
	w.bus.log.Info("work was given up", "queue", w.queue, "collection", letter.Collection, "dead_letter", key)
	return nil
}

// buryStrays buries the messages at the head of a stream whose subject names no valid collection.
// No consumer can take them: a filter made from a name such as "*" would claim every collection.
func (w *worker) buryStrays(ctx context.Context, short string) error {
	stream, err := w.bus.stream(ctx, short)
	if err != nil {
		return err
	}
	for {
		head, err := nextStored(ctx, stream, ">", 1)
		if head == nil {
			return err
		}
		m := w.bus.decode(head.Subject, head.Header, head.Data, Stamp{head.Time, head.Sequence}, Queued)
		cause := checkCollection(m.Collection)
		if cause == nil {
			return nil
		}
		if err := w.bury(ctx, m, w.bus.name(short)+"-"+m.Stamp.encode(), "", cause); err != nil {
			return err
		}
		if err := stream.DeleteMsg(ctx, head.Sequence); err != nil {
			if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
				return nil // another worker is at it
			}
			return err
		}
	}
}

// Replay queues a dead letter again, with fresh attempts and its first stamp, so that it cannot
// undo a later write. A question's retained error makes way for its answer. A full stream refuses it.
func (b *Bus) Replay(ctx context.Context, letter DeadLetter) error {
	var subject, bucket string
	switch verb := b.verbOf(letter.Subject); {
	case verb == VerbIngest || verb == VerbDelete || verb == VerbAsk:
		subject, bucket = b.subject(replayMark+verb, letter.Collection), uploads
	case verb == stageToken && slices.Contains(Stages, letter.Queue):
		subject, bucket = b.stageSubject(Queued, letter.Queue, letter.Collection), spill
	default:
		return invalid("the dead letter's subject %q is not one of this bus", letter.Subject)
	}
	msg, err := compose(subject, letter.Header, letter.Body)
	if err := cmp.Or(checkCollection(letter.Collection), err); err != nil {
		return err
	}
	msg.Header.Set(headerStamp, letter.Stamp.encode())
	var retracted []byte
	mailbox := letter.Header.Get(HeaderMailbox)
	if letter.Queue != VerbIngest && letter.Item != "" && mailbox != "" {
		if retracted, err = b.retractError(ctx, mailbox, letter.Item); err != nil {
			return err
		}
	}
	if _, err = b.publish(ctx, bucket, letter.Collection, msg); err != nil && retracted != nil {
		err = errors.Join(err, b.StoreAnswer(ctx, mailbox, letter.Item, retracted))
	}
	return unavailable("replay the dead letter", err)
}
