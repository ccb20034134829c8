package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/filter"
)

// Questions reads JSONL of questions, unpacking gzip. A line's fields replace those of common, except that the mode
// stays and a document must pass both their filters. A bad line yields an error that names it, with the id and text
// that could be read, and the rest go on. Every other question is valid, but that its id may be any text.
func Questions(r io.Reader, common api.Question) iter.Seq2[api.Question, error] {
	return func(yield func(api.Question, error) bool) {
		// Decoding this afresh for each line keeps the lines from sharing pointers.
		base, err := json.Marshal(common)
		if err == nil {
			r, err = unpack(r)
		}
		if err != nil {
			yield(api.Question{}, err)
			return
		}
		text, _ := openJSON(r)
		lines := newLineReader(text)
		for lines.next() {
			line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(bom)))
			if len(line) == 0 {
				continue
			}
			q, err := question(base, bytes.TrimRight(line, ", \t"))
			if err != nil {
				err = fmt.Errorf("line %d: %w", lines.number, err)
			}
			if !yield(q, err) {
				return
			}
		}
		if err := lines.failure(); err != nil {
			yield(api.Question{}, err)
		}
	}
}

func question(base, line []byte) (q api.Question, err error) {
	if !utf8.Valid(line) {
		return q, errNotUTF8
	}
	if err := json.Unmarshal(base, &q); err != nil {
		return q, err
	}
	outer, mode := q.Filter, q.Mode
	q.Filter = nil
	if err := q.UnmarshalLine(line); err != nil {
		return q, explainJSON(err)
	}
	if q.Mode = mode; q.ID == "" {
		return q, errors.New(`the question has no "id"`)
	}
	if q.Filter, err = filter.Both(outer, q.Filter); err != nil {
		return q, err
	}
	unnamed := q
	unnamed.ID = ""
	return q, unnamed.Validate()
}
