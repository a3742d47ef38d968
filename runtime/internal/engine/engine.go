package engine

import (
	"cmp"
	"reflect"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// An Engine runs one invocation of a run: from Begin to a Step with a Result.
type Engine struct {
	program  *ir.Program
	history  *history.History
	backends map[string]backend.Status
	programs map[string][]effect.FileName // see Begin
	trusting map[ir.Address]bool          // the stages for which a person has accepted a changed backend
	keeping  map[ir.Address]bool          // those whose earlier result a person wants kept
	retrying map[ir.Address]bool          // those that failed for undeclared files, which may still be there
	answers  map[ir.Address]run.Answer    // to pauses that are waiting

	limits    map[string]retry.Limits // see Begin
	preflight preflight

	scheduler scheduler
	orders    orderBook
	deadlines deadlines
	services  serviceSet
	cleanup   cleanupState
	ledger    *budget.Ledger
	index     *provenance.Index

	root       *frame
	tasks      map[ir.Address]*task
	runTask    *task // gives the orders that are the run's own
	finished   []*task
	modelTasks []*task // that have opened
	rules      []*rule
	sensitive  []*command                   // that have opened
	reviewed   map[*ir.Plan]map[string]bool // the stages named in some review's `of`

	// Caches, since a fanout may open the same stages many times.
	positions map[*ir.Block]map[string]int // see stagePositions
	argFields map[reflect.Type]taggedFields

	attended    bool
	interrupted bool
	cause       *run.Failure // of the last Interrupt that had one
	draining    bool
	stopped     string       // the name under which a gate ended the run
	result      *frameResult // of the root frame, once it has one
	missing     []run.Hold   // for work that the project lacks; nothing runs meanwhile
	closed      bool
	replayOnly  bool // its orders are never carried out

	sharedCheckout bool // see Begin
	filesMayBeLost bool // see Begin

	restoring     []*history.Instance          // discarded a person's work, which this invocation puts back
	stoppedByLoss []*history.Instance          // those of restoring whose failure the plan did not allow
	diffReads     map[*ir.Plan]map[string]bool // see diffsRead
	watchCommands bool                         // what a command changes may have authors, or outdate a rule
	watchRef      bool                         // the plan may commit, so it matters whether it switches branch
	anyRefusal    bool                         // some stage has said no or failed

	finalOrder effect.ID // the last of the observation that precedes the result
	sawEnd     bool      // that observation succeeded

	steps   int
	now     time.Time
	working bool // the time since the last step counts against budgets
	step    Step // the one being built
}

// New returns an engine that continues the run in h, which may be empty. It
// applies to h every fact that it records.
func New(program *ir.Program, h *history.History) *Engine {
	return &Engine{
		program:    program,
		history:    h,
		index:      provenance.Of(h),
		services:   serviceSet{byRef: map[effect.ServiceRef]*service{}},
		finalOrder: -1,
		trusting:   map[ir.Address]bool{},
		keeping:    map[ir.Address]bool{},
		retrying:   map[ir.Address]bool{},
		answers:    map[ir.Address]run.Answer{},
		tasks:      map[ir.Address]*task{},
		positions:  map[*ir.Block]map[string]int{},
		argFields:  map[reflect.Type]taggedFields{},
		reviewed:   map[*ir.Plan]map[string]bool{},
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
		e.stopServices(false)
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
	case Replied:
		e.orders.reply(event.ID, event.Result)
	case Answer:
		if t := e.tasks[event.Stage]; t != nil && t.asked {
			e.answers[event.Stage] = run.Answer{Text: event.Text, Comment: event.Comment, By: event.By}
		}
	case Message:
		e.receive(event.Message)
	case Leave:
		e.attended = false
	case Interrupt:
		e.interrupted = true
		e.cause = cmp.Or(event.Cause, e.cause)
		e.cleanup.suspended = event.Suspend || e.cause != nil && e.cause.Reason != run.Signalled
		e.orders.cancel(func(t *task) bool { return e.cleanup.suspended || !t.cleansUp() })
	case Drain:
		e.draining = true
		e.cleanup.suspended = e.cleanup.suspended || !e.interrupted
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
	over := e.result != nil || e.interrupted || e.draining || e.cleanup.unwinding || !e.working && !expecting
	switch {
	case e.orders.busy() || !over:
	case e.windDown(), !e.observedAtEnd():
		e.working = true
	case e.result != nil:
		e.closeFinished()
	case e.interrupted || e.draining:
		e.close(run.Result{Status: run.Interrupted, Failure: e.cause}, nil)
	default:
		e.close(run.Result{Status: run.Paused, Holds: append(e.missing, e.preflight.addHolds(e.scheduler.holds())...)}, nil)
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
