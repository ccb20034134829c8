package bus

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sheaf/sheaf/pkg/api"
)

func TestInspectShowsEachEventOnceAndInOrder(t *testing.T) {
	t.Parallel()
	b, ids := open(t, Config{}), numbers(5000) // more than a page
	for _, id := range ids {
		require.NoError(t, b.Announce(t.Context(), api.Event{Kind: api.Indexed, Collection: "c", ID: id}, api.Event{Kind: api.Indexed, Collection: "other", ID: id}))
	}
	eventually(t, "stored", func() bool {
		stream, err := b.stream(t.Context(), events)
		return err == nil && int(stream.CachedInfo().State.Msgs) == 2*len(ids)
	})
	inspect := func() (seen []string) {
		require.NoError(t, b.Inspect(t.Context(), Events, "c", func(c Copy) error {
			var e api.Event
			require.NoError(t, json.Unmarshal(c.Body, &e))
			if seen = append(seen, e.ID); e.ID == ids[1] {
				return c.Remove()
			}
			return nil
		}))
		return seen
	}
	require.Equal(t, ids, inspect())
	require.Equal(t, append(ids[:1:1], ids[2:]...), inspect())
}
