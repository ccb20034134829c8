package rank

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/pkg/analyze"
)

// Question measures texts against a question, counting each of its terms by its rarity. It is not safe for concurrent use.
type Question struct {
	Rarity float64 // the sum over its terms: about the BM25 score of a passage that has each once

	analyzer *analyze.Analyzer
	words    []string
	terms    []string            // the distinct words
	shares   map[string]float64  // of each term; they sum to 1
	titles   map[string][]string // the terms of those seen so far: each is measured in several ways
}

// NewQuestion takes the rarity of the question's terms from idf.
func NewQuestion(analyzer *analyze.Analyzer, text string, idf func(term string) float64) *Question {
	q := &Question{analyzer: analyzer, words: analyzer.Words(text), shares: map[string]float64{}, titles: map[string][]string{}}
	for _, word := range q.words {
		if _, seen := q.shares[word]; !seen {
			q.terms, q.shares[word] = append(q.terms, word), idf(word)
			q.Rarity += idf(word)
		}
	}
	for word := range q.shares {
		q.shares[word] /= max(q.Rarity, 1e-9)
	}
	return q
}

// Share is how much of the question some terms are.
func (q *Question) Share(terms []string) (share float64) {
	for i, term := range terms {
		if s := q.shares[term]; s > 0 && !slices.Contains(terms[:i], term) {
			share += s
		}
	}
	return share
}

// qualifier is what tells namesakes apart, as in "Mercury (planet)" and "port (integer)". People leave it out.
var qualifier = regexp.MustCompile(`\s*\([^()]*\)$`)

// name is the terms of a title or heading, without its qualifier. The caller must not change them.
func (q *Question) name(title string) []string {
	if strings.HasSuffix(title, ")") { // the pattern is slow to fail
		title = qualifier.ReplaceAllString(title, "")
	}
	return q.titleTerms(title)
}

func (q *Question) titleTerms(title string) []string {
	if q.titles[title] == nil {
		q.titles[title] = q.analyzer.Words(title)
	}
	return q.titles[title]
}

// Named is how much of the question is the title, word for word: 0 unless all of it is there.
func (q *Question) Named(title string) float64 {
	name := q.name(title)
	for i := 0; i+len(name) <= len(q.words); i++ {
		if slices.Equal(q.words[i:i+len(name)], name) {
			return q.Share(name)
		}
	}
	return 0
}

// Titled is how much of the question the title's words are, and how many of those the question lacks.
func (q *Question) Titled(title string) (share, unasked float64) {
	name := q.name(title)
	for _, word := range name {
		if _, asked := q.shares[word]; !asked {
			unasked += 1 / float64(len(name))
		}
	}
	return q.Share(q.titleTerms(title)), unasked
}

// cues reports whether one of some words is akin to one of the question's: "director" and "directed" have different stems.
func (q *Question) cues(words []string) bool {
	const root = 5
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc(q.words, func(asked string) bool {
			return asked == word || len(word) >= root && strings.HasPrefix(asked, word[:root])
		})
	})
}
