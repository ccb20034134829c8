package analyze

import "unicode"

// unstemmed gives words as the lists of stop words spell them, and marks only contractions.
var unstemmed = &Analyzer{stop: map[string]bool{}}

// IsEnglish guesses whether a question to this analyzer's collection is in English, from its script and
// its stop words. With no sign either way it is taken to be in the collection's language.
func (a *Analyzer) IsEnglish(question string) bool {
	english, _ := New(Default)
	tokens := unstemmed.tokens(question)
	stopWords := func(of *Analyzer) (n int) {
		for _, t := range tokens {
			if t.main && (t.stop || of.stop[t.term]) {
				n++
			}
		}
		return n
	}
	own, foreign := stopWords(english), 0
	for _, t := range tokens {
		if t.main && unicode.IsLetter([]rune(t.term)[0]) && !unicode.In([]rune(t.term)[0], unicode.Latin) {
			foreign++
		}
	}
	for _, other := range analyzers {
		if other != english && other.stop != nil {
			// One alone may be a name or an English word, such as "de" or "die".
			foreign = max(foreign, stopWords(other)-1)
		}
	}
	if own == foreign {
		return a == english || a.stemmer == nil
	}
	return own > foreign
}
