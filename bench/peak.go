package main

import (
	"cmp"
	"context"
	"log"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/cpu"

	"github.com/sheaf/sheaf/pkg/model"
)

// The shape of both default models.
const layers, width, intermediate = 6, 384, 1536

// peak holds one thread's rate in each default model against the time that its products would take at the core's peak.
func (b *bench) peak(ctx context.Context, size int) error {
	if !cpu.X86.HasAVX512VNNI {
		log.Print("the peak is measured only on CPUs with AVX-512 VNNI")
		return nil
	}
	library := model.NewLibrary(model.Config{Threads: 2}) // a passage takes one thread
	defer library.Close()
	embedder, unloaded := library.Embedder(ctx, model.DefaultEmbedder)
	reranker, err := library.Reranker(ctx, model.DefaultReranker)
	if err := cmp.Or(unloaded, err); err != nil {
		return err
	}
	const tokens = 200.0 // with the special ones
	text := func(special int) []string { return []string{strings.Repeat("word ", tokens-special)} }
	const projections, layer = 2 * width * width, 4*width*width + 2*width*intermediate
	models := []*struct {
		name          string
		int8, floats  float64 // multiply-adds
		run           func() error
		rates, shares []float64
		gains         []float64 // of two at once over one
	}{
		{name: "the embedder", int8: layers * layer * tokens, floats: layers * 2 * width * tokens * tokens,
			run: func() error { _, err := embedder.EmbedPassages(ctx, text(2)); return err }},
		// Its last layer needs only the keys and values of all but the first token.
		{name: "the reranker", int8: ((layers-1)*layer + projections) * tokens, floats: (layers - 1) * 2 * width * tokens * tokens,
			run: func() error { _, err := reranker.Score(ctx, "word", text(4)); return err }},
	}
	var int8Peaks, floatPeaks []float64
	for range size {
		int8Peak, floatPeak := peakRate(spinInt8, 64), peakRate(spinFloat, 16)
		int8Peaks, floatPeaks = append(int8Peaks, int8Peak/1e9), append(floatPeaks, floatPeak/1e9)
		for _, m := range models {
			took, err := timed(m.run)
			both, failed := timed(func() error {
				var group errgroup.Group
				group.Go(m.run)
				return cmp.Or(m.run(), group.Wait())
			})
			if err := cmp.Or(err, failed); err != nil {
				return err
			}
			m.gains = append(m.gains, 2*took/both)
			m.rates, m.shares = append(m.rates, tokens/took), append(m.shares, (m.int8/int8Peak+m.floats/floatPeak)/took)
		}
	}
	b.record("billion multiply-adds a second", "one core, int8", int8Peaks)
	b.record("billion multiply-adds a second", "one core, fp32", floatPeaks)
	for _, m := range models {
		b.record("tokens a second on one thread", m.name, m.rates)
		b.record("share of the peak", m.name, m.shares)
		b.record("two threads over one", m.name, m.gains)
	}
	return nil
}

// peakRate is the multiply-adds a second of a loop of sixteen instructions, each of which does so many.
func peakRate(spin func(turns int), lanes float64) float64 {
	const turns = 1 << 20
	took, _ := timed(func() error { spin(turns); return nil })
	return 16 * lanes * turns / took
}
