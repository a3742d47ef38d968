package reviewcmd

import (
	"dzplan/cmd/internal/dzcompat"
	"dzplan/compiler/ir"
	"dzplan/internal/debt"
	"dzplan/runtime/run"
)

// incurredBy returns a run's debts. All are marked open: the ledger knows which are not.
func incurredBy(v *run.View) (debts []debt.Debt) {
	owed := v.Debts
	if plan := dzcompat.Of(v.Program); plan != nil {
		owed = plan.Graded(v, owed)
	}
	for _, d := range owed {
		at := v.StartedAt // for a review that a new plan no longer has
		for _, review := range v.Find(ir.Pattern(d.Stage)) {
			if review.Address == d.Stage && !review.EndedAt.IsZero() {
				at = review.EndedAt
			}
		}
		debts = append(debts, debt.Debt{
			Run: v.ID, Stage: string(d.Stage), At: at, Mocked: v.Settings.Mocked,
			Authors: d.Authors, Reviewer: d.Reviewer, Grade: d.Grade, State: debt.Open,
		})
	}
	return debts
}
