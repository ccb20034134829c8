package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/wait"
)

// thinking is the pause of an interactive user.
const thinking = 50 * time.Millisecond

// workers compares two one-thread workers with one, for rerank and for the embedder. Each works off a backlog,
// since the stages before it would otherwise take their share of the same cores.
func (b *bench) workers(ctx context.Context, size int) error {
	rest := []string{"worker", "ingest", "grouper", "planner", "fusion", "packer", "maintainer"}
	err := b.withCorpus(ctx, rest, func(s *sheaf) error {
		questions := min(size, 120) // the queued lane holds little more
		return s.double(ctx, "rerank", "questions a second", questions, func() error {
			titles, err := take(&b.titles, questions)
			for _, title := range titles {
				if err == nil {
					_, err = s.client.Submit(ctx, collection, api.Question{Text: title.Text, Mode: api.Search})
				}
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return b.withSheaf(ctx, "workers", func(s *sheaf) error {
		if err := s.start(ctx, rest...); err != nil {
			return err
		}
		return s.double(ctx, "embedder", "passages a second", 10*size, func() error {
			_, err := s.feed(ctx, rand.Text(), b.invent(10*size, 7), api.Searchable)
			return err
		})
	})
}

// backlog is how much waits for a role.
func (s *sheaf) backlog(ctx context.Context, role string) (waiting int, err error) {
	status, err := s.client.Status(ctx)
	for _, stage := range status.Stages {
		if stage.Role == role {
			waiting = stage.Backlog
		}
	}
	return waiting, err
}

// drainRate is how much of a role's backlog goes in a second, from now until none is left.
// Looking takes CPU from the workers, so each look comes halfway to the expected end.
func (s *sheaf) drainRate(ctx context.Context, role string) (float64, error) {
	first, err := s.backlog(ctx, role)
	start := time.Now()
	for left := first; left > 0 && err == nil; {
		expected := min(time.Since(start)*time.Duration(left)/time.Duration(max(first-left, 1)), 2*time.Since(start))
		wait.For(ctx, max(expected/2, 20*time.Millisecond))
		left, err = s.backlog(ctx, role)
	}
	return float64(first) / time.Since(start).Seconds(), err
}

// double measures how fast one worker of a role and two, by turns, clear the backlog of a size that pile leaves.
func (s *sheaf) double(ctx context.Context, role, unit string, size int, pile func() error) error {
	var rates [2][]float64
	for turn := range 2 * rounds {
		if err := pile(); err != nil {
			return err
		}
		err := until(ctx, func() (bool, error) {
			waiting, err := s.backlog(ctx, role)
			merging, failed := s.backlog(ctx, "maintainer")
			return waiting >= size && merging == 0, cmp.Or(err, failed)
		})
		workers := 1 + turn%2
		for range workers {
			err = cmp.Or(err, s.start(ctx, "worker", role, "--threads", "1"))
		}
		if err != nil {
			return err
		}
		rate, err := s.drainRate(ctx, role)
		if err != nil {
			return err
		}
		rates[workers-1] = append(rates[workers-1], rate)
		for range workers {
			s.stopLast()
		}
	}
	one, two := s.record(unit, "one "+role+" worker", rates[0]), s.record(unit, "two "+role+" workers", rates[1])
	s.atLeast("two "+role+" workers over one", two.Median/one.Median, 1.8)
	return nil
}

// busy asks questions on an idle Sheaf, and then for as long as another collection gets a bulk load.
// It also times such a load with no questions, to show what they cost it.
func (b *bench) busy(ctx context.Context, size int) error {
	presets := []string{"balanced", "fast"}
	return b.withCorpus(ctx, up, func(s *sheaf) error {
		converse := func(over func(asked int) bool) ([]lap, error) {
			laps := make([]lap, len(presets))
			for n := 0; n < len(presets) || !over(n); n++ {
				i := n % len(presets)
				q, err := take(&b.titles, 1)
				if err != nil {
					return nil, err
				}
				wait.For(ctx, thinking)
				if err := laps[i].ask(ctx, s.searcher(presets[i]), q[0]); err != nil {
					return nil, err
				}
			}
			return laps, nil
		}
		load := func(name, while string) error {
			took, err := s.feed(ctx, name, b.invent(size, 4), api.Indexed)
			b.record("documents a second", "Sheaf, "+while, []float64{float64(size) / took})
			return err
		}
		drop := func(name string) error {
			c, err := s.store.Collection(ctx, name)
			return cmp.Or(err, s.store.DropCollection(ctx, c), s.settle(ctx))
		}
		if err := cmp.Or(load("alone", "with no questions"), drop("alone"), b.warm(ctx, s.searcher("balanced"))); err != nil {
			return err
		}
		idle, err := converse(func(asked int) bool { return asked >= size/10 })
		if err != nil {
			return err
		}
		loaded := make(chan error, 1)
		go func() { loaded <- load("bulk", "beside questions") }()
		busy, err := converse(func(int) bool { return len(loaded) > 0 })
		if err := cmp.Or(err, <-loaded, drop("bulk")); err != nil {
			return err
		}
		for i, preset := range presets {
			calm := b.record(preset+", ms", "Sheaf, idle", idle[i].ms)
			under := b.record(preset+", ms", "Sheaf, during a bulk load", busy[i].ms)
			b.atMost(preset+" p95 during a bulk load over idle", under.P95/calm.P95, 2)
		}
		return nil
	})
}

// fresh times single documents from publishing until a keyword search returns them, while the embedder works off a backlog.
func (b *bench) fresh(ctx context.Context, size int) error {
	const perDocument = 10
	return b.withSheaf(ctx, "fresh", func(s *sheaf) error {
		spare := 500 + size/5 // for the embedder to work on meanwhile
		_, err := s.load(ctx, (size+spare)/perDocument, func(n int) document {
			d := document{id: strconv.Itoa(n)}
			for range perDocument {
				d.chunks = append(d.chunks, b.recombine(4))
			}
			return d
		})
		if err != nil {
			return err
		}
		if err := s.start(ctx, "up"); err != nil {
			return err
		}
		var delays []float64
		for range min(100, 3+size/100) {
			word := rand.Text()
			took, err := s.feed(ctx, collection, []api.Record{{ID: word, Text: b.recombine(4) + " " + word}}, api.Searchable)
			if err != nil {
				return err
			}
			searching, err := timed(func() error {
				found, err := s.searcher("keyword").search(ctx, word)
				if err == nil && (len(found) == 0 || found[0] != word) {
					err = fmt.Errorf("%s was announced as searchable, but is not found", word)
				}
				return err
			})
			if err != nil {
				return err
			}
			wait.For(ctx, thinking)
			delays = append(delays, 1000*(took+searching))
		}
		owed, err := s.store.Backlog(ctx)
		b.atMost("publish to found by keyword at p95, ms", b.record("ms from publish to found", "Sheaf", delays).P95, 250)
		b.atLeast("chunks still waiting for vectors at the end", float64(owed.Vectors), float64(size))
		return err
	})
}
