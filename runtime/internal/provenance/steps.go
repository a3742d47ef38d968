package provenance

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A Step is one call, command or apply in the project, as a revert needs it.
type Step struct {
	Seq     history.Seq
	Stage   ir.Address
	Before  effect.Tree
	Applies bool                // its delivery has a record of its own, so the rest is empty
	Files   []effect.FileChange // that it wrote

	// Unknown are files that it may have written, and that cannot be put back: git
	// ignores them, or they may as well be a person's edits.
	Unknown []effect.FileName
}

// Steps returns what the run's stages did in the project, oldest first.
func (x *Index) Steps() []Step {
	var steps []Step
	for _, sp := range x.workspace("").spans {
		step := Step{Seq: sp.began, Stage: sp.stage, Before: sp.before.tree, Applies: sp.traits.AppliesPatches}
		if !step.Applies && !sp.traits.Polls && !sp.traits.Reviews() {
			step.Files, step.Unknown = x.directWrites(sp)
		}
		// An earlier call of the stage may have lost these, unobserved. So they come first.
		lost := slices.DeleteFunc(slices.Clone(sp.lost), func(f effect.FileChange) bool { return slices.Contains(step.Files, f) })
		if len(lost) > 0 {
			i := slices.IndexFunc(steps, func(earlier Step) bool { return earlier.Stage == sp.stage })
			if i < 0 {
				i = len(steps)
			}
			steps = slices.Insert(steps, i, Step{Seq: sp.ended, Stage: sp.stage, Before: sp.before.tree, Files: lost})
		}
		steps = append(steps, step)
	}
	return steps
}

func (x *Index) directWrites(sp *span) (written []effect.FileChange, unknown []effect.FileName) {
	from := sp.before.tree
	if sp.traits.CallsModel {
		from = sp.found // a retry is measured from before a person's edits in between
	}
	if sp.measured != nil {
		for _, path := range sp.measured.Changed {
			if _, inTrees := sp.left[path]; !inTrees {
				unknown = append(unknown, path)
			}
		}
	}
	after := sp.firstAfter()
	paths, known := x.Diff(from, after.tree)
	if !known {
		paths = slices.Sorted(maps.Keys(sp.left))
	}
	trusted := x.measuredAtOnce(sp) || !x.stoppedBetween(sp.before.seq, after.seq)
	for _, path := range sortedSet(x.ownFiles(sp, paths)) {
		change, changed := x.changeBetween(from, after.tree, path)
		if !known {
			change, changed = x.changeOf(sp, path)
		}
		switch {
		case !changed:
		case trusted || glob.Match(sp.writes, string(path)):
			written = append(written, change)
		default:
			unknown = append(unknown, path)
		}
	}
	return written, unknown
}

// measuredAtOnce is false for a call that only a resume measured, since a person may have edited files before that.
func (x *Index) measuredAtOnce(sp *span) bool {
	return sp.measured != nil && !x.history.HasFact(sp.began, sp.ended, func(f history.Fact) bool { return f.Resumed != nil })
}

// stoppedBetween reports whether the run waited for a person between two facts.
func (x *Index) stoppedBetween(from, to history.Seq) bool {
	held := false
	for _, f := range x.history.Facts(from, min(to, x.seq)) {
		if f.Resumed != nil || held && (f.Started != nil || f.Ended != nil) {
			return true
		}
		held = held || f.Held != nil
	}
	return false
}
