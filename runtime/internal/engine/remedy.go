package engine

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// remedy returns the changes that may get a run past its failed stages, or nil
// if a resume will try them all afresh.
func (e *Engine) remedy(failedStages []ir.Address) *run.Remedy {
	r := &run.Remedy{Replan: len(failedStages) == 0}
	for _, addr := range failedStages {
		if t := e.tasks[addr]; t.ended.Failure != nil && t.ended.Failure.Stage == addr {
			t.addRemedy(r)
		}
	}
	for _, list := range []*[]ir.Address{&r.Verdicts, &r.Redo, &r.Accept, &r.Planners} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	if len(r.Verdicts)+len(r.Redo)+len(r.Accept)+len(r.Planners) == 0 && !r.Replan {
		return nil
	}
	return r
}

func (t *task) addRemedy(r *run.Remedy) {
	switch t.ended.Failure.Reason {
	case run.UserWorkLost:
		r.Restore = t.engine.filesMayBeLost
		r.Accept = append(r.Accept, t.addr)
	case run.UndeclaredWrite:
		r.Accept = append(r.Accept, t.addr)
	case run.CommandFailed:
		r.Replan = r.Replan || t.ended.Exit != nil && len(t.ended.Exit.Withheld) > 0
	case run.GateFailed:
		t.addGateRemedy(r)
	case run.NotConverged, run.NoProgress:
		last := t.container.frames[len(t.container.frames)-1]
		r.Redo = append(r.Redo, firstWorkIn(last)...)
		addRefusals(r, last.refusalsReadBy(t.stage.Attrs[kind.AttrUntil]))
		t.addPlanChange(r)
	case run.InvariantBroken:
		if t.hasPushed() {
			r.Accept = append(r.Accept, t.addr)
			return
		}
		addRefusals(r, t.refusalsInRules())
		r.Redo = append(r.Redo, t.producers()...)
		t.addPlanChange(r)
	case run.PatchConflict, run.ProtectedPath, run.HookRefused:
		for _, p := range t.patches {
			r.Redo = append(r.Redo, p.Workspace)
		}
		if len(t.patches) == 0 {
			r.Redo = append(r.Redo, t.producers()...)
		}
		if t.ended.Failure.Reason == run.ProtectedPath {
			t.addPlanChange(r)
		}
	case run.UnresolvedConflict:
		r.Redo = append(r.Redo, t.addr)
	case run.SecretInPatch:
		r.Redo = append(r.Redo, t.addr)
		t.addPlanChange(r)
	case run.TooManyItems, run.BadDependencies, run.ValueTooLarge, run.InexactFileName, run.MissingValue, run.BadValue, run.PathEscape:
		r.Redo = append(r.Redo, t.producers()...)
		t.addPlanChange(r)
	case run.SubjectTooLarge, run.ContextExhausted:
		t.addPlanChange(r)
	case run.BudgetExhausted, run.JoinUnmet:
		// A container's budget stays spent, and too few items stay too few.
		if t.container != nil && (t.container.halt != nil || len(t.container.frames) == 0) {
			t.addPlanChange(r)
		}
	}
}

// addPlanChange offers to change the plan that the task is in. Only its planner can change a generated one.
func (t *task) addPlanChange(r *run.Remedy) {
	if g := t.frame.generated; g != nil {
		r.Planners = append(r.Planners, g.planner.addr)
		return
	}
	r.Replan = true
}

func (t *task) addGateRemedy(r *run.Remedy) {
	require := t.stage.Attrs[kind.AttrRequire]
	if refusals := t.frame.refusalsReadBy(require); len(refusals) > 0 {
		addRefusals(r, refusals)
		return
	}
	for _, s := range t.frame.readBy(require) {
		if s.task.canGiveAnotherResult() {
			r.Redo = append(r.Redo, s.task.addr)
		}
	}
	r.Accept = append(r.Accept, t.addr)
}

func addRefusals(r *run.Remedy, refusals []*task) {
	for _, t := range refusals {
		if t.traits().Judges {
			r.Verdicts = append(r.Verdicts, t.addr)
		} else {
			r.Redo = append(r.Redo, t.addr)
		}
	}
}

// refusalsInRules returns the verdicts that the task's rules ask for, and whose last answer was no.
func (t *task) refusalsInRules() []*task {
	var refusals []*task
	for _, other := range t.engine.finished {
		refusals = slices.DeleteFunc(refusals, func(earlier *task) bool { return earlier.lineage == other.lineage })
		asksFor := func(r *rule) bool { return r.selects(r.Object, other) }
		refused := other.ended.State == history.No || other.ended.TimedOut
		if refused && slices.ContainsFunc(t.guardedBy(), asksFor) {
			refusals = append(refusals, other)
		}
	}
	return refusals
}

// producers returns the stages that the task needs and that might give it other values.
func (t *task) producers() []ir.Address {
	var stages []ir.Address
	for _, name := range t.stage.Needs {
		if other := t.frame.task(name); other.canGiveAnotherResult() {
			stages = append(stages, other.addr)
		}
	}
	return stages
}

func (t *task) canGiveAnotherResult() bool {
	traits := t.traits()
	ran := t.ended != nil && t.ended.State != history.Skipped
	return ran && !traits.Asserts && !traits.AppliesPatches && !traits.Background && !traits.CleansUp
}

// firstWorkIn returns the stages of a round that ran, and that needed none of the others that did.
func firstWorkIn(f *frame) []ir.Address {
	var stages []ir.Address
	for _, s := range f.block.Stages {
		if t := f.task(s.Name); t.canGiveAnotherResult() && len(t.producers()) == 0 {
			stages = append(stages, t.addr)
		}
	}
	return stages
}
