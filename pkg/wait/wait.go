// Package wait pauses for as long as a context lasts.
package wait

import (
	"context"
	"time"
)

// For pauses, and reports false if ctx ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
