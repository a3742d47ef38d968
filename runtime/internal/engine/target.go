package engine

// A run commits on its target: the ref that was checked out when it began. The
// target changes when one of the plan's own commands switches branch, or when a
// person accepts another. A run that has none on record takes the present one.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// chooseTarget sets the target at the start of an invocation.
func (e *Engine) chooseTarget(b Begin) {
	e.program.Plan.Body.Walk(func(s *ir.Stage) { e.watchRef = e.watchRef || kind.Of(s.Kind).AppliesPatches })
	accepted := slices.ContainsFunc(b.Changes.Accept, func(p ir.Pattern) bool { return namesMovedTarget(e.history, p) })
	if e.watchRef && (e.history.Target == "" || accepted) {
		e.setTarget(b.Ref)
	}
}

// setTarget ignores an empty ref.
func (e *Engine) setTarget(ref string) {
	if ref != "" && ref != e.history.Target {
		e.record(history.Fact{Target: ref})
	}
}

func namesMovedTarget(h *history.History, p ir.Pattern) bool {
	return slices.ContainsFunc(h.Order, func(in *history.Instance) bool {
		return in.Hold != nil && in.Hold.Reason == run.TargetMoved && p.Match(in.Address, in.Name)
	})
}

func (t *task) inSharedCheckout() bool {
	return t.engine.sharedCheckout && t.frame.workspace.addr == ""
}

// maySwitchTarget reports whether a switch of branch during the task's command counts
// as the plan's own. During a check it is more likely a person's.
func (t *task) maySwitchTarget() bool {
	return t.engine.watchRef && t.inSharedCheckout() && !t.traits().Judges
}

// awaitTarget holds a commit until the run is resumed.
func (t *task) awaitTarget(moved *effect.TargetMoved) {
	hold := t.hold(run.TargetMoved, moved.Detail)
	hold.Ref = moved.Ref
	t.await(func() *wait { return &wait{hold: hold} })
}
