package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/pkg/api"
	"github.com/sheaf/sheaf/pkg/testenv"
)

func (f fixture) texts() []string {
	return column[string](f, `SELECT text FROM sheaf.chunks WHERE collection_id = $1 ORDER BY document_id, ordinal`, f.collection.ID)
}

func (f fixture) listed() []api.Document {
	page, err := f.Documents(f.t.Context(), f.collection, api.DocumentQuery{})
	require.NoError(f.t, err)
	return page.Documents
}

func (f fixture) lease(limit int) Lease {
	space, err := f.BindSpace(f.t.Context(), f.collection.Space, "print", 2)
	require.NoError(f.t, err)
	lease, err := f.LeaseVectors(f.t.Context(), space, limit, time.Hour)
	require.NoError(f.t, err)
	return lease
}

func (f fixture) pay(lease Lease) {
	for i := range lease.Chunks {
		lease.Chunks[i].Vector = []float32{1, 0}
	}
	require.NoError(f.t, f.StoreVectors(f.t.Context(), lease))
}

func TestManyWorkersMigrateAtOnce(t *testing.T) {
	url := testenv.Postgres(t)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			s, err := Open(t.Context(), Config{URL: url})
			if err != nil {
				return err
			}
			defer s.Close()
			_, err = s.EnsureCollection(t.Context(), "shared", Settings{})
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestTheNewestChangeWinsInAnyOrder(t *testing.T) {
	base := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		f := base.in(fmt.Sprint("round", round))
		byVersion, changes := round%2 == 0, 6
		deletes := random.Perm(changes)
		writes := make([]Write, changes)
		for _, i := range random.Perm(changes) {
			if writes[i] = f.write("d"); byVersion {
				writes[i].Version = new(int64(i))
			} else {
				writes[i].Time = time.Unix(int64(i), 0)
			}
		}
		var group errgroup.Group
		for _, i := range random.Perm(changes) {
			group.Go(func() (err error) {
				if deletes[i] < 2 {
					_, err = f.Delete(t.Context(), writes[i])
				} else {
					_, err = f.Put(t.Context(), writes[i], revision("", "Shared.", fmt.Sprint("Edit ", i)))
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		if deletes[changes-1] < 2 {
			assert.Empty(t, f.texts())
		} else {
			assert.Equal(t, []string{"Shared.", "Edit 5"}, f.texts())
		}
	}
}

func TestUnchangedContentAdvancesTheOrder(t *testing.T) {
	f := newFixture(t)
	f.put("d", revision("", "One."))
	late, again := f.write("d"), f.write("d")
	unchanged, _, err := f.Touch(t.Context(), again, revision("", "One.").Hash)
	require.NoError(t, err)
	require.True(t, unchanged)
	applied, err := f.Put(t.Context(), late, revision("", "Two."))
	require.NoError(t, err)
	assert.False(t, applied)
	assert.Equal(t, []string{"One."}, f.texts())
}

func TestAFailureLeavesTheLiveRevision(t *testing.T) {
	f := newFixture(t)
	f.put("d", revision("", "One."))
	slow := f.write("d")
	_, err := f.Fail(t.Context(), f.write("d"), "", nil, "torn\x00")
	require.NoError(t, err)
	assert.Equal(t, []string{"One."}, f.texts())

	_, err = f.Put(t.Context(), slow, revision("", "Two."))
	require.NoError(t, err)
	assert.Equal(t, []string{"Two."}, f.texts(), "an older good write still counts")
	assert.Equal(t, "torn\uFFFD", f.listed()[0].Error, "but does not hide the newer failure")

	f.put("d", revision("", "Three."))
	assert.Equal(t, api.Searchable, f.listed()[0].State)
}

func TestOnlyNewContentIsOwedAVector(t *testing.T) {
	f := newFixture(t)
	f.put("d", revision("", "One.", "Two."))
	f.pay(f.lease(10))
	f.put("d", revision("", "New.", "One.", "Two."))
	other := f.in("other")
	other.put("copy", revision("", "Two."))

	edited := f.lease(10).Chunks
	require.Len(t, edited, 1)
	assert.Equal(t, "New.", edited[0].Text)
	assert.Nil(t, edited[0].Vector)
	assert.Equal(t, []float32{1, 0}, other.lease(10).Chunks[0].Vector)
}

func TestLeases(t *testing.T) {
	f := newFixture(t)
	f.put("d", revision("", "One.", "Two.", "Three."))
	first := f.lease(2)
	require.Len(t, first.Chunks, 2)
	require.Len(t, f.lease(2).Chunks, 1, "leased chunks are not offered")

	require.NoError(t, f.ExtendLease(t.Context(), first, 0, true))
	require.Len(t, f.lease(2).Chunks, 2, "refunded chunks are no suspects")
	require.NoError(t, f.ExtendLease(t.Context(), first, 0, false))
	suspect := f.lease(2).Chunks
	require.Len(t, suspect, 1)
	assert.Equal(t, 2, suspect[0].Attempts)

	f.delete("d")
	f.pay(first)
	assert.Empty(t, column[int64](f, `SELECT chunk_id FROM sheaf.vectors`), "a late vector leaves no orphan")
}

func TestASpaceRefusesAnotherModel(t *testing.T) {
	f := newFixture(t)
	f.lease(1)
	_, err := f.BindSpace(t.Context(), f.collection.Space, "another", 2)
	assert.ErrorContains(t, err, "(print), but that name now loads another model (another)")
}

func TestIndexedIsOwedUntilItIsAnnounced(t *testing.T) {
	f := newFixture(t)
	f.put("d", revision("", "One."))
	var announced []api.Event
	settle := func(failure error) error {
		ids := column[int64](f, `SELECT id FROM sheaf.documents`)
		return f.Settle(t.Context(), ids, func(_ context.Context, events ...api.Event) error {
			if failure == nil {
				announced = append(announced, events...)
			}
			return failure
		})
	}
	f.pay(f.lease(1))
	require.NoError(t, settle(nil))
	require.Empty(t, announced, "it is not grouped yet")

	_, _, err := f.Regroup(t.Context(), f.collection)
	require.NoError(t, err)
	require.Error(t, settle(errors.New("the bus is down")))
	unsettled, err := f.Unsettled(t.Context(), 10)
	require.NoError(t, err)
	require.Len(t, unsettled, 1)

	require.NoError(t, errors.Join(settle(nil), settle(nil)))
	require.Len(t, announced, 1)
	assert.Equal(t, "d", announced[0].ID)
	assert.Equal(t, api.Indexed, f.listed()[0].State)
}

func TestDocumentsComeInPages(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"c", "a", "gone", "b"} {
		f.put(id, revision("", "Text."))
	}
	f.delete("gone")
	first, err := f.Documents(t.Context(), f.collection, api.DocumentQuery{Limit: 2})
	require.NoError(t, err)
	require.Equal(t, "b", first.Next)
	last, err := f.Documents(t.Context(), f.collection, api.DocumentQuery{Limit: 2, After: first.Next})
	require.NoError(t, err)
	require.Len(t, last.Documents, 1)
	assert.Equal(t, "c", last.Documents[0].ID)
	assert.Empty(t, last.Next)
}
