package lint

import "dzplan/lang/diag"

var budgetTooSmall = &rule{
	id:       "budget-too-small",
	severity: diag.Error,
	doc:      "A budget that even the best case exceeds.",
	run: func(p *pass) {
		for b := range p.callBudgets() {
			if b.calls.Min > b.limit {
				p.report(p.at(b.at, "%s needs at least %s, but its budget is %.0f", b.of, calls(b.calls.Min), b.limit).
					WithFix("raise the budget to %s", b.enough()))
			}
		}
	},
}
