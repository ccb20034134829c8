package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/wait"
)

// How long a Writer bears failures while it is connected. It waits for ever on a full stream, or
// for a connection.
const (
	writePatience   = time.Minute
	missingPatience = 3 * time.Second // for a stream that it has never reached
)

// send empties the queue, one atomic batch at a time. That costs the server one fsync a batch, keeps
// the order through retries, and lets a lone message go at once.
func (w *Writer) send() {
	defer context.AfterFunc(w.bus.life, func() { w.fail(unavailable("write", nats.ErrConnectionClosed)) })()
	for more := true; more; {
		batch, offset := w.nextBatch()
		count, sequence, err := w.commit(batch, offset)
		if err != nil {
			w.fail(err)
			return
		}
		more = w.advance(count, sequence)
	}
}

// nextBatch returns the head of the queue, and how many messages went before it.
func (w *Writer) nextBatch() (batch []*nats.Msg, offset int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, count := w.queue[0], 1
	for size := len(head.Data); count < min(len(w.queue), maxBatchMessages) && !w.bus.oversized(head); count++ {
		next := w.queue[count]
		if size += len(next.Data); size > maxBatchBytes || w.bus.oversized(next) || w.streamOf(next) != w.streamOf(head) {
			break
		}
	}
	if count < minBatchMessages {
		count = 1
	}
	return w.queue[:count], w.durable
}

// advance takes stored messages off the queue, and reports whether any remain.
func (w *Writer) advance(count int, sequence uint64) (more bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streamOf(w.queue[0]) == writes {
		w.written, w.last = w.written+count, sequence
	}
	for _, msg := range w.queue[:count] {
		w.queuedBytes -= len(msg.Data)
	}
	clear(w.queue[:count])
	w.queue, w.durable = w.queue[count:], w.durable+count
	close(w.progress)
	w.progress = make(chan struct{})
	return len(w.queue) > 0
}

// commit stores the batch, or as much of its start as fits, and returns the last sequence.
func (w *Writer) commit(batch []*nats.Msg, offset int) (count int, sequence uint64, err error) {
	var upload upload
	healthy := time.Now()
	for failures := 1; ; failures++ {
		sent := batch
		if w.bus.oversized(batch[0]) {
			sent, err = w.reference(batch[0], &upload)
		}
		if len(sent) > 0 {
			sequence, err = w.publishBatch(sent, w.id+"-"+strconv.Itoa(offset+len(batch)))
		}
		missing := errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, jetstream.ErrBucketNotFound)
		switch {
		case err == nil:
			return len(batch), sequence, nil
		case errors.Is(err, nats.ErrBadHeaderMsg):
			return 0, 0, invalid("a header's name is not valid")
		case isFull(err):
			batch, healthy = batch[:(len(batch)+1)/2], time.Now()
		case !w.bus.conn.IsConnected():
			healthy = time.Now()
		case missing && offset == 0 && time.Since(healthy) > missingPatience && w.bus.lacks(w.life, w.streamOf(batch[0])):
			return 0, 0, unavailable("write: no worker has set up the streams of "+strconv.Quote(w.bus.cfg.Prefix), err)
		case time.Since(healthy) > writePatience:
			return 0, 0, unavailable("write", err)
		case missing:
			w.bus.checkStreams()
		}
		if !wait.For(w.life, backoff(failures, 5*time.Millisecond, 500*time.Millisecond)) {
			return 0, 0, context.Cause(w.life)
		}
	}
}

// An upload is a large body that is in the object store and waits for its message.
type upload struct {
	object string
	time   time.Time
}

// reference returns a batch of one message that stands for a large one. It uploads the body, and
// does so again if the wait for room in the stream has let the sweep come near it.
func (w *Writer) reference(msg *nats.Msg, u *upload) ([]*nats.Msg, error) {
	if time.Since(u.time) > bodyGrace/2 {
		object, err := w.bus.putBody(w.life, uploads, w.collection, msg.Data)
		if err != nil {
			return nil, err
		}
		*u = upload{object, time.Now()}
	}
	stub := &nats.Msg{Subject: msg.Subject, Header: maps.Clone(msg.Header)}
	stub.Header.Set(api.HeaderObject, u.object)
	return []*nats.Msg{stub}, nil
}

// publishBatch stores all of the messages or none (NATS ADR-50). The server knows a repeat by its id.
func (w *Writer) publishBatch(batch []*nats.Msg, id string) (sequence uint64, err error) {
	ctx, cancel := context.WithTimeout(w.life, requestTimeout)
	defer cancel()
	if !w.bus.conn.IsConnected() {
		return 0, nats.ErrDisconnected
	}
	batchID := rand.Text()
	var msg *nats.Msg
	for i, queued := range batch {
		msg = &nats.Msg{Subject: queued.Subject, Header: maps.Clone(queued.Header), Data: queued.Data}
		if len(batch) == 1 {
			break
		}
		msg.Header.Set("Nats-Batch-Id", batchID)
		msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(batch)-1 {
			msg.Header.Set("Nats-Batch-Commit", "1")
		} else if err := w.bus.conn.PublishMsg(msg); err != nil {
			return 0, err
		}
	}
	ack, err := w.bus.js.PublishMsg(ctx, msg, jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
	if errorCode(err) == codeDuplicateBatch {
		// The earlier try was stored. Its sequence is not told, but the stream's last one bounds it.
		stream, err := w.bus.stream(ctx, w.streamOf(msg))
		if err != nil {
			return 0, err
		}
		return stream.CachedInfo().State.LastSeq, nil
	}
	return cmp.Or(ack, &jetstream.PubAck{}).Sequence, err
}
