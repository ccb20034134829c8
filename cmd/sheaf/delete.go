package main

import (
	"context"
	"os"
	"slices"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/source"
)

type deleteCommand struct {
	collectionFlag
	Wait bool     `help:"Return once the documents are gone, not just once that is accepted."`
	IDs  []string `arg:"" name:"id" help:"Documents' ids. A file's may be typed as any path to it."`
}

func (c deleteCommand) Validate() error {
	for _, id := range c.IDs {
		if err := api.ValidateDocumentID(id); err != nil {
			return err
		}
	}
	return nil
}

func (c deleteCommand) Run(ctx context.Context, a app) error {
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		feed, err := a.Client.Feed(c.Collection)
		if err != nil {
			return err
		}
		ids, stored, err := storedIDs(ctx, feed, c.IDs)
		if err != nil {
			return err
		}
		deleted := map[string]bool{}
		for _, id := range ids {
			if stored[id] {
				deleted[id] = true
			} else {
				a.note("warning: no document %q is stored in the collection %q", id, c.Collection)
			}
			// Sent all the same, since the document may still be in the queue.
			if err := feed.Delete(ctx, api.Deletion{ID: id}); err != nil {
				return err
			}
		}
		if !c.Wait && !a.Owner {
			return feed.Flush(ctx)
		}
		if err := feed.AwaitApplied(ctx, func(int) {}); err != nil {
			return err
		}
		a.note("Deleted %s.", count(len(deleted), "document"))
		return nil
	})
}

// storedIDs are what was typed, unless that is no document's id but a path to a file that is one.
func storedIDs(ctx context.Context, feed *client.Feed, typed []string) (ids []string, stored map[string]bool, err error) {
	paths := slices.Clone(typed)
	for i := range typed {
		if path, err := source.Path(typed[i]); err == nil {
			paths[i] = path
		}
	}
	found, err := feed.Find(ctx, slices.Concat(typed, paths))
	if err != nil && !api.HasCode(err, api.NotFound) && !api.HasCode(err, api.Unavailable) {
		return nil, nil, err
	}
	ids, stored = slices.Clone(typed), map[string]bool{}
	for _, d := range found {
		stored[d.ID] = true
	}
	for i, path := range paths {
		if info, err := os.Stat(path); !stored[typed[i]] && (stored[path] || err == nil && info.Mode().IsRegular()) {
			ids[i] = path
		}
	}
	return ids, stored, nil
}
