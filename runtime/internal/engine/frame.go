package engine

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A frame is one instance of a block: a plan's body, a round, an item or the
// body of a workspace. It is also the environment of the block's expressions.
type frame struct {
	engine *Engine
	plan   *ir.Plan
	block  *ir.Block
	owner  *task  // the container; nil for the root
	outer  *frame // where names are looked up next; nil at the top of a plan

	addr, lineage ir.Address
	calls         string // the prefix of qualified names, such as "impl."

	workspace *workspaceState
	accounts  []*budget.Account // the budgets that apply, outermost first
	rules     []*rule
	sessions  sessions // shared with the frames of its rounds and workspaces
	item      *item    // the nearest fanout item

	generated *generatedPlan // that the block is part of, if any

	limitsFamilies bool // an invariant in force tests a family

	inputs map[string]cty.Value
	states map[string]cty.Value // nil once released; see loop_state.go
	round  int
	locals map[string]evaluated

	services       []*service
	finallies      []*task // that have yet to open
	wasLeftOpen    bool    // by an invocation that could not run them
	closing        bool    // only those and the stopping of services are left
	readsUnreached bool    // one of them is opening, and sees a stage that was not reached as skipped

	tasks  []*task // in the order of the block's stages; nil until it is entered
	active int     // tasks that are due to open, or have opened and not ended
	frameResult
	then func(frameResult)
}

// A frameResult is how a frame ended, or how it stands so far.
type frameResult struct {
	failure      *run.Failure // the first that the plan does not tolerate
	failedStages []ir.Address // all such, and the containers that they failed
	violation    *run.Failure // the first that a generated plan is not allowed to tolerate
	cutShort     bool         // a stage was abandoned, so the block has no result
	depSeq       history.Seq  // the latest fact that the frame depends on
}

func (r frameResult) complete() bool { return r.failure == nil && !r.cutShort }

// enter starts the frame's stages, and calls then when no more of them can run.
func (f *frame) enter(then func(frameResult)) {
	f.then = then
	f.tasks = make([]*task, len(f.block.Stages))
	for i, s := range f.block.Stages {
		t := f.newTask(s)
		f.tasks[i] = t
		f.engine.tasks[t.addr] = t
		if t.cleansUp() {
			f.finallies = append(f.finallies, t)
			continue
		}
		for _, name := range s.Needs {
			f.task(name).dependents = append(f.task(name).dependents, t)
		}
		if t.needs == 0 {
			f.schedule(t)
		}
	}
	if f.finallies != nil {
		f.wasLeftOpen = f.engine.cleanup.owed && (f.owner == nil || f.lastStart() > 0)
		f.engine.cleanup.frames = append(f.engine.cleanup.frames, f)
	}
	f.endIfIdle()
}

// task returns the frame's task for a stage, or nil if it has none.
func (f *frame) task(name string) *task {
	if f.tasks == nil {
		return nil
	}
	i, ok := f.engine.stagePositions(f.block)[name]
	if !ok {
		return nil
	}
	return f.tasks[i]
}

// stagePositions returns the index of each stage of a block, by name. All the block's frames share it.
func (e *Engine) stagePositions(block *ir.Block) map[string]int {
	positions := e.positions[block]
	if positions == nil {
		positions = make(map[string]int, len(block.Stages))
		for i, s := range block.Stages {
			positions[s.Name] = i
		}
		e.positions[block] = positions
	}
	return positions
}

func (f *frame) newTask(s *ir.Stage) *task {
	t := &task{
		engine: f.engine, stage: s, frame: f,
		addr: f.addr.Child(s.Name), lineage: f.lineage.Child(s.Name), name: f.calls + s.Name,
		needs: len(s.Needs), depSeq: f.depSeq,
	}
	if s.Inner() != nil {
		t.container = &container{}
	}
	return t
}

func (f *frame) schedule(t *task) {
	f.active++
	f.engine.scheduler.enqueue(t.open)
}

// taskEnded takes in a task's result, and schedules the tasks that waited for it.
func (f *frame) taskEnded(t *task) {
	f.depSeq = max(f.depSeq, t.depSeq)
	t.warnIfMasked()
	switch ended := t.ended; {
	case f.engine.cleanup.unwinding && !f.closing: // the frame stays open for the resume
	case ended.By != "" && ended.By != t.addr:
		f.cutShort = true // it is the halted container that fails
	case ended.State == history.Failed && (!t.stage.Flag(kind.AttrAllowFailure) || t.violation() != nil):
		f.failure = cmp.Or(f.failure, ended.Failure)
		f.violation = cmp.Or(f.violation, t.violation())
		f.failedStages = append(f.failedStages, t.addr)
		if t.container != nil {
			f.failedStages = append(f.failedStages, t.container.failedStages...)
		}
	default:
		for _, d := range t.dependents {
			d.depSeq = max(d.depSeq, t.depSeq)
			d.needs--
			if d.needs == 0 {
				f.schedule(d)
			}
		}
	}
	f.remove(t)
}

// remove stops counting a task as active.
func (f *frame) remove(t *task) {
	t.releaseClaims()
	t.releaseLease()
	t.leaveServices()
	t.unlock()
	t.releaseTurn()
	f.active--
	f.endIfIdle()
}

func (f *frame) endIfIdle() {
	if f.active > 0 {
		return
	}
	f.engine.scheduler.enqueue(func() {
		if !f.runUnreachedGates() && !f.cleanUp() {
			f.then(f.frameResult)
		}
	})
}

// failedHereOrAbove reports whether the frame or one around it has failed.
func (f *frame) failedHereOrAbove() bool {
	return f.failure != nil || f.owner != nil && f.owner.frame.failedHereOrAbove()
}

// halted returns the container around the frame that has run out of budget or time, or nil.
func (f *frame) halted() *task {
	for ; f.owner != nil; f = f.owner.frame {
		if f.owner.container.halt != nil {
			return f.owner
		}
	}
	return nil
}
