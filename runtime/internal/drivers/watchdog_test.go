//go:build unix

package drivers

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

func TestRunningToolIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatchdog(t.Context(), backend.Request{Idle: time.Minute})
		defer w.stop()
		w.observe(activity{working: true, started: []string{"build", "test"}})
		w.observe(activity{working: true, ended: []string{"build"}})
		time.Sleep(time.Hour)
		w.observe(activity{working: true, ended: []string{"test"}})
		time.Sleep(59 * time.Second)
		require.NoError(t, w.ctx.Err())
		time.Sleep(2 * time.Second)
		requireFault(t, w.finalize(backend.Reply{}, ""), backend.Timeout, "idle_timeout")
	})
}

// A suspension makes the timer fire late.
func TestSuspensionIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatchdog(t.Context(), backend.Request{Idle: time.Minute})
		defer w.stop()
		w.timer.Reset(time.Hour)
		time.Sleep(time.Hour + 58*time.Second)
		require.NoError(t, w.ctx.Err())
		time.Sleep(2 * time.Second)
		requireFault(t, w.finalize(backend.Reply{}, ""), backend.Timeout, "idle_timeout")
	})
}
