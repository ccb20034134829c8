package ingest

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASmallDocumentDoesNotWaitForLargeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParsers()
		await := func(size int) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := p.await(ctx, size)
			return err
		}
		large := 0
		for await(smallDocument+1) == nil {
			large++
		}
		require.Positive(t, large)
		assert.NoError(t, await(smallDocument))
	})
}
