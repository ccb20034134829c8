package rank

import (
	"slices"

	"github.com/sheaf/sheaf/pkg/sentence"
)

// Text is a chunk of a link's source. End is where it ends in its document.
type Text struct {
	Text string
	End  int
}

// Place is the sentence or table row in which a link stands.
type Place struct {
	Text  string
	Share float64 // of the question that it holds, apart from the source's title
	Own   float64 // the same, with each term divided among the places that hold it
	Cued  bool    // a word of the question comes just before the link

	start int // in the document
	words []string
}

// Places finds where a source's links stand.
type Places struct {
	question *Question
	title    []string
	places   []Place
}

// Places reads the chunks of a source.
func (q *Question) Places(title string, chunks []Text) Places {
	p := Places{question: q, title: q.titleTerms(title)}
	for _, c := range chunks {
		for _, span := range sentence.Split(c.Text) {
			text := c.Text[span.Start:span.End]
			words := p.apartFromTitle(q.analyzer.Words(text))
			// Counted from the end, since a table's header may have been put before the chunk's own text.
			start := c.End - len(c.Text) + span.Start
			p.places = append(p.places, Place{Text: text, Share: q.Share(words), start: start, words: words})
		}
	}
	for _, term := range q.terms {
		var holders []*Place
		for i, place := range p.places {
			if slices.Contains(place.words, term) {
				holders = append(holders, &p.places[i])
			}
		}
		for _, place := range holders {
			place.Own += q.shares[term] / float64(len(holders))
		}
	}
	return p
}

func (p Places) apartFromTitle(words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(p.title, word) })
}

// Lacking returns those of some terms that are neither in a place nor in the source's title.
func (p Places) Lacking(place Place, terms []string) []string {
	return slices.DeleteFunc(p.apartFromTitle(slices.Clone(terms)), func(term string) bool { return slices.Contains(place.words, term) })
}

// At returns, of the places at some offsets, the one that says most about the question.
func (p Places) At(offsets []int) (best Place, found bool) {
	const before = 40 // bytes in which a cue counts
	for _, place := range p.places {
		for _, offset := range offsets {
			at := offset - place.start
			if at < 0 || at >= len(place.Text) {
				continue
			}
			lead := p.apartFromTitle(p.question.analyzer.Words(place.Text[max(0, at-before):at]))
			place.Cued = p.question.cues(lead[max(0, len(lead)-2):])
			if !found || place.Share > best.Share || place.Share == best.Share && place.Cued {
				best, found = place, true
			}
		}
	}
	return best, found
}

// Naming is for a link with no offset. It returns the place that has most of the target's title,
// and of equals the one that says most about the question.
func (p Places) Naming(title string) (best Place, found bool) {
	name, most := p.apartFromTitle(slices.Clone(p.question.name(title))), 0
	for _, place := range p.places {
		shared := 0
		for _, word := range name {
			if slices.Contains(place.words, word) {
				shared++
			}
		}
		if shared > most || shared == most && found && place.Share > best.Share {
			best, found, most = place, true, shared
		}
	}
	return best, found
}
