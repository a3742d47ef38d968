package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dzplan/internal/limits"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/run"
)

// deadlines are moments in the run's working time, which stands still while the
// run is parked or asleep.
type deadlines struct {
	run        time.Duration
	containers []deadline
}

type deadline struct {
	task    *task
	at      time.Duration
	failure *run.Failure
}

// expire removes and returns the deadlines of running containers that have passed.
func (d *deadlines) expire(elapsed time.Duration) []deadline {
	var expired []deadline
	d.containers = slices.DeleteFunc(d.containers, func(c deadline) bool {
		if c.task.ended == nil && elapsed >= c.at {
			expired = append(expired, c)
		}
		return c.task.ended != nil || elapsed >= c.at
	})
	return expired
}

// pending returns the deadlines that still apply.
func (d *deadlines) pending() []time.Duration {
	var pending []time.Duration
	if d.run != budget.NoTimeLimit {
		pending = append(pending, d.run)
	}
	for _, c := range d.containers {
		if c.task.ended == nil {
			pending = append(pending, c.at)
		}
	}
	return pending
}

// setDeadline gives a started container the earlier of its time budget and its timeout.
func (t *task) setDeadline(limit time.Duration) {
	failure := run.Failf(run.BudgetExhausted, "its %v are spent", limit)
	if t.timeout > 0 && t.timeout < limit {
		limit = t.timeout
		failure = run.Failf(run.Timeout, "it did not end within %v", limit)
	}
	if limit == budget.NoTimeLimit {
		return
	}
	e := t.engine
	in := t.instance()
	at := in.StartElapsed + min(limit, budget.NoTimeLimit-in.StartElapsed)
	if e.history.Elapsed >= at && in.Ended == nil {
		t.container.halt = failure
	}
	e.deadlines.containers = append(e.deadlines.containers, deadline{task: t, at: at, failure: failure})
}

func (e *Engine) enforceDeadlines() {
	for _, d := range e.deadlines.expire(e.history.Elapsed) {
		d.task.haltContainer(d.failure)
		e.orders.cancel(func(t *task) bool { return d.task.addr.Contains(t.addr) && t.cancellable() })
	}
	if e.history.Elapsed >= e.deadlines.run {
		// The run will pause, so it stops only what a resume can do again unasked.
		e.orders.cancel(func(t *task) bool { return t.cancellable() && !t.unrepeatable })
	}
}

// cancellable reports whether the task's orders may be long, and can stop half way.
func (t *task) cancellable() bool {
	return t.container == nil && !t.traits().AppliesPatches && !t.cleansUp()
}

// outOfTime returns the wait of a task for which the run has no time, or nil.
func (t *task) outOfTime() *wait {
	elapsed := t.engine.history.Elapsed
	limit := t.engine.deadlines.run
	if elapsed < limit || t.cleansUp() {
		return nil
	}
	return t.holdForBudget(run.LimitTime, fmt.Sprintf("%v of %v are spent", elapsed.Round(time.Second/10), limit))
}

// attemptTimeout is how long one call or command of the task may take.
func (t *task) attemptTimeout() time.Duration {
	return cmp.Or(t.timeout, t.engine.history.Settings.StageTimeout, limits.Timeout)
}
