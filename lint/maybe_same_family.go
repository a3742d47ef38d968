package lint

import "dzplan/lang/diag"

var maybeSameFamily = &rule{
	id:       "maybe-same-family",
	severity: diag.Warning,
	doc:      "A review that has no route left if its own family's work reaches it in a value or through a command.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if !n.Traits.Reviews() || p.reported[finding{sameFamilyQE.id, modelRange(n)}] || p.has(modelRange(n)) {
				continue
			}
			if conflicts := p.reviews.Risk(n); conflicts != nil {
				p.reportConflicts(n, conflicts)
			}
		}
	},
}
