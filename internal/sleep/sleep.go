// Package sleep waits in a way that can be cancelled.
package sleep

import (
	"context"
	"time"
)

// For waits for a span, and reports whether all of it passed before ctx ended.
func For(ctx context.Context, span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-ctx.Done():
		return false
	}
}
