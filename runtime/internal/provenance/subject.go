package provenance

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// A Scope says which changed paths a review takes on besides those of its own diff.
type Scope struct {
	Covers []string

	// InPlan reports whether a stage is part of the plan as it now is. Its work
	// is the business of some review that names it.
	InPlan func(ir.Address) bool

	All       bool // every path, whoever wrote it
	Unplanned bool // also what a person, a command or an undeclared write changed
}

// LeftOut returns the changed paths that would stay unreviewed if a review
// passed its diff, and that it should therefore be shown in full. Work that an
// earlier run, or a stage no longer in the plan, left is always among them.
func (x *Index) LeftOut(addr ir.Address, diff history.Diff, scope Scope) []effect.FileName {
	w := x.workspace(addr)
	if diff.From == w.base || !x.contents.has(w.base, diff.From, diff.To) {
		return nil
	}
	e := x.evidenceFrom(w.base, x.newVerdictSet(everyStage).addTree(w), nil)
	paths := slices.DeleteFunc(glob.Within(scope.Covers, x.withoutArtifacts(w, w.base, diff.To)), func(path effect.FileName) bool {
		start := x.contents.at(diff.From, path)
		end := x.contents.at(diff.To, path)
		if start == x.contents.at(w.base, path) {
			return true
		}
		if diff.Whole {
			return false // a diff from an older revision does not show what was put back to that revision
		}
		return len(e.reviewsOf(path, start)) > 0 || len(e.reviewsOf(path, end)) > 0
	})
	if scope.All || len(paths) == 0 {
		return paths
	}
	log := x.attributor(paths).writesIn(w, now)
	return slices.DeleteFunc(paths, func(path effect.FileName) bool {
		if w.parent == nil && x.inherited(path).Run != "" {
			return false
		}
		planned := false
		for _, write := range log[path] {
			if !write.isDeclaredWork(path) {
				continue
			}
			if !scope.InPlan(write.stage) {
				return false
			}
			content, known := x.leftAs(write.span, path)
			planned = planned || known && content == x.contents.at(diff.From, path)
		}
		return planned || !scope.Unplanned
	})
}

// PossiblyMoved returns the files that a diff creates, if it also removes a file
// that is part of the change. Git may show such a pair as a rename, without the content.
func (x *Index) PossiblyMoved(diff history.Diff) []effect.FileName {
	base := x.Base("")
	if diff.Whole || !x.contents.has(base, diff.From, diff.To) {
		return nil
	}
	var created []effect.FileName
	removesWork := false
	for _, path := range diff.Files {
		before := x.contents.at(diff.From, path)
		switch {
		case before == "":
			created = append(created, path)
		case x.contents.at(diff.To, path) == "" && before != x.contents.at(base, path):
			removesWork = true
		}
	}
	if !removesWork {
		return nil
	}
	return created
}

// isDeclaredWork reports whether a write is a patch, or an agent's within its `writes`.
func (w write) isDeclaredWork(path effect.FileName) bool {
	return w.patches != nil || w.traits.Authors() && glob.Match(w.writes, string(path))
}

// JudgingFiles returns the files of diffs that decide how work is judged.
func (x *Index) JudgingFiles(diffs []history.Diff) []effect.FileName {
	var paths []effect.FileName
	for _, d := range diffs {
		for _, path := range d.Files {
			if x.contents.has(d.From) && policy.JudgesWork(string(path), x.contents.at(d.From, path) != "") {
				paths = append(paths, path)
			}
		}
	}
	return sortedSet(paths)
}
