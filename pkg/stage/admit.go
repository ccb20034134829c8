package stage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	gojson "github.com/goccy/go-json"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/fault"
	"github.com/sheaf/sheaf/pkg/filter"
)

// Keys verifies callers.
type Keys interface {
	// Authorize returns the sender of a message, if it has the role in the message's collection.
	Authorize(ctx context.Context, m *bus.Message, role api.Role) (api.Caller, error)
}

// admit puts a caller's question into an envelope. Even with an error, the envelope says where the answer goes.
func (r Runner) admit(ctx context.Context, m *bus.Message) (*Envelope, error) {
	var q api.Question
	err := json.Unmarshal(m.Body, &q)
	if err != nil {
		err = fmt.Errorf("the question is not valid: %w", err)
	}
	e := &Envelope{
		Format: Format, ID: q.ID, Lane: m.Lane, Admitted: m.Stamp.Time,
		Scope: Scope{Collection: m.Collection, Filter: q.Filter},
		Mode:  cmp.Or(q.Mode, api.Ask), Question: q.Text, History: q.History,
		TimingsMS: map[string]float64{},
	}
	caller, denied := r.Keys.Authorize(ctx, m, api.Read)
	e.Scope.Labels = caller.Clearance()
	if m.Lane == bus.Interactive {
		e.Admitted = time.Now()
		e.Deadline, e.Reply, e.StreamTo = e.Admitted.Add(q.Timeout()), m.Reply, q.StreamTo
	} else {
		e.Reply = mailboxOf(m, e.Scope.Labels)
	}
	if api.ValidateName("id", e.ID) != nil {
		// Derived from the message, so that a redelivery has the same id.
		e.ID = strconv.FormatInt(e.Admitted.UnixNano(), 36) + "-" + strconv.FormatUint(m.Stamp.Sequence, 10)
	}
	if denied != nil {
		return e, denied
	}
	if err = cmp.Or(err, api.ValidateName("the collection", m.Collection), q.Validate()); err != nil {
		return e, api.Refuse(err)
	}
	if _, err := filter.Parse(q.Filter); err != nil {
		return e, api.Refuse(err)
	}
	if e.StreamTo != "" && !r.Bus.IsInbox(e.StreamTo) {
		return e, api.Errorf(api.Invalid, "stream_to must be an inbox: a subject that starts with _INBOX and has no wildcard")
	}
	e.Options, err = q.Resolve()
	return e, api.Refuse(err)
}

// mailboxOf keeps a queued question's answer off the collection's subject if it may hold labelled text,
// or if its caller wishes. It is empty for any other.
func mailboxOf(m *bus.Message, labels []string) string {
	switch key := m.Key(); {
	case m.Replayed: // it has lost its key
		return m.Header.Get(bus.HeaderMailbox)
	case key != "" && (len(labels) > 0 || m.Header.Get(api.HeaderPrivate) != ""):
		return api.Mailbox(api.HashKey(key), m.Collection)
	default:
		return ""
	}
}

// open reads a message of a stage: a caller's question, or an envelope from the stage before.
func (r Runner) open(ctx context.Context, m *bus.Message) (*Envelope, error) {
	if m.Verb != "" {
		return r.admit(ctx, m)
	}
	e := new(Envelope)
	err := gojson.Unmarshal(m.Body, e)
	if e.Format > Format {
		return nil, bus.ErrNewerFormat
	}
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("read the envelope: %w", err))
	}
	return e, nil
}
