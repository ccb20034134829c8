package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/erase"
	"github.com/sheaf/sheaf/pkg/filter"
)

type eraseCommand struct {
	collectionFlag
	Filter string   `placeholder:"JSON" help:"Erase the documents whose metadata match."`
	All    bool     `help:"Erase the whole collection."`
	JSON   bool     `help:"Print a JSON object."`
	IDs    []string `arg:"" optional:"" name:"id" help:"Documents' ids. A file's may be typed as any path to it."`
}

func (c eraseCommand) request() (r erase.Request, err error) {
	r = erase.Request{Collection: c.Collection, IDs: c.IDs, All: c.All}
	if byID, byFilter := len(c.IDs) > 0, c.Filter != ""; byID && byFilter || c.All == (byID || byFilter) {
		return r, errors.New("give ids, --filter or --all, and only one of them")
	}
	for _, typed := range c.IDs {
		if err := api.ValidateDocumentID(typed); err != nil {
			return r, err
		}
	}
	if c.Filter != "" {
		if r.Filter, err = filter.Parse(json.RawMessage(c.Filter)); err == nil && r.Filter == nil {
			err = errors.New("the filter has no condition; --all erases the whole collection")
		}
	}
	return r, err
}

func (c eraseCommand) Run(ctx context.Context, a app) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	told := map[string]bool{}
	request.Waiting = func(reason string) {
		if !told[reason] {
			a.note("Waiting for %s.", reason)
		}
		told[reason] = true
	}
	var r erase.Report
	err = a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		feed, err := a.Client.Feed(c.Collection)
		if err == nil {
			request.IDs, _, err = storedIDs(ctx, feed, request.IDs)
		}
		if err == nil {
			r, err = a.Erase(ctx, request)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case c.JSON:
		return a.json(r)
	case r == erase.Report{}:
		a.print("Found nothing of that in the collection %q.", c.Collection)
	default:
		a.print("Erased %s, %s, %s under way, %s, %s, %s and %s.", count(r.Documents, "document"), count(r.Writes, "queued write"),
			count(r.Questions, "question"), count(r.Answers, "answer"), count(r.DeadLetters, "dead letter"), count(r.Events, "event"), count(r.Bodies, "loose upload"))
		a.print("A second look at the tables and streams found no copy.")
	}
	a.note("Old bytes can stay on disk: in Postgres's files, write-ahead log and backups, and in NATS's files until it reuses them.")
	return nil
}
