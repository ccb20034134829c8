package odds

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLogUndoesProbability(t *testing.T) {
	assert.InDelta(t, math.Log(3), Log(0.75), 1e-12)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		logOdds := 30*random.Float64() - 15
		assert.InDelta(t, logOdds, Log(Probability(logOdds)), 1e-6)
	}
}

func TestCertaintyIsFinite(t *testing.T) {
	assert.InDelta(t, 20.7, Log(1), 0.1)
	assert.InDelta(t, -20.7, Log(0), 0.1)
	assert.InDelta(t, -20.7, LogRatio(-0.3, 1), 0.1)
}
