package provenance

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A Rule is the B of `every A after fresh B`.
type Rule struct {
	Selects  func(ir.Address) bool
	CoversOf func(ir.Address) []string
	Covers   [][]string // of every B in the plan
}

// Covered reports whether the rule asks for a verdict on a path.
func (r Rule) Covered(path effect.FileName) bool {
	return slices.ContainsFunc(r.Covers, func(covers []string) bool { return glob.Match(covers, string(path)) })
}

// A Gap is a path that lacks a passed verdict on its present content.
type Gap struct {
	Path    effect.FileName
	Cause   Cause
	Verdict ir.Address // the one to blame; empty for NoVerdict

	// Repeatable means that the verdict, given again, would be about the files in question.
	Repeatable bool
	VoidedBy   []effect.FileName // for Void
	Waived     bool              // a person accepted the verdict, which did not pass
}

// A Cause says why there is a gap.
type Cause int

// The causes.
const (
	NoVerdict Cause = iota // none that covers the path has been given
	Changed                // the path has changed since
	Void                   // covered files changed while it was given
	Rejected               // it said no to this content
	Hidden                 // the reviewer could not read the file
	NotShown               // some of the path's change is outside the review's subject
)

// GapsInTree returns what a rule lacks for a stage that is about to act on a
// workspace's tree. What the stage's own unfinished attempts wrote is exempt.
// It reports false if a tree that it needs is gone from the store.
func (x *Index) GapsInTree(rule Rule, addr ir.Address, tree effect.Tree, stage ir.Address) ([]Gap, bool) {
	w := x.workspace(addr)
	base := x.Base("")
	if !x.contents.has(base, tree) {
		return nil, false
	}
	e := x.evidenceFrom(base, x.newVerdictSet(rule.Selects).addTree(w), rule.CoversOf)
	gaps := e.gaps(rule, w, tree)
	ignored := x.ignoredWrites(w)
	for _, path := range slices.Sorted(maps.Keys(ignored)) {
		if rule.Covered(path) && ignored[path].stage != stage && len(e.checksAfter(path, ignored[path])) == 0 {
			gaps = append(gaps, Gap{Path: path, Cause: Hidden})
		}
	}
	return slices.DeleteFunc(gaps, func(g Gap) bool { return x.isUnfinishedWork(w, stage, tree, g.Path) }), true
}

// GapsInPatches is GapsInTree for a stage that acts on patches. It also reports
// whether any verdict has passed on them.
func (x *Index) GapsInPatches(rule Rule, patches []history.Patch) (gaps []Gap, anyPassed bool) {
	captures := x.captures(patches)
	for _, p := range captures {
		set := x.verdictsOnPatch(p, captures, rule.Selects)
		anyPassed = anyPassed || set.anyPassed()
		if !x.contents.has(p.Base, p.Tree) {
			return nil, false
		}
		for _, gap := range x.evidenceFrom(p.Base, set, rule.CoversOf).gaps(rule, p.workspace, p.Tree) {
			gap.Repeatable = gap.Repeatable && gap.Cause == Void // no verdict there comes after the patch
			gaps = append(gaps, gap)
		}
	}
	return gaps, anyPassed
}

// GapsInCommit returns the paths that lack a verdict in a commit that an apply made in
// a workspace. Those that its present tree still has as committed are left to GapsInTree.
func (x *Index) GapsInCommit(rule Rule, addr ir.Address, tree effect.Tree, apply *history.Ended) []effect.FileName {
	base := x.Base("")
	if !x.contents.has(base, tree, apply.Tree) {
		return nil
	}
	e := x.evidenceFrom(base, x.newVerdictSet(rule.Selects).addTree(x.workspace(addr)), rule.CoversOf)
	var paths []effect.FileName
	for _, p := range apply.Applied.Patches {
		for _, path := range p.Files {
			// The two differ if the patch was merged with other edits to the file.
			passed := func(version effect.Tree) bool {
				return x.contents.has(version) && e.vouchesFor(path, x.contents.at(version, path))
			}
			replaced := x.contents.at(tree, path) != x.contents.at(apply.Tree, path)
			if rule.Covered(path) && replaced && !passed(apply.Tree) && !passed(p.Tree) {
				paths = append(paths, path)
			}
		}
	}
	return sortedSet(paths)
}

// gaps looks at the change, and also at each path that has gone back to the
// base since a verdict in this workspace: what passed may have depended on it.
func (e *evidence) gaps(rule Rule, w *workspace, tree effect.Tree) []Gap {
	paths := e.withoutArtifacts(w, e.base, tree)
	for _, j := range e.verdicts {
		if (j.valid || j.result.Waiver != nil && e.contents.has(j.tree)) && j.workspace == w {
			paths = append(paths, glob.Within(j.covers, e.withoutArtifacts(w, j.tree, tree))...)
		}
	}
	artifacts := e.checkOutputs(w)
	var gaps []Gap
	for _, path := range sortedSet(paths) {
		content := e.contents.at(tree, path)
		isNewArtifact := artifacts[path][content] == artifact && e.contents.at(e.base, path) == ""
		if rule.Covered(path) && !isNewArtifact && !e.vouchesFor(path, content) {
			gaps = append(gaps, e.explain(w, path, content))
		}
	}
	return gaps
}

// explain blames the latest verdict that covers a path, and prefers one given in this workspace.
func (e *evidence) explain(w *workspace, path effect.FileName, content effect.Content) Gap {
	var latest *judged
	for i, j := range e.verdicts {
		if glob.Match(j.covers, string(path)) && (latest == nil || j.workspace == w || latest.workspace != w) {
			latest = &e.verdicts[i]
		}
	}
	if latest == nil {
		return Gap{Path: path, Cause: NoVerdict}
	}
	gap := Gap{Path: path, Verdict: latest.stage, Repeatable: latest.workspace == w, VoidedBy: latest.voidedBy}
	gap.Waived = latest.result.Waiver != nil
	review := latest.result.Review
	sawContent := e.saw(*latest, path, content) || e.diffEndsIn(latest.verdict, path, content)
	switch {
	case len(latest.voidedBy) > 0:
		gap.Cause = Void
	case !sawContent:
		gap.Cause = Changed
	case !latest.passed():
		gap.Cause = Rejected
	case review == nil || review.Shown == nil: // the first release recorded too little
		gap.Cause = Changed
	case slices.Contains(review.Hidden, path):
		gap.Cause = Hidden
	default:
		gap.Cause = NotShown
	}
	return gap
}

func (e *evidence) diffEndsIn(v *verdict, path effect.FileName, content effect.Content) bool {
	return v.result.Review != nil && slices.ContainsFunc(e.diffsOf(v), func(d history.Diff) bool {
		return slices.Contains(d.Files, path) && e.contents.has(d.To) && e.contents.at(d.To, path) == content
	})
}

// isUnfinishedWork reports whether a path is as a stage's own failed or interrupted attempt left it.
// After a kill nobody saw how it left the path, and a person may have edited it since.
func (x *Index) isUnfinishedWork(w *workspace, stage ir.Address, tree effect.Tree, path effect.FileName) bool {
	for _, sp := range slices.Backward(w.spans) {
		if sp.stage != stage {
			continue
		}
		if sp.succeeded {
			return false
		}
		if sp.after == "" {
			continue
		}
		changed, _ := x.filesOf(sp)
		if glob.Match(sp.writes, string(path)) && slices.Contains(changed, path) {
			content, known := x.leftAs(sp, path)
			return known && content == x.contents.at(tree, path)
		}
	}
	return false
}

// UnfinishedWork returns those of paths that are as a stage's own failed or interrupted attempts left them.
func (x *Index) UnfinishedWork(addr, stage ir.Address, tree effect.Tree, paths []effect.FileName) []effect.FileName {
	return slices.DeleteFunc(slices.Clone(paths), func(path effect.FileName) bool {
		return !x.isUnfinishedWork(x.workspace(addr), stage, tree, path)
	})
}
