package store

import (
	"context"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/bus"
)

func TestADeadLetterMayQuoteAnyBytes(t *testing.T) {
	f := newFixture(t)
	const bad, mended = "a\x00b\xff", "a\uFFFDb\uFFFD"
	require.NoError(t, f.Bury(t.Context(), bus.DeadLetter{
		Key: "k", Queue: bus.VerbIngest, Subject: bad, Collection: bad, Item: bad, Cause: bad, Header: nats.Header{bad: {bad}}, Body: []byte(bad),
	}))
	page, err := f.DeadLetters(t.Context(), api.NoCollection, api.DeadLetterQuery{})
	require.NoError(t, err)
	require.Len(t, page.DeadLetters, 1)
	_, err = f.DeadLetter(t.Context(), api.NoCollection, api.DeadLetterID{ID: page.DeadLetters[0].ID})
	require.NoError(t, err)
	found, err := f.Exhume(t.Context(), api.NoCollection, page.DeadLetters[0].ID, func(_ context.Context, l bus.DeadLetter) error {
		// Dropping the bad bytes could spell another collection's name.
		assert.Equal(t, []string{mended, mended, mended, mended, bad}, []string{l.Subject, l.Collection, l.Item, l.Cause, string(l.Body)})
		assert.Equal(t, nats.Header{"a\x00b\uFFFD": {"a\x00b\uFFFD"}}, l.Header)
		return nil
	})
	require.NoError(t, err)
	assert.True(t, found)
}
