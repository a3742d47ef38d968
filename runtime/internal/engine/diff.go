package engine

// A stage's `diff` is made after its result is recorded and before anything goes on
// from it, and only if its plan reads it. It is recorded too, so a resume sees the same text.

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/reads"
)

// diffsRead returns the names of the stages of a plan whose `diff` it reads.
func (e *Engine) diffsRead(plan *ir.Plan) map[string]bool {
	if names, ok := e.diffReads[plan]; ok {
		return names
	}
	names := reads.Stages(plan, kind.FieldDiff)
	if e.diffReads == nil {
		e.diffReads = map[*ir.Plan]map[string]bool{}
	}
	e.diffReads[plan] = names
	return names
}

func (t *task) diffIsRead() bool { return t.engine.diffsRead(t.frame.plan)[t.stage.Name] }

// insideDiff reports whether the task's changes are part of a container's `diff` that is read.
func (t *task) insideDiff() bool {
	owner := t.frame.owner
	return owner != nil && (owner.diffIsRead() || owner.insideDiff())
}

// awaitDiff orders the task's diff if that is needed and missing, and reports
// whether the task must wait. It then calls then.
func (t *task) awaitDiff(ended *history.Ended, then func()) bool {
	if !t.diffIsRead() || t.instance().Diffed != nil || t.diffError != nil {
		return false
	}
	if !isGiven(kind.Lookup(t.stage.Kind).Field(kind.FieldDiff).Given, ended.State) {
		return false
	}
	diff, authors := t.change(ended)
	if len(diff.Files) == 0 {
		t.record(history.Fact{Diffed: &history.Diffed{}})
		return false
	}
	t.await(func() *wait {
		orderIn(t.engine.root.workspace, t, &diff, func(status effect.Status, r effect.DiffResult) {
			switch {
			case status.Interrupted:
				t.await(t.next)
				return
			case status.Failure != nil:
				t.diffError = status.Failure
			default:
				t.record(history.Fact{Diffed: &history.Diffed{Stream: r.Diff, Authors: authors}})
			}
			then()
		})
		return nil
	})
	return true
}

// change returns the trees and files of the task's diff, and its authors.
func (t *task) change(ended *history.Ended) (effect.Diff, policy.Authors) {
	index := t.engine.provenance()
	if p := ended.Patch; p != nil {
		return effect.Diff{TreePair: effect.TreePair{From: p.Base, To: p.Tree}, Files: p.Files}, index.AuthorsOfPatch(p.Patch)
	}
	return index.ChangeBy(t.frame.workspace.addr, t.addr)
}

func diffField(t *task) (cty.Value, error) {
	if t.diffError != nil {
		return null, t.diffError
	}
	return streamValue(t, kind.FieldDiff, t.instance().Diffed.Stream)
}
