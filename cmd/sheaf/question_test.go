package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

func TestAFilterAmongTheOptionsHoldsBesideTheFlags(t *testing.T) {
	q, _, err := questionFlags{Filter: `{"team":"red"}`, Options: `{"filter":{"year":2024}}`}.template(api.Search)
	require.NoError(t, err)
	assert.JSONEq(t, `{"$and":[{"year":2024},{"team":"red"}]}`, string(q.Filter))
}
