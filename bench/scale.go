package main

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"log"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/doc"
	"github.com/sheaf/sheaf/pkg/model"
	"github.com/sheaf/sheaf/pkg/store"
)

const chunksPerDocument = 20

// synthesis makes chunks of three real fragments, and gives each a weighted sum of the fragments' real vectors.
type synthesis struct {
	embedder  model.Embedder
	fragments []string
	vectors   [][]float32
	seed      maphash.Seed
	recipes   map[uint64][3]int32 // by the hash of the chunk's text
	documents int                 // loaded so far
}

// scale measures one collection at a tenth of the size and then at the whole.
func (b *bench) scale(ctx context.Context, size int) (err error) {
	y := &synthesis{seed: maphash.MakeSeed(), recipes: map[uint64][3]int32{}}
	for i := 0; i < len(b.fragments); i += 1 + len(b.fragments)/min(1+size/10, 12_000) {
		y.fragments = append(y.fragments, b.fragments[i])
	}
	if y.embedder, err = b.models.Embedder(ctx, model.DefaultEmbedder); err != nil {
		return err
	}
	if y.vectors, err = y.embedder.EmbedPassages(ctx, y.fragments); err != nil {
		return err
	}
	return b.withSheaf(ctx, "scale", func(s *sheaf) error {
		var latency, cost [2]float64
		for i, chunks := range []int{size / 10, size} {
			if err := y.grow(ctx, s, chunks/chunksPerDocument); err != nil {
				return err
			}
			if latency[i], cost[i], err = y.measure(ctx, s, fmt.Sprintf("%d synthetic chunks", chunks)); err != nil {
				return err
			}
			s.stop()
		}
		b.atMost("fast p50 at ten times the chunks", latency[1]/latency[0], 3)
		b.atMost("cost of ingest and grouping at ten times the chunks", cost[1]/cost[0], 1.5)
		return nil
	})
}

// link names one of the hundred documents before the nth.
func link(n int) string { return strconv.Itoa(max(0, n-1-rand.IntN(100))) }

// grow loads up to a number of documents with their vectors, builds the index anew, and has Sheaf group them.
func (y *synthesis) grow(ctx context.Context, s *sheaf, documents int) error {
	built, _ := s.sql.Query(ctx, `SELECT indexname FROM pg_indexes WHERE schemaname = 'scale' AND indexdef LIKE '% USING hnsw %'`)
	indexes, err := pgx.CollectRows(built, pgx.RowTo[string])
	for _, index := range indexes {
		if err == nil {
			_, err = s.sql.Exec(ctx, `DROP INDEX `+pgx.Identifier{"scale", index}.Sanitize())
		}
	}
	if err != nil {
		return err
	}
	clear(y.recipes)
	c, err := s.load(ctx, documents-y.documents, func(n int) document { return y.document(y.documents + n) })
	if y.documents = documents; err != nil {
		return err
	}
	log.Printf("%d documents are stored; now their vectors", documents)
	space, err := s.store.BindSpace(ctx, c.Space, y.embedder.Fingerprint(), y.embedder.Dimensions())
	if err != nil {
		return err
	}
	var group errgroup.Group
	for range cores {
		group.Go(func() error { return y.pay(ctx, s, space) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	log.Print("now the HNSW index")
	if err := s.store.MaintainIndexes(ctx); err != nil {
		return err
	}
	log.Print("now the grouping")
	if err := s.start(ctx, "up"); err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	_, err = s.sql.Exec(ctx, `VACUUM ANALYZE`)
	return err
}

func (y *synthesis) document(n int) document {
	d := document{id: strconv.Itoa(n), links: []doc.Link{{Kind: doc.Declared, Target: link(n)}, {Kind: doc.Declared, Target: link(n)}}}
	for range chunksPerDocument {
		var recipe [3]int32
		var text strings.Builder
		for i := range recipe {
			recipe[i] = rand.Int32N(int32(len(y.fragments)))
			text.WriteString(y.fragments[recipe[i]] + " ")
		}
		d.chunks, y.recipes[maphash.String(y.seed, text.String())] = append(d.chunks, text.String()), recipe
	}
	return d
}

// pay stores every owed vector.
func (y *synthesis) pay(ctx context.Context, s *sheaf, space store.Space) error {
	for {
		lease, err := s.store.LeaseVectors(ctx, space, 1000, time.Hour)
		if err != nil || len(lease.Chunks) == 0 {
			return err
		}
		for i, c := range lease.Chunks {
			sum, weight := make([]float32, space.Dimensions), float32(1)
			for _, fragment := range y.recipes[maphash.String(y.seed, c.Text)] {
				for d, value := range y.vectors[fragment] {
					sum[d] += weight * value
				}
				weight /= 2 // a passage has one main subject
			}
			lease.Chunks[i].Vector = sum
		}
		if err := s.store.StoreVectors(ctx, lease); err != nil {
			return err
		}
	}
}

// measure returns the median ms of a fast search, and of indexing a short linked document through the whole pipeline.
func (y *synthesis) measure(ctx context.Context, s *sheaf, at string) (latency, cost float64, err error) {
	questions, err := take(&s.titles, min(200, 3+y.documents/10))
	others, lacking := take(&s.titles, 5*len(questions))
	if err := cmp.Or(err, lacking); err != nil {
		return 0, 0, err
	}
	// A server that has been up for a while has its indexes in its buffers.
	if _, err := throughput(ctx, others, s.searcher("fast")); err != nil {
		return 0, 0, err
	}
	figures, err := s.latencies(ctx, "fast, ms, "+at, questions, s.searcher("fast"))
	if err != nil {
		return 0, 0, err
	}
	sample, recall := questions[:min(len(questions), 100)], 0.0
	for _, q := range sample {
		found, err := y.recall(ctx, s, q.Text)
		if err != nil {
			return 0, 0, err
		}
		recall += found / float64(len(sample))
	}
	s.atLeast("dense recall@10, "+at, recall, 0.95)

	var costs []float64
	for range rounds {
		records := s.invent(len(questions), 2)
		for i := range records {
			near := rand.IntN(y.documents)
			records[i].Links = []string{link(near), link(near)}
		}
		took, err := s.feed(ctx, collection, records, api.Indexed)
		if err := cmp.Or(err, s.settle(ctx)); err != nil {
			return 0, 0, err
		}
		costs = append(costs, 1000*took/float64(len(records)))
	}
	return figures[0].Median, s.record("ms a document to indexed, "+at, "Sheaf", costs).Median, nil
}

// recall is the share of the ten nearest vectors that Sheaf's dense search finds.
func (y *synthesis) recall(ctx context.Context, s *sheaf, question string) (float64, error) {
	c, err := s.store.Collection(ctx, collection)
	vector, failed := y.embedder.EmbedQuery(ctx, question)
	if err := cmp.Or(err, failed); err != nil {
		return 0, err
	}
	hits, err := s.store.SearchDense(ctx, store.Scope{Collection: c}, vector, 10)
	scan, _ := s.sql.Query(ctx, `SELECT chunk_id FROM scale.vectors ORDER BY embedding <=> $1::text::halfvec LIMIT 10`, pgvector.NewHalfVector(vector).String())
	nearest, failed := pgx.CollectRows(scan, pgx.RowTo[int64])
	hits = slices.DeleteFunc(hits, func(h store.Hit) bool { return !slices.Contains(nearest, h.ChunkID) })
	return float64(len(hits)) / 10, cmp.Or(err, failed)
}
