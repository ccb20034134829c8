package store

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

func (f fixture) putWith(id, metadata string, labels ...string) {
	r := revision("Kilns", "The kiln cools overnight.")
	require.NoError(f.t, json.Unmarshal([]byte(metadata), (*api.Metadata)(&r.Metadata)))
	r.Labels = labels
	f.put(id, r)
}

// seen returns the documents in a scope, having checked that every retrieval read agrees on them.
func (f fixture) seen(scope Scope) []string {
	passages, err := f.Passages(f.t.Context(), scope, column[int64](f, `SELECT id FROM sheaf.chunks ORDER BY id`))
	require.NoError(f.t, err)
	ids := []string{}
	for _, p := range passages {
		ids = append(ids, p.ExternalID)
	}
	assert.ElementsMatch(f.t, ids, f.documentsOf(f.keyword(scope, "kiln", 50).Hits))
	assert.ElementsMatch(f.t, ids, f.documentsOf(f.dense(scope, axis(1), 50)))
	return ids
}

func TestFilters(t *testing.T) {
	f := newFixture(t)
	f.putWith("a", `{"lot": "0042", "team": "red", "tags": ["x", "y"], "by": {"name": "Ann"}, "day": "2024-03-01", "n": 9007199254740993}`)
	f.putWith("b", `{"lot": 42, "team": "blue", "tags": "x", "by.name": "Ann", "day": "2023-12-31", "n": 9007199254740992, "ok": true}`)
	f.putWith("c", `{"lot": "unset", "team": null, "by": [{"name": "Bo"}], "it's \"odd\" sheaf.$1": "a\\b\"') --<🦉>\n"}`)
	f.putWith("7", `{"lot": -1.5, "ok": false}`)
	f = f.embed(func(string) []float32 { return axis(1) })
	for json, want := range map[string][]string{
		`{}`:                                            {"a", "b", "c", "7"},
		`{"lot": "0042"}`:                               {"a"},
		`{"lot": {"$gt": 10}}`:                          {"b"},
		`{"lot": 4.2e1}`:                                {"b"},
		`{"lot": {"$gte": -1.5, "$lt": 42}}`:            {"7"},
		`{"lot": {"$lte": 1E+1000}}`:                    {"b", "7"},
		`{"lot": {"$in": [42, "unset"]}}`:               {"b", "c"},
		`{"lot": {"$nin": [42, "unset"]}}`:              {"a", "7"},
		`{"lot": {"$in": []}}`:                          {},
		`{"n": 9007199254740993}`:                       {"a"},
		`{"day": {"$gte": "2024-01-01"}}`:               {"a"},
		`{"ok": false}`:                                 {"7"},
		`{"team": {"$ne": "red"}}`:                      {"b", "c", "7"},
		`{"team": null}`:                                {"c", "7"},
		`{"team": {"$exists": false}}`:                  {"7"},
		`{"tags": "x"}`:                                 {"a", "b"},
		`{"tags": {"$ne": "y"}}`:                        {"b", "c", "7"},
		`{"tags": "x", "tags": "y"}`:                    {"a"},
		`{"by.name": "Ann"}`:                            {"a", "b"},
		`{"by.name": "Bo"}`:                             {"c"},
		`{"$id": 7}`:                                    {"7"},
		`{"$id": {"$in": ["a", "c", "z"]}}`:             {"a", "c"},
		`{"$id": {"$in": []}}`:                          {},
		`{"$id": {"$gt": "a", "$ne": "c"}}`:             {"b"},
		`{"$or": [{"lot": 42}, {"$id": "c"}]}`:          {"b", "c"},
		`{"$and": [{}, {"$not": {"tags": "x"}}]}`:       {"c", "7"},
		`{"it's \"odd\" sheaf.$1": "a\\b\"') --<🦉>\n"}`: {"c"},
	} {
		assert.Equal(t, want, f.seen(f.filtered(json)), json)
	}
}

func TestOnlyEqualityUsesTheIndexOfMetadata(t *testing.T) {
	f := newFixture(t)
	for json, indexed := range map[string]bool{`{"team": "red"}`: true, `{"by.name": {"$in": ["Ann", 7]}}`: true, `{"year": {"$gt": 1}}`: false} {
		var p parameters
		condition := p.condition(f.filtered(json).Filter)
		plan, err := read(t.Context(), f.Store, pgx.RowTo[string], `EXPLAIN SELECT FROM sheaf.documents d WHERE `+condition, p...)
		require.NoError(t, err)
		assert.Equal(t, indexed, strings.Contains(strings.Join(plan, ""), "documents_metadata_idx"), json)
	}
}

func TestPrefixesSelectByIDOrSource(t *testing.T) {
	f := newFixture(t)
	for id, source := range map[string]string{"/a%/1": "", "/ab/2": "", "row": "/a%/rows.csv #labelled", "other": "/b/a%/"} {
		r := revision("Kilns", "The kiln cools overnight.")
		r.Source = source
		f.put(id, r)
	}
	page, err := f.DocumentsIn(t.Context(), f.filtered(`{}`), api.DocumentQuery{Prefixes: []string{"/a%/", "none"}})
	require.NoError(t, err)
	require.Len(t, page.Documents, 2)
	assert.Equal(t, []string{"/a%/1", "row"}, []string{page.Documents[0].ID, page.Documents[1].ID})
}

func TestLabelsAndCollectionsBindEveryRead(t *testing.T) {
	f := newFixture(t)
	f.in("other").putWith("foreign", `{}`)
	f.putWith("open", `{}`)
	f.putWith("hr", `{}`, "hr")
	f.putWith("both", `{}`, "hr", "legal")
	f = f.embed(func(string) []float32 { return axis(1) })

	assert.Equal(t, []string{"open"}, f.seen(Scope{Collection: f.collection}))
	assert.Equal(t, []string{"open", "both"}, f.seen(Scope{Collection: f.collection, Labels: []string{"legal", "ops"}}))
	assert.Equal(t, []string{"open", "hr", "both"}, f.seen(Scope{Collection: f.collection, AllLabels: true}))
	assert.Equal(t, []string{"open"}, f.seen(f.filtered(`{"$or": [{"$id": "hr"}, {"$id": "foreign"}, {"$id": "open"}]}`)))
}

func TestPassagesKeepTheirOrderAndTheirDigits(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"a", "b", "c"} {
		f.putWith(id, `{"n": 9007199254740993}`)
	}
	ids := column[int64](f, `SELECT id FROM sheaf.chunks ORDER BY id`)
	slices.Reverse(ids)
	f.delete("b")
	passages, err := f.Passages(t.Context(), f.filtered(""), ids)
	require.NoError(t, err)
	require.Len(t, passages, 2)
	assert.Equal(t, "a", passages[1].ExternalID)

	encoded, err := json.Marshal(passages[0])
	require.NoError(t, err)
	var got Passage
	require.NoError(t, json.Unmarshal(encoded, &got))
	assert.Equal(t, Passage{
		ChunkID: ids[0], DocumentID: got.DocumentID, UnitID: got.DocumentID, ExternalID: "c", Title: "Kilns",
		Metadata: map[string]any{"n": json.Number("9007199254740993")},
		End:      25, Tokens: 4, Context: "Kilns", Text: "The kiln cools overnight.",
	}, got)
}
