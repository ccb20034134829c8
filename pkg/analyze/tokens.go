package analyze

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTermBytes cuts long runs well below the size that Postgres refuses.
const maxTermBytes = 128

type token struct {
	term     string
	position int
	main     bool // the word's own term, of which each position has one
	stop     bool
	name     bool // capitalised where grammar does not ask for it: "IT", "The Who", "vitamin A"
}

type class uint8

const (
	other class = iota
	lower       // and letters without case, and marks
	upper
	digit
	unspaced // a character of a script that does not set its words apart
)

func (c class) inWord() bool { return c == lower || c == upper || c == digit }

// classAt returns the class and the size of the character at text[i:].
func classAt(text string, i int) (class, int) {
	if i >= len(text) {
		return other, 0
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	switch {
	case unicode.IsLower(r):
		return lower, size
	case unicode.IsUpper(r):
		return upper, size
	case unicode.IsDigit(r):
		return digit, size
	case r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M, unicode.Nl):
		return other, size
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced, size
	}
	return lower, size
}

// joiners hold an identifier together, from the loosest to the tightest. Each level's pieces are
// terms, so that pkg/bus/sub.go is found by sub.go, and config.max_size by max_size.
var joiners = [...]string{"/:@", ".", "-_"}

const anyJoiner = "/:@.-_"

type scanner struct {
	*Analyzer
	text     string
	position int
	out      []token
}

func (a *Analyzer) tokens(text string) []token {
	s := scanner{Analyzer: a, text: normalize(text), out: make([]token, 0, len(text)/5+1)}
	for i := 0; i < len(s.text); {
		c, size := classAt(s.text, i)
		end := i + size
		if c.inWord() {
			end = s.identifierEnd(i)
			s.identifier(i, end, 0)
		} else if c == unspaced {
			s.position++
			s.out = append(s.out, token{term: s.text[i:end], position: s.position, main: true})
			if next, size := classAt(s.text, end); next == unspaced {
				s.out = append(s.out, token{term: s.text[i : end+size], position: s.position})
			}
		}
		i = end
	}
	return s.out
}

// identifierEnd returns the end of the joined words that start at i.
func (s *scanner) identifierEnd(i int) int {
	for {
		if c, size := classAt(s.text, i); c.inWord() {
			i += size
			continue
		}
		rest, joiner := s.text[i:], 0
		if strings.HasPrefix(rest, "::") || strings.HasPrefix(rest, "__") {
			joiner = 2
		} else if rest != "" && strings.IndexByte(anyJoiner, rest[0]) >= 0 {
			joiner = 1
		}
		if c, _ := classAt(rest, joiner); !c.inWord() {
			return i
		}
		i += joiner
	}
}

// identifier emits text[start:end] whole, if this level's joiners divide it, and then its pieces.
func (s *scanner) identifier(start, end, level int) {
	if level == len(joiners) || !strings.ContainsAny(s.text[start:end], anyJoiner) {
		s.word(start, end)
		return
	}
	from := start
	for i := start; i < end; i++ {
		if strings.IndexByte(joiners[level], s.text[i]) < 0 || s.text[i] == '.' && betweenDigits(s.text, i) {
			continue
		}
		if from == start {
			s.emit(closeUp(s.text[start:end]), token{position: s.position + 1})
		}
		if from < i {
			s.identifier(from, i, level+1)
		}
		from = i + 1
	}
	s.identifier(from, end, level+1)
}

// closeUp removes hyphens and underscores, so that max_size meets maxSize and QX-4471 meets QX4471.
func closeUp(identifier string) string {
	closed := make([]byte, 0, len(identifier))
	for i := range len(identifier) {
		if c := identifier[i]; c != '-' && c != '_' || betweenDigits(identifier, i) {
			closed = append(closed, c)
		}
	}
	return string(closed)
}

func betweenDigits(text string, i int) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	return i > 0 && i+1 < len(text) && isDigit(text[i-1]) && isDigit(text[i+1])
}

// word emits text[start:end] at the next position, with its parts.
func (s *scanner) word(start, end int) {
	before, word, after := s.text[:start], s.text[start:end], s.text[end:]
	s.position++
	t := token{position: s.position, main: true, stop: s.stop != nil && isContraction(before, word, after), name: isName(before, word)}
	if sign := languageSign(word, after); sign != "" {
		s.emit(word+sign, t)
		t.main = false
	}
	s.emit(word, t)

	from, previous := 0, other
	for i := 0; i < len(word); {
		c, size := classAt(word, i)
		if word[i] == '.' {
			c = digit
		}
		if i > 0 && startsPart(previous, c, word[i+size:]) {
			s.part(word[from:i])
			from = i
		}
		previous, i = c, i+size
	}
	if from > 0 {
		s.part(word[from:])
	}
}

// part emits a part of a word, unless it is too short to mean anything alone.
func (s *scanner) part(part string) {
	if len(part) > 1 {
		s.emit(part, token{position: s.position})
	}
}

// startsPart finds the seams in camelCase, HTTPServer and utf8, but none in URLs.
func startsPart(previous, c class, rest string) bool {
	if previous == upper && c == upper {
		next, size := classAt(rest, 0)
		afterNext, _ := classAt(rest, size)
		return next == lower && afterNext == lower
	}
	return (previous == digit) != (c == digit) || previous == lower && c == upper
}

// languageSign returns the end of a name such as C++ or F#.
func languageSign(word, after string) string {
	if strings.HasPrefix(after, "++") {
		return "++"
	}
	if len(word) == 1 && strings.HasPrefix(after, "#") {
		return "#"
	}
	return ""
}

// isContraction recognises the "s" of "lab's", the "ll" of "we'll" and both halves of "don't".
func isContraction(before, word, after string) bool {
	if stem, ok := strings.CutSuffix(before, "'"); ok && endsInLetter(stem) {
		switch strings.ToLower(word) {
		case "s", "t", "d", "m", "ll", "re", "ve":
			return true
		}
	}
	next, _ := classAt(after, len("'t"))
	return strings.HasSuffix(word, "n") && strings.HasPrefix(after, "'t") && !next.inWord()
}

func isName(before, word string) bool {
	first, size := classAt(word, 0)
	if first != upper || word == "I" {
		return false
	}
	second, _ := classAt(word, size)
	return second == upper || endsInLetter(strings.TrimSuffix(before, " "))
}

func endsInLetter(text string) bool {
	r, _ := utf8.DecodeLastRuneInString(text)
	return unicode.IsLetter(r)
}

// emit folds and stems a word. Stemmers need the accents that people often leave out, so a word
// whose stem depends on them is emitted both ways.
func (s *scanner) emit(word string, t token) {
	if len(word) > maxTermBytes {
		word = strings.ToValidUTF8(word[:maxTermBytes], "")
	}
	word = strings.ToLower(word)
	plain := unaccent(word)
	t.stop = t.stop || s.stop[plain]
	if t.term = unaccent(s.stem(word)); t.term == "" {
		return // an accent with no letter
	}
	s.out = append(s.out, t)
	if plain != word {
		if term := s.stem(plain); term != t.term && term != "" {
			t.term, t.main = term, false
			s.out = append(s.out, t)
		}
	}
}
