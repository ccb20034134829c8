package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

func TestALineOfABatchHasItsOwnFilterAndOptions(t *testing.T) {
	t.Parallel()
	s, _ := depot(t)
	s.open(0, "planner", "fusion")
	s.ingest(
		`{"id":"a","text":"The kiln is hot.","team":"red","year":2023}`,
		`{"id":"b","text":"The kiln is cold.","team":"red","year":2024}`,
		`{"id":"c","text":"The kiln is new.","team":"blue","year":2024}`)
	file := s.write("questions.jsonl", `{"id":"filtered","text":"kiln","filter":{"year":2024}}
{"id":"one","text":"kiln","k":1}
{"id":"plain","text":"kiln","answers":{"text":["hot"]},"filtered":false,"mode":"train"}`)
	flags := []string{"--preset", "keyword", "--filter", `{"team":"red"}`}
	id := strings.TrimSpace(s.ok(append([]string{"batch", "submit", "--search", file}, flags...)...).stdout.String())

	for _, command := range [][]string{append([]string{"search", "--batch", file}, flags...), {"batch", "collect", id}} {
		found := map[string]string{}
		for _, answer := range lines[api.Answer](s.ok(command...)) {
			for _, r := range answer.Results {
				found[answer.ID] += r.DocumentID
			}
		}
		assert.Equal(t, map[string]string{"filtered": "b", "one": "a", "plain": "ab"}, found, command)
	}

	misspelt := s.write("misspelt.jsonl", `{"id":"q","text":"kiln","filtre":{"year":2024}}`)
	p := s.start("search", "--batch", misspelt)
	require.Equal(t, 1, p.exitCode())
	answer := lines[api.Answer](p)[0]
	assert.Equal(t, "q", answer.ID)
	assert.ErrorContains(t, answer.Err(), `unknown field "filtre"`)
	assert.Contains(t, s.fails("batch", "submit", misspelt), "line 1")
}
