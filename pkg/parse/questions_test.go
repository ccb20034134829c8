package parse

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

func TestALinesFieldsAreLaidOverTheCommonOnes(t *testing.T) {
	common := api.Question{Mode: api.Search, Preset: "fast", Filter: json.RawMessage(`{"team":"red"}`)}
	common.K, common.MinScore = 3, new(0.5)
	file := `{"id": "own", "question": "Why?", "preset": "keyword", "k": 1, "min_score": 0.1, "filter": {"year":2024}, "history": [{"role": "user", "content": "Kilns"}]},
{"_id": 2, "text": "When?", "filter": null, "metadata": {"history": ["a note"], "k": 9}}`
	var got []string
	for q, err := range Questions(strings.NewReader(file), common) {
		require.NoError(t, err)
		encoded, err := json.Marshal(q)
		require.NoError(t, err)
		got = append(got, string(encoded))
	}
	require.Len(t, got, 2)
	assert.JSONEq(t, `{"id": "own", "question": "Why?", "mode": "search", "preset": "keyword", "k": 1, "min_score": 0.1,
		"filter": {"$and": [{"team": "red"}, {"year": 2024}]}, "history": [{"role": "user", "content": "Kilns"}]}`, got[0])
	assert.JSONEq(t, `{"id": "2", "question": "When?", "mode": "search", "preset": "fast", "k": 3, "min_score": 0.5, "filter": {"team": "red"}}`, got[1])
}

func TestABadQuestionNamesItsLineAndTheRestGoOn(t *testing.T) {
	for line, want := range map[string]string{
		`{"id": "a", "text": "Why?", "filtre": {}}`:                `unknown field "filtre"`,
		`{"id": "a", "text": "Why?", "filter": {"y": {"$in": 1}}}`: "the filter",
		`{"id": "a", "text": "Why?", "k": 5000}`:                   "k is 5000",
		`{"id": "a", "text": " "}`:                                 "empty",
		`{"text": "Why?"}`:                                         `no "id"`,
		`{"id": "a", "text": "Why?"} {}`:                           "not valid JSON",
		`["Why?"]`:                                                 "expected a JSON object",
		"{\"id\": \"a\", \"text\": \"Caf\xe9?\"}":                  "UTF-8",
	} {
		var errs []error
		for _, err := range Questions(strings.NewReader("\r\n"+line+"\r\n"+`{"id": "b", "text": "When?"}`), api.Question{}) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 2, line)
		assert.ErrorContains(t, errs[0], "line 2: ", line)
		assert.ErrorContains(t, errs[0], want, line)
		assert.NoError(t, errs[1], line)
	}
}

func FuzzQuestions(f *testing.F) {
	f.Add([]byte(`{"id": 1, "text": "Why?", "filter": {"year": 2024}, "k": 2}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		for q, err := range Questions(bytes.NewReader(file), api.Question{Filter: json.RawMessage(`{"team":"red"}`)}) {
			if err == nil {
				require.True(t, json.Valid(q.Filter))
				require.Contains(t, string(q.Filter), `{"team":"red"}`)
			}
		}
	})
}
