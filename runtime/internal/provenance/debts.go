package provenance

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Debts returns the reviews that an author's family gave and that no later one
// has replaced, sorted by address.
func (x *Index) Debts(program *ir.Program) []run.Debt {
	debts := x.importedDebts(program)
	for stage, ended := range x.OwedReviews() {
		debts = append(debts, run.Debt{
			Stage: stage, Authors: ended.Review.Authors, Reviewer: ended.Family, Grade: ended.Review.Grade,
		})
	}
	slices.SortFunc(debts, func(a, b run.Debt) int { return cmp.Compare(a.Stage, b.Stage) })
	return debts
}

// OwedReviews returns, by stage, the result of each review that has left a debt.
func (x *Index) OwedReviews() map[ir.Address]*history.Ended {
	owed := map[ir.Address]*history.Ended{}
	for i, v := range x.verdicts {
		review := v.result.Review
		if review == nil || !review.Debt {
			continue
		}
		// To waive a review is not to look at the work again.
		since := slices.DeleteFunc(slices.Clone(x.verdicts[i+1:]), func(later *verdict) bool { return later.result.Waiver != nil })
		replaced := slices.ContainsFunc(since, func(later *verdict) bool { return x.replaces(later, v) })
		if x.stands(v) && !replaced || !x.stands(v) && x.workRemains(v, since) {
			owed[v.stage] = v.result
		}
	}
	return owed
}

// workRemains reports whether the project still has a change that a review passed, and that
// no later review was shown. A redo or a new plan withdraws the review, but the work may
// have shipped on its word, so that does not cancel its debt.
func (x *Index) workRemains(v *verdict, since []*verdict) bool {
	now := x.Latest("")
	if !v.passed() || !x.contents.has(x.Base(""), now) {
		return false
	}
	changed := x.contents.diff(x.Base(""), now)
	return slices.ContainsFunc(changed, func(path effect.FileName) bool {
		wasShown := func(v *verdict) bool {
			hasPath := func(d history.Diff) bool { return slices.Contains(d.Files, path) }
			return v.result.Review != nil && slices.ContainsFunc(x.diffsOf(v), hasPath)
		}
		return wasShown(v) && !slices.ContainsFunc(since, wasShown)
	})
}

// replaces reports whether a review is a later round of an earlier one, in the
// same workspace, and took in every file that the earlier one was shown.
func (x *Index) replaces(later, earlier *verdict) bool {
	if !x.sameLineage(later, earlier) || later.result.Review == nil || later.workspace != earlier.workspace || !x.stands(later) {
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
