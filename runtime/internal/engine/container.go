package engine

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A container is the part of a task that only a stage with a body has.
type container struct {
	frames       []*frame
	accounts     []*budget.Account // those of its frames
	halt         *run.Failure      // why nothing more may start in it
	failedStages []ir.Address
	violation    *run.Failure // of its body

	// itemsToCome, if set, returns a stand-in for the frame of each item that has yet to begin.
	itemsToCome func() []*frame

	// hasOwnResult says that it does work after its body, so what follows
	// depends on its own end, and not only on the stages inside it.
	hasOwnResult bool

	traced map[tracedState][]source // of a loop; see loop_sources.go
}

// newFrame adds a frame for the container's block, at the address of a round or item.
func (t *task) newFrame(addr, lineage ir.Address) *frame {
	f := t.bodyFrame(addr, lineage)
	if body := t.traits().Body; body == kind.PerItem || body == kind.Callee {
		f.sessions = maps.Clone(f.sessions)
	}
	t.container.frames = append(t.container.frames, f)
	return f
}

func (t *task) bodyFrame(addr, lineage ir.Address) *frame {
	outer := t.frame
	f := &frame{
		engine: t.engine, plan: outer.plan, block: t.stage.Inner(), owner: t, outer: outer,
		addr: addr, lineage: lineage, calls: outer.calls,
		workspace: outer.workspace, accounts: t.container.accounts, rules: outer.rules,
		sessions: outer.sessions, item: outer.item, inputs: outer.inputs, limitsFamilies: outer.limitsFamilies,
		generated: outer.generated, frameResult: frameResult{depSeq: t.depSeq},
	}
	if callee := t.stage.Callee; callee != nil {
		f.plan = callee
		f.outer = nil
		f.calls = t.name + "."
		f.inputs = nil
	}
	return f
}

// runContainer starts a container under its budget, and then runs body. Total
// is its number of items or most rounds.
func (t *task) runContainer(caps budget.Caps, total int, body func()) {
	caps, err := t.openAccount(caps)
	if err != nil {
		t.fail(failureOf(err))
		return
	}
	t.resumed = t.recordIsCurrent()
	begin := func() *wait {
		if !t.resumed {
			t.startWith(history.Started{Total: total})
		}
		t.applyLimits(caps)
		body()
		return nil
	}
	// One that an earlier invocation began holds results, which must be taken
	// before anything else starts.
	in := t.instance()
	if t.resumed || in != nil && in.Kind == t.stage.Kind && in.Key != "" {
		begin()
		return
	}
	t.admitAttempt(begin)
}

// openAccount lowers caps to the container's own budget, and opens an account with them.
func (t *task) openAccount(caps budget.Caps) (budget.Caps, error) {
	caps, err := t.frame.tighten(caps, t.stage.Budget)
	if err != nil {
		return caps, err
	}
	accounts := t.frame.accounts
	if caps != budget.Uncapped {
		accounts = append(slices.Clip(accounts), &budget.Account{Caps: caps, Owner: t.addr})
		t.key += caps.KeySuffix()
	}
	t.container.accounts = accounts
	return caps, nil
}

// applyLimits sets a started container's deadline. One that an earlier
// invocation halted stays halted, since what followed has relied on that.
func (t *task) applyLimits(caps budget.Caps) {
	if ended := t.instance().Ended; ended != nil && ended.By == t.addr {
		t.container.halt = ended.Failure
	}
	t.setDeadline(caps.Time)
}

// haltContainer makes a container fail once all that runs in it has ended.
func (t *task) haltContainer(failure *run.Failure) {
	if t.container.halt == nil {
		t.container.halt = failure
		t.engine.scheduler.dirty = true
	}
}

// reopen records that a container which had ended is at work again.
func (t *task) reopen() {
	if in := t.instance(); in.Ended != nil {
		t.startWith(history.Started{Total: in.Total})
	}
}

// endIfIncomplete reports whether a container's body did not complete, and if
// so ends the container accordingly.
func (t *task) endIfIncomplete(body frameResult, ended history.Ended) bool {
	t.depSeq = max(t.depSeq, body.depSeq)
	switch {
	case body.complete():
		return false
	case body.failure == nil && t.container.halt == nil:
		t.abandon()
	default:
		t.end(t.failedBy(body, ended))
	}
	return true
}

// failedBy completes the result of a container whose body failed or was halted.
func (t *task) failedBy(body frameResult, ended history.Ended) history.Ended {
	t.container.failedStages = body.failedStages
	t.container.violation = body.violation
	ended.State = history.Failed
	ended.Failure = body.failure
	if halt := t.container.halt; halt != nil {
		ended.Failure = halt
		ended.By = t.addr
	}
	return ended
}

// evalResult evaluates a container's `result` in a frame that has completed.
func (f *frame) evalResult(result *ir.Expr) (cty.Value, *run.Failure) {
	v, err := f.eval(result)
	if err != nil {
		return null, failureOf(err)
	}
	return v, nil
}

// isCutOffByStop reports whether a container's `result` failed only for a value that it would
// have had if a gate had not stopped the run. The container is then abandoned.
func (t *task) isCutOffByStop(failure *run.Failure) bool {
	return failure != nil && failure.Reason == run.MissingValue && t.engine.stopped != ""
}
