package engine

// A "no" must not vanish. A gate that requires a verdict fails on a no even if it
// would otherwise be skipped or never reached, and the result lists each final
// no that nothing acted on.

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
)

// refusalsReadBy returns the stages that an expression reads and that said no or failed.
func (f *frame) refusalsReadBy(e *ir.Expr) []*task {
	if !f.engine.anyRefusal {
		return nil
	}
	var refusals []*task
	for _, s := range f.readBy(e) {
		if state := s.task.ended.State; state == history.No || state == history.Failed {
			refusals = append(refusals, s.task)
		}
	}
	return refusals
}

// heed notes that the plan has acted on the refusals that an expression reads.
func (f *frame) heed(e *ir.Expr) {
	for _, t := range f.refusalsReadBy(e) {
		t.heeded = true
	}
}

// requiresRefusal reports whether the task is a gate that cannot pass because of
// a stage that said no or failed, whatever the stages that have not ended would say.
func (t *task) requiresRefusal() bool {
	if !t.traits().Asserts {
		return false
	}
	require := t.stage.Attrs[kind.AttrRequire]
	refusals := slices.DeleteFunc(t.frame.refusalsReadBy(require), func(other *task) bool { return other.stoppedRun })
	if len(refusals) == 0 {
		return false
	}
	if when := t.stage.Attrs[kind.AttrWhen]; when != nil {
		if v, _ := (&preview{assumeOK: true}).value(t.frame, when); !v.RawEquals(cty.True) {
			return false
		}
	}
	v, known := (&preview{assumeOK: true}).value(t.frame, require)
	return !known || !v.RawEquals(cty.True)
}

// runUnreachedGates runs a gate that a stop kept from opening and that requires
// a refusal, and reports whether there was one.
func (f *frame) runUnreachedGates() bool {
	if f.engine.stopped == "" || f.failure != nil {
		return false
	}
	for _, s := range f.block.Stages {
		if t := f.task(s.Name); t.ended == nil && s.Text(kind.AttrStop) == "" && t.requiresRefusal() {
			f.active++
			t.overrule()
			return true
		}
	}
	return false
}

// overrule ends a gate for which requiresRefusal holds.
func (t *task) overrule() {
	attrs := t.stage.Attrs
	closeGate(t, gateArgs{Require: attrs[kind.AttrRequire], Message: attrs[kind.AttrMessage], Stop: t.stage.Text(kind.AttrStop)})
}

// unheeded returns the verdicts whose last answer was a no that stopped nothing.
func (e *Engine) unheeded() []ir.Address {
	last := map[ir.Address]*task{}
	for _, t := range e.finished {
		if state := t.ended.State; t.traits().GivesVerdict() && (state == history.OK || state == history.No) {
			last[t.lineage] = t
		}
	}
	var unheeded []ir.Address
	for _, lineage := range slices.Sorted(maps.Keys(last)) {
		if t := last[lineage]; t.ended.State == history.No && !t.heeded {
			unheeded = append(unheeded, t.addr)
		}
	}
	return unheeded
}
