package engine

import (
	"maps"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// An Engine runs one invocation of a run: from Begin to a Step with a Result.
type Engine struct {
	program  *ir.Program
	history  *history.History
	backends map[string]backend.Status
	answers  map[ir.Address]string // to pauses that are waiting

	root     *frame
	tasks    map[ir.Address]*task
	finished []*task
	reviewed map[*ir.Plan]map[string]bool // the stages named in some review's `of`
	ledger   ledger

	walk    []func() // what follows at once from what has happened
	waiting []*task
	timed   []*task // containers with a deadline
	running map[effect.ID]outstanding
	lastID  effect.ID

	attended    bool
	interrupted bool
	draining    bool
	stopped     string   // the name under which a gate ended the run
	outcome     *outcome // of the root frame, once it has one
	closed      bool

	anyFreshRule bool // so checks must note the tree that they judge

	steps   int
	stirred bool // something has happened that may let a waiting task go on
	now     time.Time
	working bool // time since the last step counts against budgets
	step    Step
}

// outstanding is an order whose outcome has not come.
type outstanding struct {
	task      *task
	then      func(effect.Outcome)
	cancelled bool
}

// New returns an engine that takes the run up from h, which may be empty. It
// applies to h every fact that it states.
func New(program *ir.Program, h *history.History) *Engine {
	return &Engine{
		program:  program,
		history:  h,
		answers:  map[ir.Address]string{},
		tasks:    map[ir.Address]*task{},
		reviewed: map[*ir.Plan]map[string]bool{},
		running:  map[effect.ID]outstanding{},
	}
}

// Step takes the events that have happened by now and does all that follows.
func (e *Engine) Step(now time.Time, events ...Event) Step {
	if e.closed {
		return Step{}
	}
	if e.working && now.After(e.now) {
		e.history.Elapsed += now.Sub(e.now)
	}
	e.now, e.history.At, e.step = now, now.UTC().Round(0), Step{}
	e.steps++
	for _, event := range events {
		e.take(event)
	}
	if e.root != nil {
		e.enforceDeadlines()
		e.settle()
		e.conclude()
	}
	return e.step
}

func (e *Engine) take(event Event) {
	switch event := event.(type) {
	case Begin:
		e.begin(event)
	case Done:
		if o, ok := e.running[event.Outcome.ID]; ok {
			delete(e.running, event.Outcome.ID)
			o.then(event.Outcome)
		}
	case Answer:
		if t := e.tasks[event.Stage]; t != nil && t.asked {
			e.answers[event.Stage] = event.Text
		}
	case Leave:
		e.attended = false
	case Interrupt:
		e.interrupted = true
		e.cancel(func(*task) bool { return true })
	case Drain:
		e.draining = true
	case Tick:
	}
}

// settle advances waiting tasks until none can go further.
func (e *Engine) settle() {
	e.follow()
	for e.stirred = true; e.stirred; {
		e.stirred = false
		waiting := e.waiting
		e.waiting = nil
		for _, t := range waiting {
			if t.wait = e.advance(t); t.wait != nil {
				e.waiting = append(e.waiting, t)
				continue
			}
			e.stirred = true
			e.follow()
		}
	}
}

// later queues a step of the walk. A queue, where a call would do, keeps the
// stack flat when a long chain of stages is replayed.
func (e *Engine) later(step func()) { e.walk = append(e.walk, step) }

func (e *Engine) follow() {
	for len(e.walk) > 0 {
		steps := e.walk
		e.walk = nil
		for _, step := range steps {
			step()
		}
	}
}

// state records a fact.
func (e *Engine) state(fact history.Fact) {
	if e.step.Record == nil {
		e.step.Record = &history.Record{At: e.history.At, Elapsed: e.history.Elapsed}
	}
	e.step.Record.Facts = append(e.step.Record.Facts, fact)
	e.history.Apply(fact)
}

// order gives an order on t's behalf, in t's workspace unless it names another.
func (e *Engine) order(t *task, o effect.Order, then func(effect.Outcome)) {
	e.lastID++
	o.ID, o.Stage, o.Name = e.lastID, t.addr, t.name
	if o.Workspace == "" {
		o.Workspace = t.frame.space.addr
	}
	if in := e.instance(t); in != nil {
		o.Try, o.Nth = in.Tries, e.history.Finished[t.lineage]+1
	}
	e.running[o.ID] = outstanding{task: t, then: then}
	e.step.Orders = append(e.step.Orders, o)
}

// attempt gives an order that is safe to repeat. If it is interrupted, t waits
// to take its last step again; if it fails, t fails.
func (e *Engine) attempt(t *task, o effect.Order, then func(effect.Outcome)) *wait {
	e.order(t, o, func(out effect.Outcome) {
		switch {
		case out.Interrupted:
			e.queue(t, t.next)
		case out.Failure != nil:
			e.fail(t, out.Failure)
		default:
			then(out)
		}
	})
	return nil
}

func (e *Engine) cancel(which func(*task) bool) {
	for _, id := range slices.Sorted(maps.Keys(e.running)) {
		if o := e.running[id]; !o.cancelled && which(o.task) {
			o.cancelled = true
			e.running[id] = o
			e.step.Cancel = append(e.step.Cancel, id)
		}
	}
}

// conclude ends the invocation if nothing more can happen in it, and otherwise
// says when the engine next needs the time.
func (e *Engine) conclude() {
	e.working = len(e.running) > 0
	expecting := false // that time or a person will let a task go on
	for _, t := range e.waiting {
		w := t.wait
		e.wakeAt(w.until)
		if w.hold == nil {
			e.working = e.working || !w.until.IsZero()
			continue
		}
		e.announce(t)
		expecting = expecting || w.sleeps || e.attended && w.hold.Reason == run.PlanPause
	}
	switch {
	case len(e.running) > 0:
	case e.outcome != nil:
		e.closeFinished()
	case e.interrupted || e.draining:
		e.close(run.Result{Status: run.Interrupted}, nil)
	case !e.working && !expecting:
		e.close(run.Result{Status: run.Paused, Holds: e.holds()}, nil)
	}
	if e.working && !e.closed {
		e.wakeForDeadlines()
	}
}

func (e *Engine) wakeAt(at time.Time) {
	if at.After(e.now) && (e.step.Wake.IsZero() || at.Before(e.step.Wake)) {
		e.step.Wake = at
	}
}

// instance returns what the history knows of t, or nil.
func (e *Engine) instance(t *task) *history.Instance { return e.history.Instances[t.addr] }
