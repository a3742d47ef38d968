package engine

import (
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
)

// A lockState says whether the host holds a task's paths against other runs.
type lockState int

const (
	unlocked lockState = iota
	lockRequested
	locked
)

// awaitLock reports whether the task must wait for the host to lock its paths,
// and if so orders that. The task then takes its step again.
func (t *task) awaitLock() bool {
	if !t.engine.sharedCheckout || t.lock == locked || len(t.claim.writes)+len(t.claim.guarded) == 0 {
		return false
	}
	if t.engine.interrupted || t.engine.cleanup.unwinding {
		return false // a `finally` would wait for the stopped stages, which keep their locks
	}
	// One set's exclusions say nothing of another's paths.
	reads := slices.Concat(t.claim.guarded...)
	if len(t.claim.guarded) > 1 {
		reads = slices.DeleteFunc(reads, func(pattern string) bool { return strings.HasPrefix(pattern, "!") })
	}
	t.lock = lockRequested
	orderRepeatable(t, &effect.Lock{Writes: t.claim.writes, Shared: t.claim.shared, Reads: reads}, func(effect.LockResult) {
		t.lock = locked
		t.await(t.next)
	})
	return true
}

func (t *task) unlock() {
	e := t.engine
	if t.lock == unlocked || e.interrupted {
		return // the end of the invocation frees all
	}
	t.lock = unlocked
	// The run gives the order, so that no deadline of the stage cancels it.
	order := effect.Order{Header: t.header(t.frame.workspace), Effect: &effect.Lock{}}
	e.orders.add(e.runTask, order, func(effect.Outcome) {})
}
