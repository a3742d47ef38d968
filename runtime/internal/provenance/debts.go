package provenance

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Debts returns the reviews that an author's family gave and that no later one
// has replaced, sorted by address.
func (x *Index) Debts(program *ir.Program) []run.Debt {
	debts := x.importedDebts(program)
	for i, v := range x.verdicts {
		review := v.result.Review
		if review == nil || !review.Debt || !x.stands(v) {
			continue
		}
		if !slices.ContainsFunc(x.verdicts[i+1:], func(later *verdict) bool { return x.replaces(later, v) }) {
			debts = append(debts, run.Debt{
				Stage: v.stage, Authors: review.Authors, Reviewer: v.result.Family, Grade: review.Grade,
			})
		}
	}
	slices.SortFunc(debts, func(a, b run.Debt) int { return cmp.Compare(a.Stage, b.Stage) })
	return debts
}

// replaces reports whether a review is a later round of an earlier one, in the
// same workspace, and took in every file that the earlier one was shown.
func (x *Index) replaces(later, earlier *verdict) bool {
	instances := x.history.Instances
	sameStage := instances[later.stage].Lineage == instances[earlier.stage].Lineage
	if !sameStage || later.workspace != earlier.workspace || !x.stands(later) {
		return false
	}
	shown := earlier.result.Review.Shown
	if shown == nil {
		return glob.Covers(later.covers, earlier.covers)
	}
	return !slices.ContainsFunc(shown, func(d history.Diff) bool {
		if len(d.Files) == 0 {
			return false
		}
		if d.Workspace != "" { // each round's patch is a change of its own
			return !slices.ContainsFunc(later.result.Review.Shown, func(again history.Diff) bool {
				return again.Workspace == d.Workspace && again.To == d.To && len(again.Files) >= len(d.Files)
			})
		}
		return len(glob.Outside(later.covers, d.Files)) > 0
	})
}
