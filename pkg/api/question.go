package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Mode says how far a question travels.
type Mode string

// The modes of a question.
const (
	Ask    Mode = "ask"    // the default: an answer, with the passages that were packed for it
	Search Mode = "search" // the ranking alone
)

// Question is the body of sheaf.query.<collection> and sheaf.ask.<collection>.
type Question struct {
	ID      string          `json:"id,omitempty"`
	Text    string          `json:"question"`
	Mode    Mode            `json:"mode,omitempty"`
	Preset  string          `json:"preset,omitempty"`
	Filter  json.RawMessage `json:"filter,omitempty"`
	History []Turn          `json:"history,omitempty"`
	// TimeoutMS is how long an interactive question may take. Work past it is dropped.
	TimeoutMS int `json:"timeout_ms,omitempty"`
	// StreamTo is a subject that receives the answer's text piece by piece, before the reply.
	StreamTo string `json:"stream_to,omitempty"`
	Options
}

// Timeout is how long the question may take in the interactive lane. An answer gets longer, as an LLM may write it.
func (q Question) Timeout() time.Duration {
	switch {
	case q.TimeoutMS > 0:
		return time.Duration(q.TimeoutMS) * time.Millisecond
	case q.Mode == Search:
		return time.Minute
	default:
		return 5 * time.Minute
	}
}

// Turn is one earlier message of a chat.
type Turn struct {
	Role    string `json:"role"` // user or assistant
	Content string `json:"content"`
}

// UnmarshalJSON also takes _id for id and text for question. It refuses unknown fields,
// since a misspelt "filter" would otherwise widen the search unnoticed.
func (q *Question) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return q.decode(decoder)
}

// UnmarshalLine reads a line of a file of questions. Such files hold answers and notes of every name,
// so of the unknown fields it refuses only those that look like "filter".
func (q *Question) UnmarshalLine(line []byte) error {
	var fields map[string]json.RawMessage
	if err := cmp.Or(q.decode(json.NewDecoder(bytes.NewReader(line))), explain(json.Unmarshal(line, &fields))); err != nil {
		return err
	}
	for name, value := range fields {
		if name := strings.ToLower(name); name != "filter" && strings.HasPrefix(name, "filt") && value[0] == '{' {
			return fmt.Errorf(`unknown field %q; a filter goes under "filter"`, name)
		}
	}
	return nil
}

func (q *Question) decode(decoder *json.Decoder) error {
	type plain Question
	wire := struct {
		*plain
		ID       looseID         `json:"id"`
		AltID    looseID         `json:"_id"`
		AltText  string          `json:"text"`
		Metadata json.RawMessage `json:"metadata"` // the caller's own notes, as in BEIR's query files
	}{plain: (*plain)(q)}
	err := decoder.Decode(&wire)
	q.ID, q.Text = either(wire.ID, wire.AltID), cmp.Or(q.Text, wire.AltText)
	return explain(err)
}

// Validate reports why a question cannot be asked. The filter is checked where it is compiled.
func (q Question) Validate() error {
	if q.ID != "" {
		if err := ValidateName("the question's id", q.ID); err != nil {
			return err
		}
	}
	history := 0
	for _, turn := range q.History {
		if turn.Role != "user" && turn.Role != "assistant" {
			return fmt.Errorf("a role in the history is %q; use user or assistant", turn.Role)
		}
		history += len(turn.Content)
	}
	switch {
	case strings.TrimSpace(q.Text) == "":
		return errors.New("the question is empty")
	case len(q.Text) > MaxQuestionBytes:
		return fmt.Errorf("the question has %d bytes; the limit is %d", len(q.Text), MaxQuestionBytes)
	case history > MaxHistoryBytes:
		return fmt.Errorf("the history has %d bytes; the limit is %d", history, MaxHistoryBytes)
	case q.Mode != "" && q.Mode != Ask && q.Mode != Search:
		return fmt.Errorf("unknown mode %q; use ask or search", q.Mode)
	case q.TimeoutMS < 0 || q.TimeoutMS > MaxTimeoutMS:
		return fmt.Errorf("timeout_ms is %d; it must be from 0 to %d", q.TimeoutMS, MaxTimeoutMS)
	}
	_, err := q.Resolve()
	return err
}
