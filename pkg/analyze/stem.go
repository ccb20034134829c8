package analyze

import (
	"cmp"
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/blevesearch/snowballstem"
)

// Stemming costs more than all the rest of the analysis, and a few thousand words make up most of any text.
// Each place remembers the last word that hashed to it.
var (
	stems    [1 << 14]atomic.Pointer[stemmed]
	stemSeed = maphash.MakeSeed()
)

type stemmed struct {
	by         *Analyzer
	word, stem string
}

func (a *Analyzer) stem(word string) string {
	if a.stemmer == nil {
		return word
	}
	place := &stems[maphash.String(stemSeed, word)%uint64(len(stems))]
	known := place.Load()
	if known == nil || known.by != a || known.word != word {
		word = strings.Clone(word) // or it would keep its whole text in memory
		env := snowballstem.NewEnv(word)
		a.stemmer(env)
		known = &stemmed{a, word, cmp.Or(env.Current(), word)}
		place.Store(known)
	}
	return known.stem
}
