package client

import (
	"context"
	"iter"
	"time"

	"github.com/sheaf/sheaf/pkg/api"
)

// Call performs one of the operations that package api lists.
// For one that concerns no collection, pass [api.NoCollection].
func Call[Request, Response any](ctx context.Context, c *Client, call api.Call[Request, Response], collection string, request Request) (Response, error) {
	var reply api.Reply[Response]
	if collection != api.NoCollection {
		if err := checkCollection(collection); err != nil {
			return reply.Result, err
		}
	}
	if c.operator != nil && call.Name != api.Ping.Name {
		key, err := c.operator(ctx)
		if err != nil {
			return reply.Result, err
		}
		c = c.WithKey(key)
	}
	err := c.request(ctx, "call."+call.Name+"."+collection, time.Minute, request, &reply)
	if err == nil && reply.Error != nil {
		err = reply.Error
	}
	return reply.Result, err
}

// Documents lists all the documents that a query selects, page after page.
func (c *Client) Documents(ctx context.Context, collection string, query api.DocumentQuery) iter.Seq2[api.Document, error] {
	return func(yield func(api.Document, error) bool) {
		for {
			page, err := Call(ctx, c, api.ListDocuments, collection, query)
			if err != nil {
				yield(api.Document{}, err)
				return
			}
			for _, d := range page.Documents {
				if !yield(d, nil) {
					return
				}
			}
			if query.After = page.Next; page.Next == "" {
				return
			}
		}
	}
}

// Status reports each stage's backlog.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return Call(ctx, c, api.GetStatus, api.NoCollection, struct{}{})
}

// AwaitIdle returns once no work is owed, and shows watch each status on the way.
func (c *Client) AwaitIdle(ctx context.Context, watch func(api.Status)) (status api.Status, err error) {
	err = poll(ctx, func() (bool, error) {
		if status, err = c.Status(ctx); err != nil {
			return false, err
		}
		watch(status)
		return status.Idle, nil
	})
	return status, err
}
