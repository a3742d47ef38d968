//go:build unix

package cuefront

import (
	"syscall"
	"time"
)

// processorTime is how long the process has computed, on all its threads.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
