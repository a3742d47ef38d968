package engine

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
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

	space    *space
	accounts []*account // the budgets that apply, outermost first
	rules    []*rule
	item     *item // the nearest fanout item

	inputs map[string]cty.Value
	states map[string]cty.Value
	round  int
	locals map[string]evaluated

	tasks  map[string]*task
	active int // tasks that are due to open, or have opened and not ended
	outcome
	then func(outcome)
}

// An outcome is how a frame ended, or how it stands so far.
type outcome struct {
	failure  *run.Failure // the first that the plan does not tolerate
	culprits []ir.Address // all such, and the containers that they failed
	cutShort bool         // a stage was abandoned, so the block has no result
	stamp    history.Seq  // the latest fact that the frame rests on
}

func (o outcome) complete() bool { return o.failure == nil && !o.cutShort }

// body returns a frame for t's block, at the address of a round or item.
func (t *task) body(addr, lineage ir.Address) *frame {
	outer := t.frame
	f := &frame{
		engine: outer.engine, plan: outer.plan, block: t.stage.Inner(), owner: t, outer: outer,
		addr: addr, lineage: lineage, calls: outer.calls,
		space: outer.space, accounts: t.accounts, rules: outer.rules, item: outer.item, inputs: outer.inputs,
		outcome: outcome{stamp: t.stamp},
	}
	t.frames = append(t.frames, f)
	return f
}

// enter starts the frame's stages, and calls then when no more of them can run.
func (e *Engine) enter(f *frame, then func(outcome)) {
	f.then = then
	f.tasks = make(map[string]*task, len(f.block.Stages))
	for _, s := range f.block.Stages {
		t := &task{
			stage: s, frame: f, addr: f.addr.Child(s.Name), lineage: f.lineage.Child(s.Name), name: f.calls + s.Name,
			needs: len(s.Needs), stamp: f.stamp,
		}
		f.tasks[s.Name], e.tasks[t.addr] = t, t
		for _, name := range s.Needs {
			f.tasks[name].dependents = append(f.tasks[name].dependents, t)
		}
		if t.needs == 0 {
			e.schedule(t)
		}
	}
	if f.active == 0 {
		e.later(func() { then(f.outcome) })
	}
}

func (e *Engine) schedule(t *task) {
	t.frame.active++
	e.later(func() { e.open(t) })
}

// proceed tells t's frame and dependents that t has ended.
func (e *Engine) proceed(t *task) {
	f, ended := t.frame, t.ended
	f.stamp = max(f.stamp, t.stamp)
	switch {
	case ended.By != "" && ended.By != t.addr:
		f.cutShort = true // it is the halted container that fails
	case ended.State == history.Failed && !t.stage.Flag("allow_failure"):
		f.failure = cmp.Or(f.failure, ended.Failure)
		f.culprits = append(append(f.culprits, t.addr), t.culprits...)
	default:
		for _, d := range t.dependents {
			d.stamp = max(d.stamp, t.stamp)
			if d.needs--; d.needs == 0 {
				e.schedule(d)
			}
		}
	}
	e.leave(t)
}

// abandon drops a task that will not get to its end in this invocation.
func (e *Engine) abandon(t *task) {
	// A question that no longer stands must not be answerable.
	if in := e.instance(t); in != nil && isAsking(in) {
		e.forget(in, history.Forgot{})
	}
	t.frame.cutShort = true
	e.leave(t)
}

func (e *Engine) leave(t *task) {
	f := t.frame
	f.space.release(t)
	if f.active--; f.active == 0 {
		e.later(func() { f.then(f.outcome) })
	}
}

// enclosing returns the frame in which f's container stands, through calls.
func (f *frame) enclosing() *frame {
	if f.owner == nil {
		return nil
	}
	return f.owner.frame
}

// doomed reports whether f or a frame around it has failed.
func (f *frame) doomed() bool {
	return f != nil && (f.failure != nil || f.enclosing().doomed())
}

// halted returns the container around f that has run out of budget or time.
func (f *frame) halted() *task {
	for ; f.owner != nil; f = f.owner.frame {
		if f.owner.halt != nil {
			return f.owner
		}
	}
	return nil
}
