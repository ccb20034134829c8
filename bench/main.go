// Bench runs Sheaf and its peers in turn on one machine, and holds the figures against Sheaf's targets.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/stack"
	"github.com/sheaf/sheaf/pkg/wait"
)

// row is one part of the benchmark. README.md says what its size counts.
type row struct {
	name string
	size int
	run  func(b *bench, ctx context.Context, size int) error
}

var rows = []row{
	{"ingest", 1500, (*bench).ingest},
	{"peak", 200, (*bench).peak},
	{"edit", 10, (*bench).edit},
	{"balanced", 100, (*bench).balanced},
	{"fast", 200, (*bench).fast},
	{"bus", 50, (*bench).bus},
	{"workers", 120, (*bench).workers},
	{"busy", 3000, (*bench).busy},
	{"bm25", 100_000, (*bench).bm25},
	{"fresh", 50_000, (*bench).fresh},
	{"memory", 18_000, (*bench).memory},
	{"cold", 500, (*bench).cold},
	{"docs", 2000, (*bench).docs},
	{"wide", 200, (*bench).wide},
	{"scale", 1_000_000, (*bench).scale},
}

// byName are the rows that run only when they are named.
var byName = []string{"wide", "scale"}

// rounds is how often a rate is measured. The systems take turns within each round.
const rounds = 3

type flags struct {
	Rows  []string       `arg:"" optional:"" help:"The rows to run (default: all but wide and scale)."`
	Size  map[string]int `mapsep:"," placeholder:"ROW=N" help:"Sizes other than the defaults."`
	Data  string         `required:"" type:"existingdir" help:"The folder of BEIR-layout sets."`
	Pages string         `type:"existingdir" help:"A folder of HTML, for the passages that bm25 needs beyond the sets'."`
	Build string         `required:"" type:"existingdir" help:"The folder that make prepared."`
	Keep  bool           `help:"Use the indexed corpus and the peers' tuning of the last run."`
}

// bench is one run.
type bench struct {
	flags
	*texts
	report
	work     string
	database string // the one Postgres of every system
	sql      *pgxpool.Pool
	models   *model.Library
	peers    map[string]*peer
}

func main() {
	log.SetFlags(log.Ltime)
	b := &bench{peers: map[string]*peer{}}
	kong.Parse(&b.flags)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	for _, name := range slices.Concat(b.Rows, slices.Collect(maps.Keys(b.Size))) {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) {
			return fmt.Errorf("unknown row %q", name)
		}
		if size, given := b.Size[name]; given && size < rounds {
			return fmt.Errorf("the size of %s must be at least %d", name, rounds)
		}
	}
	if b.texts, err = loadTexts(filepath.Join(b.Data, "scifact"), b.size(rows[0])); err != nil {
		return err
	}
	if b.work = filepath.Join(b.Build, "work"); !b.Keep {
		if err := os.RemoveAll(b.work); err != nil {
			return err
		}
	}
	servers, err := stack.Start(ctx, stack.Config{Home: filepath.Join(b.work, "postgres"), Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer servers.Close()
	b.database, b.models = servers.DatabaseURL, model.NewLibrary(model.Config{Progress: os.Stderr})
	defer b.models.Close()
	if b.sql, err = pgxpool.New(ctx, b.database); err != nil {
		return err
	}
	defer b.sql.Close()
	defer b.stopPeers()
	if err := b.describeMachine(ctx); err != nil {
		return err
	}
	return errors.Join(b.runRows(ctx), b.publish(filepath.Join(b.Build, "results", time.Now().UTC().Format("20060102-150405"))))
}

// runRows goes on after a row fails, so that a long run is not lost to one fault.
func (b *bench) runRows(ctx context.Context) error {
	for _, r := range rows {
		if chosen := slices.Contains(b.Rows, r.name) || len(b.Rows) == 0 && !slices.Contains(byName, r.name); !chosen || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		b.row = fmt.Sprintf("%s (%d)", r.name, b.size(r))
		if err := r.run(b, ctx, b.size(r)); err != nil {
			b.Failures = append(b.Failures, fmt.Sprintf("%s: %v", b.row, err))
			log.Printf("%s failed: %v", b.row, err)
		}
		log.Printf("%s took %s", b.row, time.Since(start).Round(time.Second))
	}
	if len(b.Failures) > 0 {
		return errors.New("some rows failed")
	}
	return ctx.Err()
}

func (b *bench) size(r row) int {
	if size, given := b.Size[r.name]; given {
		return size
	}
	return r.size
}

// timed is how long work takes, in seconds.
func timed(work func() error) (float64, error) {
	start := time.Now()
	err := work()
	return time.Since(start).Seconds(), err
}

// until checks often until done.
func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if yes, err := done(); yes || err != nil {
			return err
		}
		if !wait.For(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// part is the nth of some equal parts.
func part[T any](all []T, n, parts int) []T { return all[n*len(all)/parts : (n+1)*len(all)/parts] }
