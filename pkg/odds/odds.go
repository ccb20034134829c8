// Package odds converts between probabilities and log odds.
package odds

import "math"

// Probability is that of some log odds.
func Probability(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }

// Log gives the log odds of a probability.
func Log(probability float64) float64 { return LogRatio(probability, 1-probability) }

// LogRatio gives the log odds of one score against another. It stays finite for a score of 0, and for a negative cosine.
func LogRatio(score, other float64) float64 {
	const least = 1e-9
	return math.Log(max(score, least)) - math.Log(max(other, least))
}
