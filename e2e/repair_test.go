package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADamagedKeywordIndexIsRepaired(t *testing.T) {
	t.Parallel()
	s, _ := depot(t)
	s.open(3, "planner", "fusion")
	eventually(t, func() bool { return len(s.column(`SELECT 'change' FROM sheaf.posting_changes`)) == 0 })
	search := []string{"search", "--preset", "keyword", crate(1)}
	before := s.query(search...).Results
	assert.NotEmpty(t, before)

	s.column(`UPDATE sheaf.postings SET block = '\xff' RETURNING term`)
	assert.Contains(t, s.fails(search...), "damaged")
	assert.Contains(t, s.fails("search", "--preset", "fast", "--options", `{"keyword": false}`, crate(1)), "damaged", "the hop reads them too")
	s.ok("collections", "repair", "default")
	assert.Equal(t, before, s.query(search...).Results)
	assert.Contains(t, s.fails("collections", "repair", "absent"), "absent")
}
