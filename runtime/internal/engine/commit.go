package engine

// A named branch holds the commit from which it began, and the patches of the last
// apply on it. So a verdict on those patches is a verdict on all of the branch's change.

import (
	"slices"
	"strings"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// addCommitOptions completes an order with the stage's `hooks` and `branch`.
func (t *task) addCommitOptions(apply *effect.Apply, args applyArgs) *run.Failure {
	if t.stage.Flag(kind.AttrHooks) {
		apply.HookTimeout = t.attemptTimeout()
	}
	if args.Mode != history.ModeBranch {
		return nil
	}
	apply.Branch = args.Branch
	stage, last := t.engine.history.LastOnBranch(args.Branch)
	if last == nil {
		return nil
	}
	apply.Extends = &effect.BranchTip{Commit: last.Commit, Base: last.Base}
	if other := t.engine.tasks[stage]; other == nil || other.ended == nil {
		return nil // that work is being done again
	}
	for _, earlier := range last.Patches {
		if !t.engine.includesPatch(t.patches, earlier) {
			return run.Failf(run.BadValue, "the commit would undo the patch of %s, which %s put on the branch %s; "+
				"list that patch too, or start this one's workspace `from` it", earlier.Workspace, stage, args.Branch)
		}
	}
	return nil
}

// includesPatch reports whether some patch is the wanted one, or was built on it.
func (e *Engine) includesPatch(patches []history.Patch, wanted history.Patch) bool {
	return slices.ContainsFunc(patches, func(p history.Patch) bool {
		if p.Base == wanted.Base && p.Tree == wanted.Tree {
			return true
		}
		in := e.history.Instances[p.Workspace]
		return in != nil && in.Forked != nil && e.includesPatch(in.Forked.From, wanted)
	})
}

// namesOtherBranch reports whether the task is to commit on another branch than it did before.
func (t *task) namesOtherBranch(earlier *history.Applied) bool {
	name, ok := t.attrs[kind.AttrBranch]
	return ok && earlier.Branch != "" && name.AsString() != "" && name.AsString() != earlier.Branch
}

// warnOfSkippedHooks warns once in a run, and not for a stage that sets `hooks`.
func (t *task) warnOfSkippedHooks(hooks []string) {
	warned := slices.ContainsFunc(t.engine.history.Warnings, func(w history.Warning) bool { return w.Kind == run.SkippedHooks })
	if len(hooks) > 0 && !warned && t.stage.Attrs[kind.AttrHooks] == nil {
		t.record(history.Fact{Warned: &run.Warning{Stage: t.addr, Kind: run.SkippedHooks, Detail: strings.Join(hooks, ", ")}})
	}
}
