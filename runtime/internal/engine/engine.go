package engine

import (
	"cmp"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// An Engine runs one invocation of a run: from Begin to a Step with a Result.
type Engine struct {
	program  *ir.Program
	history  *history.History
	backends map[string]backend.Status
	answers  map[ir.Address]string // to pauses that are waiting

	scheduler scheduler
	orders    orderBook
	deadlines deadlines
	ledger    *budget.Ledger

	root     *frame
	tasks    map[ir.Address]*task
	finished []*task
	reviewed map[*ir.Plan]map[string]bool // the stages named in some review's `of`

	attended    bool
	interrupted bool
	cause       *run.Failure // of the last Interrupt that had one
	draining    bool
	stopped     string       // the name under which a gate ended the run
	result      *frameResult // of the root frame, once it has one
	closed      bool

	anyFreshRule bool // so checks must note the tree that they judge

	steps   int
	now     time.Time
	working bool // the time since the last step counts against budgets
	step    Step // the one being built
}

// New returns an engine that continues the run in h, which may be empty. It
// applies to h every fact that it records.
func New(program *ir.Program, h *history.History) *Engine {
	return &Engine{
		program:  program,
		history:  h,
		answers:  map[ir.Address]string{},
		tasks:    map[ir.Address]*task{},
		reviewed: map[*ir.Plan]map[string]bool{},
	}
}

// Step takes the events that have happened by now and does all that follows.
func (e *Engine) Step(now time.Time, events ...Event) Step {
	if e.closed {
		return Step{}
	}
	var worked time.Duration
	if e.working && now.After(e.now) {
		worked = now.Sub(e.now)
	}
	e.history.Advance(now, worked)
	e.now = now
	e.step = Step{}
	e.steps++
	for _, event := range events {
		e.handle(event)
	}
	if e.root != nil {
		e.enforceDeadlines()
		e.scheduler.runUntilBlocked()
		e.conclude()
	}
	e.step.Orders, e.step.Cancel = e.orders.flush()
	return e.step
}

func (e *Engine) handle(event Event) {
	switch event := event.(type) {
	case Begin:
		e.begin(event)
	case Done:
		e.orders.complete(event.Outcome)
	case Answer:
		if t := e.tasks[event.Stage]; t != nil && t.asked {
			e.answers[event.Stage] = event.Text
		}
	case Leave:
		e.attended = false
	case Interrupt:
		e.interrupted = true
		e.cause = cmp.Or(event.Cause, e.cause)
		e.orders.cancel(func(*task) bool { return true })
	case Drain:
		e.draining = true
	case Tick:
	}
}

// record adds a fact to the step's record and to the history.
func (e *Engine) record(fact history.Fact) {
	if e.step.Record == nil {
		e.step.Record = &history.Record{At: e.history.At, Elapsed: e.history.Elapsed}
	}
	e.step.Record.Facts = append(e.step.Record.Facts, fact)
	e.history.Apply(fact)
}

func (e *Engine) availability() retry.Availability {
	return retry.Availability{Backends: e.backends, Cooldowns: e.history.Cooling, Now: e.now}
}

// conclude ends the invocation if nothing more can happen in it, and otherwise
// says when the engine next needs the time.
func (e *Engine) conclude() {
	e.working = e.orders.busy()
	expecting := false // that time or a person will let a task go on
	for _, t := range e.scheduler.waiting {
		w := t.wait
		e.wakeAt(w.until)
		if w.hold == nil {
			e.working = e.working || !w.until.IsZero()
			continue
		}
		t.announce()
		expecting = expecting || w.sleeps || e.attended && w.hold.Reason == run.PlanPause
	}
	switch {
	case e.orders.busy():
	case e.result != nil:
		e.closeFinished()
	case e.interrupted || e.draining:
		e.close(run.Result{Status: run.Interrupted, Failure: e.cause}, nil)
	case !e.working && !expecting:
		e.close(run.Result{Status: run.Paused, Holds: e.scheduler.holds()}, nil)
	}
	if e.working && !e.closed {
		for _, deadline := range e.deadlines.pending() {
			e.wakeAt(e.now.Add(deadline - e.history.Elapsed))
		}
	}
}

func (e *Engine) wakeAt(at time.Time) {
	if at.After(e.now) && (e.step.Wake.IsZero() || at.Before(e.step.Wake)) {
		e.step.Wake = at
	}
}
