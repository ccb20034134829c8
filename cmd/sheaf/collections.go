package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/sheaf/sheaf/internal/node"
	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/store"
)

type collectionsCommand struct {
	List   collectionsListCommand   `cmd:"" default:"withargs" help:"List the collections, with their counts and settings."`
	Create collectionsCreateCommand `cmd:"" help:"Make an empty collection, with any of --language, --chunk-tokens and --embed-model."`
	Set    collectionsSetCommand    `cmd:"" aliases:"configure" help:"Change a collection's --language, --chunk-tokens or --embed-model while it serves."`
	Cancel collectionsCancelCommand `cmd:"" help:"Stop a change of embedder, and keep the one in use."`
	Repair collectionsRepairCommand `cmd:"" help:"Write a collection's keyword index anew from its passages, while it serves."`
	Drop   collectionsDropCommand   `cmd:"" help:"Delete a collection and all that it holds."`
}

type collectionsListCommand struct {
	JSON bool `help:"Print one JSON object a line."`
}

func (c collectionsListCommand) Run(ctx context.Context, a app) error {
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		collections, err := client.Call(ctx, a.Client, api.ListCollections, api.NoCollection, struct{}{})
		if err != nil {
			return err
		}
		return c.show(a, collections...)
	})
}

func (c collectionsListCommand) show(a app, collections ...api.Collection) error {
	if len(collections) == 0 {
		a.note("No collections.")
		return nil
	}
	if c.JSON {
		var err error
		for _, collection := range collections {
			err = errors.Join(err, a.json(collection))
		}
		return err
	}
	table := a.table()
	write(table, "NAME\tDOCUMENTS\tFAILED\tCHUNKS\tLANGUAGE\tCHUNK TOKENS\tEMBEDDER\tUNDER WAY")
	for _, c := range collections {
		size := "window"
		if c.ChunkTokens > 0 {
			size = strconv.Itoa(c.ChunkTokens)
		}
		write(table, "%s\t%d\t%d\t%d\t%s\t%s\t%s\t%s", c.Name, c.Documents, c.Failed, c.Chunks, c.Language, size, c.Embedder, underWay(c))
	}
	return table.Flush()
}

func underWay(c api.Collection) string {
	switch next := c.Reembedding; {
	case next != nil && next.Error != "":
		return fmt.Sprintf("cannot change to %s: %s", next.Embedder, oneLine(next.Error, 300))
	case next != nil:
		return fmt.Sprintf("changing to %s: %d of %s", next.Embedder, next.Done, count(c.Chunks, "chunk"))
	case c.Reworking > 0:
		return count(c.Reworking, "document") + " to rework"
	}
	return "-"
}

type collectionName struct {
	Name string `arg:"" help:"The collection."`
}

func (c collectionName) Validate() error { return api.ValidateName("the collection", c.Name) }

type collectionsCreateCommand struct {
	collectionName
	collectionsListCommand
}

func (c collectionsCreateCommand) Run(ctx context.Context, a app, typed *kong.Context) error {
	settings := takeSettings(a, typed)
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		collection, err := callPatiently(ctx, a, api.CreateCollection, c.Name, settings)
		if err != nil {
			return err
		}
		return c.show(a, collection)
	})
}

type collectionsSetCommand struct {
	collectionName
	collectionsListCommand
	Wait bool `help:"Return once the change is complete, not just accepted."`
}

func (c collectionsSetCommand) Run(ctx context.Context, a app, typed *kong.Context) error {
	settings := takeSettings(a, typed)
	if settings == (api.CollectionSettings{}) {
		return errors.New("nothing to change; give --language, --chunk-tokens or --embed-model")
	}
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		collection, err := callPatiently(ctx, a, api.ConfigureCollection, c.Name, settings)
		if err != nil {
			return err
		}
		if !c.Wait && !a.Owner {
			a.note("Accepted. `sheaf collections` shows the progress, and `sheaf status --wait` returns when it is done.")
			return c.show(a, collection)
		}
		if collection, err = awaitChange(ctx, a, c.Name); err != nil {
			return err
		}
		if collection.Reembedding != nil {
			return fmt.Errorf("%s keeps %s, and %s", c.Name, collection.Embedder, underWay(collection))
		}
		return c.show(a, collection)
	})
}

// awaitChange returns a collection once no work is owed.
func awaitChange(ctx context.Context, a app, name string) (api.Collection, error) {
	status, err := a.Client.Status(ctx)
	if err == nil {
		_, err = awaitIdle(ctx, a, status)
	}
	if err != nil {
		return api.Collection{}, err
	}
	found, err := client.Call(ctx, a.Client, api.ListCollections, name, struct{}{})
	if err != nil {
		return api.Collection{}, err
	}
	return found[0], nil
}

// takeSettings returns the collection settings that were typed. Their variables are defaults for new
// collections, and must not change one unasked.
func takeSettings(a app, typed *kong.Context) (settings api.CollectionSettings) {
	for _, step := range typed.Path {
		if step.Flag == nil || step.Resolved {
			continue
		}
		switch step.Flag.Name {
		case "language":
			settings.Language = a.Language
		case "chunk-tokens":
			settings.ChunkTokens = &a.ChunkTokens
		case "embed-model":
			// It is meant for this collection, and not for the workers that this command may start.
			settings.Embedder, a.EmbedModel = a.EmbedModel, model.DefaultEmbedder
		}
	}
	// The workers do not run in this folder.
	if info, err := os.Stat(settings.Embedder); err == nil && info.IsDir() {
		if folder, err := filepath.Abs(settings.Embedder); err == nil {
			settings.Embedder = folder
		}
	}
	return settings
}

// callPatiently asks again for as long as the embedder is being downloaded.
func callPatiently(ctx context.Context, a app, call api.Call[api.CollectionSettings, api.Collection], name string, settings api.CollectionSettings) (api.Collection, error) {
	for {
		collection, err := client.Call(ctx, a.Client, call, name, settings)
		if !api.HasCode(err, api.Overloaded) {
			return collection, err
		}
		a.note("Still loading %s.", settings.Embedder)
	}
}

type collectionsCancelCommand struct{ collectionName }

func (c collectionsCancelCommand) Run(ctx context.Context, a app) error {
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		collection, err := client.Call(ctx, a.Client, api.CancelReembedding, c.Name, struct{}{})
		if err == nil {
			a.note("%s keeps %s.", c.Name, collection.Embedder)
		}
		return err
	})
}

type collectionsRepairCommand struct{ collectionName }

// Run uses the database directly, since a large collection takes longer than a call may.
func (c collectionsRepairCommand) Run(ctx context.Context, a app) error {
	return a.WithDatabase(ctx, func(ctx context.Context, s *store.Store) error {
		collection, err := s.Collection(ctx, c.Name)
		if err == nil {
			err = s.RebuildPostings(ctx, collection.ID)
		}
		if err == nil {
			a.note("Rebuilt the keyword index of %s.", c.Name)
		}
		return err
	})
}

type collectionsDropCommand struct{ collectionName }

func (c collectionsDropCommand) Run(ctx context.Context, a app) error {
	return a.Visit(ctx, node.Needs{}, func(ctx context.Context) error {
		if _, err := client.Call(ctx, a.Client, api.DropCollection, c.Name, struct{}{}); err != nil {
			return err
		}
		a.note("Dropped %s.", c.Name)
		return a.Tidy(ctx)
	})
}
