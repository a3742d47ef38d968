// Package debts derives a run's debts from its view. Package debt stores the
// ones that have been closed.
package debts

import (
	"slices"

	"dzplan/cmd/internal/dzcompat"
	"dzplan/internal/debt"
	"dzplan/runtime/run"
)

// Standing returns those of a result's debts that no later round's review has replaced.
func Standing(debts []run.Debt, v *run.View) []run.Debt {
	if len(v.Stages) == 0 {
		return debts // nothing is known of the rounds
	}
	owed := Incurred(v)
	return slices.DeleteFunc(slices.Clone(debts), func(d run.Debt) bool {
		return !slices.ContainsFunc(owed, func(o debt.Debt) bool { return o.Stage == string(d.Stage) })
	})
}

// Incurred returns the debts of a run's reviews and, if its plan was written in
// loop-plan/1, of its QE steps. All are marked open: the ledger knows which are not.
func Incurred(v *run.View) (debts []debt.Debt) {
	add := func(review *run.Stage, authors []string, grade string) {
		debts = append(debts, debt.Debt{
			Run: v.ID, Stage: string(review.Address), At: review.EndedAt, Mocked: v.Settings.Mocked,
			Authors: authors, Reviewer: review.Family, Grade: grade, State: debt.Open,
		})
	}
	for _, s := range debt.LastReviews(v.Stages, node) {
		if s.Verdict.Debt {
			add(s, s.Verdict.Authors, s.Verdict.Grade)
		}
	}
	if plan := dzcompat.Of(v.Program); plan != nil {
		for _, d := range plan.Debts(v) {
			add(d.Review, d.Authors, d.Grade)
		}
	}
	return debts
}

func node(s *run.Stage) (debt.Node, []*run.Stage) {
	return debt.Node{Name: s.Name, Kind: s.Kind, Round: s.Kind == run.Round, Verdict: s.Verdict != nil}, s.Stages
}
