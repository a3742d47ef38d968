package engine

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// container starts a loop, fanout or call under its budget, and runs body.
func (e *Engine) container(t *task, limits caps, total int, body func()) {
	if !e.budget(t, &limits) {
		return
	}
	proceed := func() {
		e.restoreLimits(t, limits)
		body()
	}
	if t.resumed = e.stands(t); t.resumed {
		proceed()
		return
	}
	begin := func() *wait {
		e.start(t, total)
		proceed()
		return nil
	}
	// One that an earlier invocation began holds results, which must be taken
	// before anything else starts.
	if in := e.instance(t); in != nil && in.Kind == t.stage.Kind && in.Key != "" {
		begin()
		return
	}
	e.admit(t, begin)
}

// budget adds the container's own budget to limits and opens its account.
func (e *Engine) budget(t *task, limits *caps) (ok bool) {
	var err error
	if *limits, err = t.frame.tighten(*limits, t.stage.Budget); err != nil {
		e.fail(t, failureOf(err))
		return false
	}
	if t.accounts = t.frame.accounts; *limits != uncapped {
		t.accounts = append(slices.Clip(t.accounts), &account{caps: *limits, owner: t})
		t.key += fmt.Sprintf("/%v/%v/%v/%d", limits.calls, limits.usd, limits.tokens, limits.time)
	}
	return true
}

// restoreLimits sets a started container's deadline. One that an earlier invocation
// halted stays halted, since what followed has relied on that.
func (e *Engine) restoreLimits(t *task, limits caps) {
	if ended := e.instance(t).Ended; ended != nil && ended.By == t.addr {
		t.halt = ended.Failure
	}
	e.limitTime(t, limits.time)
}

// broke reports whether a container's body did not complete, and if so ends the
// container accordingly.
func (e *Engine) broke(t *task, o outcome, ended history.Ended) bool {
	t.stamp = max(t.stamp, o.stamp)
	switch {
	case o.complete():
		return false
	case o.failure == nil && t.halt == nil:
		e.abandon(t)
	default:
		e.end(t, t.failed(o, ended))
	}
	return true
}

// failed completes the result of a container whose body failed or was halted.
func (t *task) failed(o outcome, ended history.Ended) history.Ended {
	ended.State, ended.Failure, t.culprits = history.Failed, o.failure, o.culprits
	if t.halt != nil {
		ended.Failure, ended.By = t.halt, t.addr
	}
	return ended
}

// result evaluates a container's `result` in a frame that has completed.
func (f *frame) result() (cty.Value, *run.Failure) {
	v, err := f.eval(f.owner.stage.Attrs["result"])
	if err != nil {
		return null, failureOf(err)
	}
	return v, nil
}

func (e *Engine) call(t *task) {
	callee := t.stage.Callee
	f := t.body(t.addr, t.lineage)
	f.plan, f.outer, f.calls = callee, nil, t.name+"."
	f.rules = slices.Concat(f.rules, rulesOf(callee.Invariants, f.calls))

	var given map[string]cty.Value
	if t.args.has("inputs") && values.IsMapping(t.args["inputs"]) {
		given = t.args["inputs"].AsValueMap()
	}
	err := f.bind(given)
	limits := uncapped
	if err == nil {
		limits, err = f.tighten(limits, callee.Budget)
	}
	if err != nil {
		t.frames = nil
		e.fail(t, failureOf(err))
		return
	}
	e.container(t, limits, 0, func() {
		f.accounts = t.accounts
		e.enter(f, func(o outcome) {
			if e.broke(t, o, history.Ended{}) {
				return
			}
			outputs, err := f.outputs()
			if err != nil {
				e.fail(t, failureOf(err))
				return
			}
			t.give("outputs", cty.ObjectVal(outputs), nil)
			e.end(t, history.Ended{State: history.OK})
		})
	})
}

// outputs evaluates the outputs of the frame's plan.
func (f *frame) outputs() (map[string]cty.Value, error) {
	outputs := make(map[string]cty.Value, len(f.plan.Outputs))
	for _, out := range f.plan.Outputs {
		v, err := out.Value.Eval(f)
		if err != nil && f.engine.stopped == "" {
			return nil, err
		}
		if outputs[out.Name] = v; err != nil {
			outputs[out.Name] = null // a gate stopped the run before it was reached
		}
	}
	return outputs, nil
}
