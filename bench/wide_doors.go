package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/client"
	"github.com/sheaf/sheaf/pkg/stack"
	"github.com/sheaf/sheaf/pkg/stack/loopback"
)

// door is an interface to Sheaf, used as its page of the docs says. A change returns once it has taken effect.
type door interface {
	fmt.Stringer
	ingest(ctx context.Context, collection, path string, documents int) error
	ask(ctx context.Context, collection string, q api.Question) (api.Answer, error)
	batch(ctx context.Context, collection string, questions []api.Question) error
	list(ctx context.Context, collection string) (documents int, err error)
	status(ctx context.Context) (api.Status, error)
	configure(ctx context.Context, collection string, settings api.CollectionSettings) error
	remove(ctx context.Context, collection string, ids []string) error
	drop(ctx context.Context, collection string) error
}

// openDoors starts Sheaf.
func (s *sheaf) openDoors(ctx context.Context) (doors []door, shut func(), err error) {
	port, err := loopback.StablePort(filepath.Join(s.work, "wide-port"))
	address := fmt.Sprint("127.0.0.1:", port)
	if err := cmp.Or(err, s.start(ctx, "up", "--http-addr", address)); err != nil {
		return nil, nil, err
	}
	var printed bytes.Buffer
	if err := (cliDoor{s}).run(ctx, &printed, "keys", "create", "wide", "--role", "admin"); err != nil {
		return nil, nil, err
	}
	key := strings.TrimSpace(printed.String())
	servers, err := stack.Join(ctx, stack.Config{Home: s.home})
	if err != nil {
		return nil, nil, err
	}
	defer servers.Close()
	conn, err := nats.Connect(servers.NATSURL)
	return []door{cliDoor{s}, natsDoor{conn, key}, httpDoor{"http://" + address + "/v1/", key}, goDoor{s.client.WithKey(key)}}, conn.Close, err
}

// awaitIdle is how to wait for a change of settings.
func awaitIdle(ctx context.Context, d door) error {
	for {
		if status, err := d.status(ctx); status.Idle || err != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// countPages counts the documents of a listing.
func countPages(get func(after string, page *api.DocumentPage) error) (documents int, err error) {
	for after := ""; ; {
		var page api.DocumentPage
		err := get(after, &page)
		if documents, after = documents+len(page.Documents), page.Next; after == "" || err != nil {
			return documents, err
		}
	}
}

type cliDoor struct{ *sheaf }

func (cliDoor) String() string { return "CLI" }

func (d cliDoor) run(ctx context.Context, output io.Writer, args ...string) error {
	var said bytes.Buffer
	cmd := d.command(ctx, d.home, args...)
	cmd.Env = append(cmd.Env, "SHEAF_DATABASE_URL="+d.database, "SHEAF_DATABASE_SCHEMA="+d.schema)
	cmd.Stdout, cmd.Stderr = output, &said
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("sheaf %s: %w: %s", args[0], err, &said)
	}
	return nil
}

func (d cliDoor) decode(ctx context.Context, into any, args ...string) error {
	var printed bytes.Buffer
	err := d.run(ctx, &printed, append(args, "--json")...)
	return cmp.Or(err, json.Unmarshal(printed.Bytes(), into))
}

func (d cliDoor) ingest(ctx context.Context, collection, path string, _ int) error {
	return d.run(ctx, nil, "ingest", "--wait", "-c", collection, path)
}

func (d cliDoor) ask(ctx context.Context, collection string, q api.Question) (a api.Answer, err error) {
	err = d.decode(ctx, &a, string(q.Mode), "-c", collection, "--preset", q.Preset, "--filter", string(q.Filter), " "+q.Text) // a dash may come first
	return a, err
}

func (d cliDoor) batch(ctx context.Context, collection string, questions []api.Question) error {
	path, lines := filepath.Join(d.home, "questions.jsonl"), ""
	for _, q := range questions {
		lines += asJSON(map[string]string{"id": q.ID, "text": q.Text}) + "\n"
	}
	return cmp.Or(save(path, lines), d.run(ctx, nil, "search", "-c", collection, "--preset", questions[0].Preset, "--batch", path))
}

func (d cliDoor) list(ctx context.Context, collection string) (int, error) {
	var printed bytes.Buffer
	err := d.run(ctx, &printed, "docs", "list", "--json", "-c", collection)
	return bytes.Count(printed.Bytes(), []byte("\n")), err
}

func (d cliDoor) status(ctx context.Context) (s api.Status, err error) {
	err = d.decode(ctx, &s, "status")
	return s, err
}

func (d cliDoor) configure(ctx context.Context, collection string, settings api.CollectionSettings) error {
	change := "--language=" + settings.Language
	if settings.Embedder != "" {
		change = "--embed-model=" + settings.Embedder
	} else if settings.ChunkTokens != nil {
		change = fmt.Sprint("--chunk-tokens=", *settings.ChunkTokens)
	}
	return d.run(ctx, nil, "collections", "set", "--wait", collection, change)
}

func (d cliDoor) remove(ctx context.Context, collection string, ids []string) error {
	return d.run(ctx, nil, append([]string{"delete", "--wait", "-c", collection}, ids...)...)
}

func (d cliDoor) drop(ctx context.Context, collection string) error {
	return d.run(ctx, nil, "collections", "drop", collection)
}

type goDoor struct{ *client.Client }

func (goDoor) String() string { return "Go client" }

func unwatched(int) {}

func (d goDoor) ingest(ctx context.Context, collection, path string, _ int) error {
	records, unread := readRecords(path)
	feed, err := d.Feed(collection)
	var ids []string
	for _, r := range records {
		if ids = append(ids, r.ID); err == nil {
			err = feed.Ingest(ctx, r)
		}
	}
	if err := cmp.Or(unread, err); err != nil {
		return err
	}
	return cmp.Or(feed.AwaitApplied(ctx, unwatched), feed.AwaitIndexed(ctx, ids, unwatched))
}

func (d goDoor) ask(ctx context.Context, collection string, q api.Question) (api.Answer, error) {
	if q.Mode == api.Search {
		return d.Search(ctx, collection, q)
	}
	return d.Ask(ctx, collection, q)
}

func (d goDoor) batch(ctx context.Context, collection string, questions []api.Question) error {
	batch, err := d.SubmitBatch(ctx, collection, questions, unwatched)
	if err != nil {
		return err
	}
	for a, err := range batch.Answers(ctx, 0) {
		if err := cmp.Or(err, answered(a)); err != nil {
			return err
		}
	}
	return nil
}

func (d goDoor) list(ctx context.Context, collection string) (documents int, err error) {
	for _, err = range d.Documents(ctx, collection, api.DocumentQuery{}) {
		documents++
	}
	return documents, err
}

func (d goDoor) status(ctx context.Context) (api.Status, error) { return d.Status(ctx) }

func (d goDoor) configure(ctx context.Context, collection string, settings api.CollectionSettings) error {
	_, err := client.Call(ctx, d.Client, api.ConfigureCollection, collection, settings)
	return cmp.Or(err, awaitIdle(ctx, d))
}

func (d goDoor) remove(ctx context.Context, collection string, ids []string) error {
	feed, err := d.Feed(collection)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = feed.Delete(ctx, api.Deletion{ID: ids[i]})
	}
	if err != nil {
		return err
	}
	return feed.AwaitApplied(ctx, unwatched)
}

func (d goDoor) drop(ctx context.Context, collection string) error {
	_, err := client.Call(ctx, d.Client, api.DropCollection, collection, struct{}{})
	return err
}
