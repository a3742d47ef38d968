package lint

import (
	"math"

	"dzplan/lang/diag"
)

var budgetMayExhaust = &rule{
	id:       "budget-may-exhaust",
	severity: diag.Warning,
	doc:      "A budget of calls that the worst case exceeds.",
	run: func(p *pass) {
		for b := range p.callBudgets() {
			// If there is no bound at all, unbounded or inconclusive reports it.
			if b.calls.Min <= b.limit && b.calls.Max > b.limit && !math.IsInf(b.calls.Max, 1) {
				p.report(p.at(b.at, "%s may make %s, but its budget is %.0f", b.of, calls(b.calls.Max), b.limit).
					WithFix("raise the budget to %.0f, or lower `attempts`, `max` or `max_items`; "+
						"`dzplan cost` shows each stage's share", b.calls.Max))
			}
		}
	},
}
