package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/filter"
)

// Scope is the set of documents that a question may see. It binds every retrieval read.
type Scope struct {
	Collection Collection
	Filter     *filter.Filter // nil admits all
	Labels     []string       // a document with labels is seen only by a caller that has one of them
	AllLabels  bool           // the caller sees every document, whatever its labels
}

// predicate returns the scope as a condition on the row d of documents. It takes the statement's
// other arguments and returns them with its own, so that no value becomes part of the SQL.
func (scope Scope) predicate(args ...any) (string, []any) {
	p := parameters(args)
	sql := "d.collection_id = " + p.add(scope.Collection.ID)
	if !scope.AllLabels && !slices.Contains(scope.Labels, api.EveryLabel) {
		sql += " AND (d.labels = '{}' OR d.labels && " + p.add(scope.Labels) + "::text[])"
	}
	if scope.Filter != nil {
		sql += " AND " + p.condition(scope.Filter)
	}
	return "(" + sql + ")", p
}

type parameters []any

// add returns the placeholder of a new parameter.
func (p *parameters) add(value any) string {
	*p = append(*p, value)
	return fmt.Sprintf("$%d", len(*p))
}

var comparisons = map[filter.Op]string{filter.In: "==", filter.Gt: ">", filter.Gte: ">=", filter.Lt: "<", filter.Lte: "<="}

func (p *parameters) condition(f *filter.Filter) string {
	switch f.Op {
	case filter.Not:
		return "(NOT " + p.condition(f.Children[0]) + ")"
	case filter.And, filter.Or:
		if len(f.Children) == 0 {
			return "true"
		}
		parts := make([]string, len(f.Children))
		for i, child := range f.Children {
			parts[i] = p.condition(child)
		}
		if f.Op == filter.Or {
			return "(" + strings.Join(parts, " OR ") + ")"
		}
		return "(" + strings.Join(parts, " AND ") + ")"
	}
	if f.Key != filter.ID {
		return p.onMetadata(f)
	}
	switch f.Op {
	case filter.Exists:
		return "true"
	case filter.In:
		return "d.external_id = ANY(" + p.add(append([]any{}, f.Values...)) + "::text[])"
	}
	return "d.external_id " + comparisons[f.Op] + " " + p.add(f.Values[0])
}

// onMetadata uses SQL/JSON paths, which compare only values of one type and look into arrays.
func (p *parameters) onMetadata(f *filter.Filter) string {
	// A key with dots may be nested, or may be spelt with them.
	keys := []string{"$." + pathLiteral(f.Key)}
	if strings.Contains(f.Key, ".") {
		keys = append(keys, "$."+strings.ReplaceAll(pathLiteral(f.Key), ".", `"."`))
	}
	anyOf := func(paths []string) string {
		test := "d.metadata @? ANY(" + p.add(paths) + "::jsonpath[])"
		if f.Op != filter.In { // the index knows only equality, and a generic plan might read all of it
			return "(" + test + ") IS TRUE"
		}
		return test
	}
	if f.Op == filter.Exists {
		return anyOf(keys)
	}
	paths := []string{}
	for _, key := range keys {
		for _, value := range f.Values {
			paths = append(paths, key+" ? (@ "+comparisons[f.Op]+" "+pathLiteral(value)+")")
		}
	}
	if slices.Contains(f.Values, nil) {
		return "(" + anyOf(paths) + " OR NOT " + anyOf(keys) + ")"
	}
	return anyOf(paths)
}

// pathLiteral writes a filter's scalar for a path, whose literals are JSON's.
func pathLiteral(value any) string {
	literal, _ := json.Marshal(value) // cannot fail: the value was parsed from JSON
	return string(literal)
}
