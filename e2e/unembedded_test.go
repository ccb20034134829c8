package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADocumentIsNotBuriedWhileItsVectorIsOwed(t *testing.T) {
	s := external(t)
	s.start("worker", "ingest", "grouper", "planner", "fusion", "maintainer").awaitReady()
	embedder := s.start("worker", "embedder").awaitReady()
	var others []string
	for i := range 8 {
		others = append(others, fmt.Sprintf(`{"id": "other%d", "text": "The kiln in hall %[1]d is cleaned each week."}`, i))
	}
	s.ingest(others...)
	embedder.kill()

	s.ok("ingest", s.write("late.jsonl", `{"id": "late", "text": "The kiln is opened on Thursday."}`))
	const question = "When is the kiln opened?"
	eventually(t, func() bool { return s.found("--preset", "keyword", question)[0] == "late" })
	assert.NotContains(t, s.found("--preset", "dense", question), "late")
	assert.Equal(t, "late", s.found("--preset", "fast", "--options", `{"links": false}`, question)[0])
	assert.Equal(t, "late", s.found("--preset", "fast", question)[0])
}
