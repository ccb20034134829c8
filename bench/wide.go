package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/metrics"
)

// otherEmbedder is the model that a collection is moved to.
const otherEmbedder = "intfloat/e5-small-v2"

// trial is the life of one collection, from its first document to its drop, through one interface.
type trial struct {
	*sheaf
	door
	collection string
	size       int
	stored     []string // the texts of its documents
}

// feature is one thing to time. Prepare is not timed. It returns the work, or nil if the interface does not offer it.
type feature struct {
	name    string
	repeats int
	prepare func(ctx context.Context, t *trial) func() error
}

// features run in this order, each on the collection as the one before left it.
func features() []feature {
	all := []feature{{"ingest linked records", 1, func(ctx context.Context, t *trial) func() error {
		var lines []string
		t.stored = t.paragraphs(t.size)
		for i, text := range t.stored {
			lines = append(lines, asJSON(api.Record{
				ID: fmt.Sprint(i), Text: text, Links: []string{fmt.Sprint(rand.IntN(t.size))}, Metadata: api.Metadata{"half": i % 2, "ten": i / 10},
			}))
		}
		return t.sending(ctx, t.collection, "corpus.jsonl", strings.Join(lines, "\n"))
	}}, {"ingest one more file", 5, func(ctx context.Context, t *trial) func() error {
		return t.sending(ctx, t.collection, "note.txt", t.recombine(2))
	}}}
	for _, f := range formats {
		all = append(all, feature{"ingest ." + f.extension, 1, func(ctx context.Context, t *trial) func() error {
			return t.sending(ctx, t.collection+"-"+f.extension, "file."+f.extension, f.write(t.paragraphs(t.size/10)))
		}})
	}
	for _, mode := range []api.Mode{api.Search, api.Ask} {
		for _, preset := range []string{"keyword", "dense", "fast", "balanced", "longrag"} {
			all = append(all, asking(fmt.Sprint(mode, " ", preset), mode, preset, ""))
		}
	}
	return append(all,
		asking("broad filter", api.Search, "fast", `{"half": 1}`),
		asking("narrow filter", api.Search, "fast", `{"ten": 0}`),
		asking("narrow range", api.Search, "fast", `{"ten": {"$lt": 1}}`),
		feature{"batch", 1, func(ctx context.Context, t *trial) func() error {
			questions := make([]api.Question, t.size/10)
			for i := range questions {
				questions[i] = api.Question{ID: fmt.Sprint("q", i), Text: t.question(), Mode: api.Search, Preset: "fast"}
			}
			return func() error { return t.batch(ctx, t.collection, questions) }
		}},
		commanding("eval", func(t *trial) ([]string, error) {
			dir := filepath.Join(t.home, t.collection)
			var questions, gold string
			for i := range t.size / 10 {
				questions += asJSON(map[string]string{"_id": fmt.Sprint(i), "text": t.question()}) + "\n"
				gold += fmt.Sprintf("%d\t%[1]d\t1\n", i)
			}
			return []string{"eval", "--no-ingest", "--preset", "fast", dir},
				cmp.Or(save(filepath.Join(dir, "queries.jsonl"), questions), save(filepath.Join(dir, "qrels", "test.tsv"), gold))
		}),
		feature{"list documents", 5, func(ctx context.Context, t *trial) func() error {
			return func() error {
				listed, err := t.list(ctx, t.collection)
				return cmp.Or(err, expect(listed > t.size, "documents are missing"))
			}
		}},
		feature{"status", 5, func(ctx context.Context, t *trial) func() error {
			return func() error {
				status, err := t.status(ctx)
				return cmp.Or(err, expect(status.DeadLetters == 0, "a document failed"))
			}
		}},
		feature{"regroup around a new hub", 1, func(ctx context.Context, t *trial) func() error {
			return t.sending(ctx, t.collection, "hub.jsonl", asJSON(api.Record{ID: "hub", Text: t.recombine(1), Links: numbers(t.size)}))
		}},
		setting("change the language", api.CollectionSettings{Language: "german"}),
		setting("re-embed", api.CollectionSettings{Embedder: otherEmbedder}),
		setting("change the chunk size", api.CollectionSettings{ChunkTokens: new(64)}),
		feature{"delete", 1, func(ctx context.Context, t *trial) func() error {
			return func() error { return t.remove(ctx, t.collection, numbers(t.size/10)) }
		}},
		commanding("erase one document", func(*trial) ([]string, error) { return []string{"erase", "hub"}, nil }),
		feature{"drop", 1, func(ctx context.Context, t *trial) func() error {
			return func() error { return t.drop(ctx, t.collection) }
		}},
	)
}

func asking(name string, mode api.Mode, preset, filter string) feature {
	return feature{name, 5, func(ctx context.Context, t *trial) func() error {
		q := api.Question{Text: t.question(), Mode: mode, Preset: preset, Filter: json.RawMessage(filter)}
		return func() error {
			answer, err := t.ask(ctx, t.collection, q)
			return cmp.Or(err, answered(answer))
		}
	}}
}

func setting(name string, settings api.CollectionSettings) feature {
	return feature{name, 1, func(ctx context.Context, t *trial) func() error {
		return func() error { return t.configure(ctx, t.collection, settings) }
	}}
}

// commanding is a feature of the command line alone.
func commanding(name string, arguments func(*trial) ([]string, error)) feature {
	return feature{name, 1, func(ctx context.Context, t *trial) func() error {
		cli, offered := t.door.(cliDoor)
		if !offered {
			return nil
		}
		args, err := arguments(t)
		return func() error { return cmp.Or(err, cli.run(ctx, nil, append(args, "-c", t.collection)...)) }
	}}
}

func (t *trial) sending(ctx context.Context, collection, name, content string) func() error {
	path := filepath.Join(t.home, name)
	err := save(path, content)
	records, unread := readRecords(path)
	return func() error { return cmp.Or(err, unread, t.ingest(ctx, collection, path, len(records))) }
}

func (t *texts) paragraphs(n int) (paragraphs []string) {
	for range n {
		paragraphs = append(paragraphs, t.recombine(2))
	}
	return paragraphs
}

// question has words of three stored documents, so that it is new and finds something even if one is a row of dots.
func (t *trial) question() string {
	words := func() string { return windows(t.stored[rand.IntN(t.size)], 4)[rand.IntN(10)] }
	return words() + " " + words() + " " + words()
}

func numbers(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint(i))
	}
	return ids
}

func save(path, content string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

func expect(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

func answered(a api.Answer) error {
	if a.Error != nil {
		return a.Error
	}
	return expect(len(a.Results) > 0, fmt.Sprintf("%q found nothing", a.Question))
}

// spread is a feature's median milliseconds through an interface, at the size and at ten times the size.
type spread struct {
	Feature   string     `json:"feature"`
	Interface string     `json:"interface"`
	MS        [2]float64 `json:"ms"`
}

// wide times every feature through every interface, at two sizes.
func (b *bench) wide(ctx context.Context, size int) error {
	if size < 10 {
		return errors.New("the size must be at least 10")
	}
	return b.withSheaf(ctx, "wide", func(s *sheaf) error {
		doors, shut, err := s.openDoors(ctx)
		if err != nil {
			return err
		}
		defer shut()
		// This loads the models and PDFium.
		if _, err := (&trial{s, doors[0], "warm", 10, nil}).run(ctx); err != nil {
			return err
		}
		for i, d := range doors {
			var ms [2]map[string]float64
			for step, n := range []int{size, 10 * size} {
				log.Printf("%s: %s at %d", b.row, d, n)
				if ms[step], err = (&trial{s, d, fmt.Sprintf("c%d-%d", i, n), n, nil}).run(ctx); err != nil {
					return fmt.Errorf("%s: %w", d, err)
				}
			}
			for _, f := range features() {
				if small, offered := ms[0][f.name]; offered {
					b.Spreads = append(b.Spreads, spread{f.name, d.String(), [2]float64{small, ms[1][f.name]}})
				}
			}
		}
		return nil
	})
}

// run returns the median milliseconds of each feature that is offered.
func (t *trial) run(ctx context.Context) (map[string]float64, error) {
	medians := map[string]float64{}
	for _, f := range features() {
		var ms []float64
		for range f.repeats {
			if work := f.prepare(ctx, t); work != nil {
				took, err := timed(work)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", f.name, err)
				}
				ms = append(ms, 1000*took)
				medians[f.name] = metrics.Quantile(ms, 0.5)
			}
		}
	}
	return medians, nil
}

// spreadTable has a line for each feature and a column for each interface.
func spreadTable(spreads []spread) string {
	var names, interfaces []string
	cells := map[[2]string]string{}
	for _, s := range spreads {
		if !slices.Contains(names, s.Feature) {
			names = append(names, s.Feature)
		}
		interfaces = slices.Compact(append(interfaces, s.Interface))
		cells[[2]string{s.Feature, s.Interface}] = fmt.Sprintf("%s, %s (%.1fx)", rounded(s.MS[0]), rounded(s.MS[1]), s.MS[1]/s.MS[0])
	}
	if len(names) == 0 {
		return ""
	}
	var table strings.Builder
	fmt.Fprintf(&table, "\n| ms at the size, and at ten times the size | %s |\n|---|%s\n", strings.Join(interfaces, " | "), strings.Repeat("---|", len(interfaces)))
	for _, name := range names {
		line := []string{name}
		for _, column := range interfaces {
			line = append(line, cells[[2]string{name, column}])
		}
		fmt.Fprintf(&table, "| %s |\n", strings.Join(line, " | "))
	}
	return table.String()
}
