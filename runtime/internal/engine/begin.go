package engine

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
	"dzplan/stdlib"
)

func (e *Engine) begin(b Begin) {
	e.backends, e.attended = b.Backends, b.Attended
	if e.history.Begun() {
		e.resume(b.Changes)
	} else {
		e.state(history.Fact{Opened: &history.Opened{
			Version: history.Version, Plan: e.program.Plan.Name, Digest: e.program.Digest,
			Settings: b.Settings, Base: b.Base, Salt: b.Salt,
		}})
	}

	plan := e.program.Plan
	limits, err := e.openRoot()
	if err != nil {
		e.outcome = &outcome{failure: failureOf(err)}
		return
	}
	e.openLedger(limits)
	e.root.rules = slices.Concat(rulesOf(e.program.Invariants, ""), rulesOf(plan.Invariants, ""))
	e.anyFreshRule = anyFresh(e.program.Invariants) || anyFresh(plan.Invariants)
	plan.Body.Walk(func(s *ir.Stage) {
		e.anyFreshRule = e.anyFreshRule || s.Callee != nil && anyFresh(s.Callee.Invariants)
	})
	e.enter(e.root, func(o outcome) { e.outcome = &o })
}

// openRoot makes the plan's own frame and returns the run's budget.
func (e *Engine) openRoot() (caps, error) {
	plan := e.program.Plan
	e.root = &frame{engine: e, plan: plan, block: plan.Body, space: &space{ready: true}}
	if err := e.bindInputs(); err != nil {
		return uncapped, err
	}
	return e.runCaps()
}

func (e *Engine) bindInputs() error {
	given := map[string]cty.Value{}
	for _, in := range e.program.Plan.Inputs {
		if in.Secret {
			given[in.Name] = cty.StringVal(effect.SecretRef(e.history.Opened.Salt, in.Name))
		} else if text, ok := e.history.Settings.Inputs[in.Name]; ok && string(text) != "null" {
			v, err := values.Decode(in.Type, text)
			if err != nil {
				return fmt.Errorf("input %q: %w", in.Name, err)
			}
			given[in.Name] = v
		} else if ok {
			given[in.Name] = cty.NullVal(cty.DynamicPseudoType)
		}
	}
	return e.root.bind(given)
}

// resume settles what the last invocation left open and makes a person's changes.
func (e *Engine) resume(c run.Changes) {
	culprits := map[ir.Address]bool{}
	if closed := e.history.Closed; closed != nil {
		for _, addr := range closed.Culprits {
			culprits[addr] = true
		}
	}
	e.state(history.Fact{Resumed: &history.Resumed{Digest: e.program.Digest, Changes: c}})

	redone := slices.DeleteFunc(slices.Clone(e.history.Order), func(in *history.Instance) bool { return !names(c.Redo, in) })
	var redoneContainers []ir.Address // each is met before all that is in it
	for _, in := range e.history.Order {
		if call := in.OpenCall(); call != nil {
			e.state(history.Fact{Stage: in.Address, Called: lostCall(call.Calling)})
		}
		switch {
		case names(c.Redo, in) || slices.ContainsFunc(redoneContainers, func(a ir.Address) bool { return a.Contains(in.Address) }):
			if def := stdlib.Lookup(in.Kind); def != nil && def.Container {
				redoneContainers = append(redoneContainers, in.Address)
			}
			e.forget(in, history.Forgot{Redo: true})
		case names(c.Accept, in) && acceptable(in):
			e.accept(in)
		case culprits[in.Address], in.Ended != nil && in.Ended.By == in.Address && holdsAny(in.Address, redone):
			e.forget(in, history.Forgot{})
		case isAsking(in):
			for _, a := range c.Answers {
				if a.Pause.Match(in.Address, in.Name) {
					e.answers[in.Address] = a.Text
				}
			}
		}
	}
}

func (e *Engine) forget(in *history.Instance, how history.Forgot) {
	e.state(history.Fact{Stage: in.Address, Forgot: &how})
}

// accept takes a person's word for a result.
func (e *Engine) accept(in *history.Instance) {
	switch {
	case in.Ended == nil:
		e.state(history.Fact{Stage: in.Address, Ended: &history.Ended{State: history.OK, Exit: &effect.Exit{}}})
	case in.Ended.IfAccepted != "":
		ended := *in.Ended
		ended.State, ended.Failure, ended.IfAccepted = ended.IfAccepted, nil, ""
		e.state(history.Fact{Stage: in.Address, Ended: &ended})
	default: // stray files, and no reply worth keeping
		e.forget(in, history.Forgot{Accepted: true})
	}
}

func acceptable(in *history.Instance) bool {
	if in.Ended == nil {
		return in.StartSeq > 0 && (in.Kind == stdlib.Exec || in.Kind == stdlib.Check)
	}
	return in.Ended.IfAccepted != "" || in.Ended.Failure != nil && in.Ended.Failure.Reason == run.UndeclaredWrite && in.Ended.Before != ""
}

func isAsking(in *history.Instance) bool { return in.Hold != nil && in.Hold.Reason == run.PlanPause }

func names(patterns []ir.Pattern, in *history.Instance) bool {
	return slices.ContainsFunc(patterns, func(p ir.Pattern) bool { return p.Match(in.Address, in.Name) })
}

func holdsAny(container ir.Address, instances []*history.Instance) bool {
	return slices.ContainsFunc(instances, func(in *history.Instance) bool { return container.Contains(in.Address) })
}
