package engine

// A redo runs again all that depends on a stage. It must not thereby repeat a
// command that is not idempotent, or land a patch twice. Such a stage keeps its
// result if nothing that it acts on has changed, and otherwise a person decides.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// earlierResult returns what the task did before, unless it is to run because its own definition changed.
func (t *task) earlierResult() *history.Done {
	in := t.instance()
	if in == nil || in.StartSeq > t.depSeq {
		return nil
	}
	return in.Done
}

// keepEarlierCommand reports whether the task will not run its command, because it has done so before.
func (t *task) keepEarlierCommand() bool {
	done := t.earlierResult()
	if done == nil {
		return false
	}
	e := t.engine
	filesAreGone := t.frame.workspace.forkSeq() > done.Seq
	same := done.Key == t.key && !filesAreGone && !e.workedAgainSince(done.Seq) && !e.provenance().ChangedSince(t.addr)
	switch {
	case same || e.keeping[t.addr]:
		t.keep()
	case e.redoneSince(done.Seq):
		t.askBeforeRepeating("it has run before, and is not idempotent", filesAreGone)
	default:
		return false // a changed plan has given it new work
	}
	return true
}

// keepLandedPatches returns the patches of an apply that it has yet to land. If
// decided is true, the task is not to run.
func (t *task) keepLandedPatches(mode string) (toLand []history.Patch, decided bool) {
	in := t.instance()
	if in == nil || in.Done == nil || in.Done.Ended.Applied == nil || in.Done.Ended.Applied.Mode != mode || t.recordIsCurrent() {
		return t.patches, false
	}
	if t.namesOtherBranch(in.Done.Ended.Applied) {
		return t.patches, false
	}
	landed := in.Done.Ended.Applied.Patches
	hasLanded := func(p history.Patch) bool {
		return slices.ContainsFunc(landed, func(l history.Patch) bool { return l.Base == p.Base && l.Tree == p.Tree })
	}
	// A workspace that was not forked again has its earlier change in its new patch.
	includesLanded := func(p history.Patch) bool {
		return t.engine.history.Instances[p.Workspace].ForkSeq < in.Done.Seq && slices.ContainsFunc(landed, func(l history.Patch) bool {
			return l.Workspace == p.Workspace && len(l.Files) > 0
		})
	}
	toLand = slices.DeleteFunc(slices.Clone(t.patches), hasLanded)
	switch {
	case len(toLand) == 0 && len(t.patches) == len(landed), t.engine.keeping[t.addr]:
		t.keep()
		return nil, true
	case mode == history.ModeBranch:
		return t.patches, false
	case slices.ContainsFunc(toLand, includesLanded) && t.engine.redoneSince(in.Done.Seq):
		t.askBeforeRepeating("it has landed an earlier patch of the same workspace", false)
		return nil, true
	}
	return toLand, false
}

func (t *task) keep() {
	t.record(history.Fact{Kept: &history.Kept{Key: t.key}})
	t.replay()
}

func (t *task) askBeforeRepeating(detail string, mustRun bool) {
	t.await(func() *wait {
		hold := t.hold(run.WouldRepeat, detail)
		hold.MustRun = mustRun
		hold.Redo = t.engine.notRepeated()
		return &wait{hold: hold}
	})
}

// notRepeated returns the instances that have had an effect, and that this invocation has not yet ended.
func (e *Engine) notRepeated() []ir.Address {
	unrepeatable := map[string]bool{}
	e.root.eachStage(func(t *task) bool {
		traits := t.traits()
		unrepeatable[t.name] = traits.AppliesPatches || (traits.Acts() || traits.Checks()) && !t.stage.Flag(kind.AttrIdempotent)
		return true
	})
	var stages []ir.Address
	for _, in := range e.history.Order {
		if t := e.tasks[in.Address]; in.Done != nil && unrepeatable[in.Name] && (t == nil || t.ended == nil) {
			stages = append(stages, in.Address)
		}
	}
	return stages
}

func (e *Engine) redoneSince(seq history.Seq) bool {
	return e.history.HasFact(seq, e.history.Seq, func(f history.Fact) bool { return f.Forgot != nil && f.Forgot.Redo })
}

// workedAgainSince reports whether, in a later invocation than that of a fact, a
// stage has run that does more than judge. Only the stages that have ended count:
// the others come after the one that asks.
func (e *Engine) workedAgainSince(seq history.Seq) bool {
	resumed := false
	for _, f := range e.history.FactsAfter(seq) {
		resumed = resumed || f.Resumed != nil
		if !resumed || f.Started == nil {
			continue
		}
		traits := kind.Of(f.Started.Kind)
		works := traits.Authors() || traits.AppliesPatches || traits.Acts() || traits.SavesText
		if t := e.tasks[f.Stage]; works && t != nil && t.ended != nil {
			return true
		}
	}
	return false
}
