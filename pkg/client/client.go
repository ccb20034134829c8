// Package client feeds documents to Sheaf and asks it questions, over NATS.
// It needs no cgo and no access to the database.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	gojson "github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
	"github.com/sheaf/sheaf/pkg/wait"
)

// Client talks to a running Sheaf. It is safe for concurrent use.
// A refusal or failure that Sheaf reports is an [*api.Error].
type Client struct {
	bus      *bus.Bus
	key      string
	operator func(context.Context) (key string, err error) // for calls alone
}

// Connect dials NATS. Only the URL of the config is required.
func Connect(ctx context.Context, config bus.Config) (*Client, error) {
	b, err := bus.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return New(b), nil
}

// New makes a client on a bus that is already connected.
func New(b *bus.Bus) *Client { return &Client{bus: b} }

// Close disconnects the bus.
func (c *Client) Close() { c.bus.Close() }

// WithKey returns a client on the same connection that acts as the key's holder, or with no key at all
// if it is empty. Closing either closes both.
func (c *Client) WithKey(key string) *Client { return &Client{bus: c.bus, key: key} }

// AsOperator returns a client on the same connection whose calls carry the key that operator gives.
// Its questions carry none. [Client.WithKey] undoes it.
func (c *Client) AsOperator(operator func(context.Context) (key string, err error)) *Client {
	return &Client{bus: c.bus, operator: operator}
}

// header is what the questions and calls of this client carry.
func (c *Client) header() nats.Header {
	if c.key == "" {
		return nats.Header{}
	}
	return nats.Header{api.HeaderKey: {c.key}, api.HeaderPrivate: {"1"}}
}

// Events calls handle for each event of a collection, or of all when it is empty, until stop is called.
// It passes on those of the documents that the client may see, one at a time.
func (c *Client) Events(ctx context.Context, collection string, handle func(api.Event)) (stop func(), err error) {
	if collection != "" {
		if err := checkCollection(collection); err != nil {
			return nil, err
		}
	}
	if c.key == "" && c.operator == nil {
		return c.bus.Events(ctx, collection, handle)
	}
	caller := api.Caller{Role: api.Admin, AllLabels: true}
	if c.key != "" {
		if caller, err = Call(ctx, c, api.WhoAmI, api.NoCollection, struct{}{}); err != nil {
			return nil, err
		}
	}
	var turn sync.Mutex
	allowed := func(e api.Event) {
		if caller.May(api.Read, e.Collection) == nil && caller.Sees(e.Labels) {
			turn.Lock()
			defer turn.Unlock()
			handle(e)
		}
	}
	stopPlain, err := c.bus.Events(ctx, collection, allowed)
	if err != nil {
		return nil, err
	}
	stopLabelled, err := c.bus.LabelledEvents(ctx, collection, allowed)
	if err != nil {
		stopPlain()
		return nil, err
	}
	return func() {
		stopPlain()
		stopLabelled()
	}, nil
}

// mailbox is where the answers to the client's queued questions are retained.
func (c *Client) mailbox(collection string) string {
	if c.key == "" {
		return collection
	}
	return api.Mailbox(api.HashKey(c.key), collection)
}

// request sends a body as JSON and decodes the reply into response.
func (c *Client) request(ctx context.Context, subject string, timeout time.Duration, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return api.Refuse(err)
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := c.bus.Request(waiting, subject, c.header(), body)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return api.Errorf(api.Timeout, "no reply within %s; `sheaf status` shows which stage is behind", timeout.Round(time.Second))
	case errors.Is(err, nats.ErrNoResponders):
		return api.Errorf(api.Unavailable, "no worker is running to answer; start `sheaf up`, or `sheaf worker` with the roles")
	case err != nil:
		return err
	}
	return decode(reply, response)
}

func decode(reply []byte, into any) error {
	decoder := gojson.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber() // so that metadata keeps its digits
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("read the reply: %w", err)
	}
	return nil
}

func checkCollection(name string) error { return api.Refuse(api.ValidateName("the collection", name)) }

// poll calls check, ever less often, until it reports true or fails.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		if done, err := check(); done || err != nil {
			return err
		}
		if !wait.For(ctx, pause) {
			return ctx.Err()
		}
	}
}
