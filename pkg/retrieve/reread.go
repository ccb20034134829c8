package retrieve

import (
	"github.com/sheaf/sheaf/pkg/chunk"
	"github.com/sheaf/sheaf/pkg/odds"
	"github.com/sheaf/sheaf/pkg/rank"
	"github.com/sheaf/sheaf/pkg/stage"
)

// Reading is what the cross-encoder reads of a candidate. A hop's target alone would seem beside the point,
// so it comes after the place that links to it.
func Reading(c stage.Candidate) string {
	if c.Via == nil {
		return c.Input()
	}
	return chunk.Input(c.Via.Lead, c.Input())
}

const (
	// margin is how far behind the best, in log odds, a candidate may be and still be worth reading.
	margin = 4.5
	// fewest are read however sure the first stage is, since the reader needs to know how good they are.
	fewest = 3
)

// Contenders is how many of the candidates, up to most, the cross-encoder could still bring to the top.
func Contenders(candidates []stage.Candidate, most int) int {
	most = min(most, len(candidates))
	for n := fewest; n < most; n++ {
		if prior(candidates[n], candidates[0]) < -margin {
			return n
		}
	}
	return most
}

// Reread gives the features of a candidate that the cross-encoder has scored. Best is the first stage's favourite.
func Reread(c, best stage.Candidate) rank.Features {
	return rank.Features{rank.Read: odds.Log(*c.Rerank), rank.Prior: prior(c, best), rank.Paired: is(c.Via != nil)}
}

func prior(c, best stage.Candidate) float64 { return odds.LogRatio(c.Fused, best.Fused) }
