package engine

// A frame that has nothing left to run stops its services, runs its `finally` stages one
// by one, and then ends. An interrupted run leaves its frames open for the resume, so it
// unwinds them instead: it runs their `finally` stages, innermost first, and ends no frame.
// A killed run could not do that. The next invocation does it if it pauses, and otherwise
// reaches the ends of those frames anyway.

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
)

type cleanupState struct {
	frames    []*frame // that have a `finally`, in order of entering
	owed      bool     // by an earlier invocation
	suspended bool     // the host cannot go on, or will go on by itself; nothing is unwound
	unwinding bool
}

// cleanUp takes the next step in ending an idle frame, and reports whether there was one.
func (f *frame) cleanUp() bool {
	f.closing = true
	if slices.ContainsFunc(f.services, (*service).isLive) {
		return true // the last to stop comes back here
	}
	for _, s := range f.services {
		s.recordIfOpen()
	}
	return f.openNextFinally()
}

func (f *frame) openNextFinally() bool {
	if len(f.finallies) == 0 {
		return false
	}
	// A fanout enters its remaining items even when none of their stages may start.
	if f.owner != nil && f.failure == nil && (f.cutShort || f.active > 0) && f.lastStart() == 0 {
		f.finallies = nil
		return false
	}
	t := f.finallies[0]
	f.finallies = f.finallies[1:]
	t.openFinally()
	return true
}

// lastStart returns when a stage in or below the frame last started, its own `finally` stages aside.
func (f *frame) lastStart() (last history.Seq) {
	f.eachStage(func(t *task) bool {
		if in := t.instance(); in != nil && (t.frame != f || !t.cleansUp()) {
			last = max(last, in.StartSeq)
		}
		return true
	})
	return last
}

// windDown orders what must precede the end of an invocation, and reports whether there was anything.
func (e *Engine) windDown() bool {
	e.stopServices(true)
	c := &e.cleanup
	if e.interrupted && !c.suspended && e.result == nil && e.root.tasks == nil && HasFinally(e.program) {
		e.enterRoot() // to find the frames that earlier invocations left open
		e.scheduler.runUntilBlocked()
	}
	for !e.orders.busy() && e.result == nil && !c.suspended && (e.interrupted || c.owed) && len(c.frames) > 0 {
		// The first pass only lets a `finally` go on that a stopped stage's claim was holding up.
		last := len(c.frames) - 1
		isDue := e.interrupted || c.frames[last].wasLeftOpen
		if c.unwinding && (!isDue || !c.frames[last].openNextFinally()) {
			c.frames = c.frames[:last]
		}
		c.unwinding = true
		e.scheduler.runUntilBlocked()
	}
	return e.orders.busy()
}

// owesCleanup reports whether the invocation that now ends should have unwound, and could not.
func (e *Engine) owesCleanup() bool {
	c := e.cleanup
	return (c.owed || e.cause != nil) && e.result == nil && HasFinally(e.program) && (e.root.tasks == nil || c.suspended)
}

// HasFinally reports whether a program has a stage that runs when its block ends.
func HasFinally(program *ir.Program) (found bool) {
	program.Plan.Body.Walk(func(s *ir.Stage) { found = found || kind.Of(s.Kind).CleansUp })
	return found
}

// redoUndone withdraws the results that a `finally` has reversed, in each block where the
// resume has more to do. It warns if a `finally` has run there and does not say what it reversed.
func (e *Engine) redoUndone() {
	if !HasFinally(e.program) {
		return
	}
	scratch := e.replayOnCopy()
	if scratch == nil {
		return
	}
	for _, in := range e.history.Order {
		t := scratch.tasks[in.Address]
		switch {
		case in.StartSeq == 0 || t != nil && t.frame.closing:
		case in.Undone:
			forgot := &history.Forgot{Undone: true}
			if t != nil && t.ended != nil {
				forgot.KeepsFrom = t.depSeq
			}
			e.record(history.Fact{Stage: in.Address, Forgot: forgot})
		case t != nil && t.cleansUp() && len(t.stage.Undoes) == 0:
			if kept := t.frame.commandsKept(); len(kept) > 0 {
				const format = "it ran before this resume, and %s did not run again; list what it reverses in `undoes`, or use --redo"
				e.warnOfCleanup(t.addr, fmt.Sprintf(format, shortList(kept)))
			}
		}
	}
}

// commandsKept returns the frame's own exec stages that took a recorded result, and that no `finally` undoes.
func (f *frame) commandsKept() (kept []ir.Address) {
	for _, s := range f.block.Stages {
		if t := f.task(s.Name); t.traits().Acts() && t.ended != nil && t.ended.State == history.OK && !t.instance().Undone {
			kept = append(kept, t.addr)
		}
	}
	return kept
}

// endSeq returns the fact on which the stages after the task depend. For one that only
// did again what a `finally` had reversed, that is still its first end.
func (t *task) endSeq() history.Seq {
	in := t.instance()
	if in.KeepsFrom > t.depSeq {
		return in.KeepsFrom
	}
	return in.EndSeq
}
