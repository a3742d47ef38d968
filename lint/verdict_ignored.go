package lint

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var verdictIgnored = &rule{
	id:       "verdict-ignored",
	severity: diag.Error,
	doc:      "A check or review whose result no expression reads.",
	run: func(p *pass) {
		reads := readings{stages: map[*ir.Stage]bool{}, seen: map[*ir.Expr]bool{}, broken: map[*ir.Plan]bool{}}
		for _, s := range p.Scopes {
			for _, n := range s.Nodes {
				for _, use := range n.Uses() {
					reads.add(use.Source)
				}
			}
			if s.IsTop() {
				for _, output := range s.Plan.Outputs {
					reads.add(facts.Source{Expr: output.Value, Scope: s})
				}
			}
		}
		for _, n := range p.Nodes {
			// What did not compile may well have been meant to read it.
			if n.Traits.Judges && !reads.stages[n.Stage] && !reads.broken[n.Scope.Plan] {
				p.report(p.at(n.Range, "nothing reads the verdict of %s.%s, so the run succeeds even if it says no",
					n.Kind, n.Name).
					WithFix("require %s.%s.ok in a gate or a loop's `until`; `after` alone only skips what follows", n.Kind, n.Name))
			}
		}
	},
}

// readings gathers the stages that are read. A local counts only if it is read itself.
type readings struct {
	stages map[*ir.Stage]bool
	seen   map[*ir.Expr]bool
	broken map[*ir.Plan]bool
}

func (r readings) add(src facts.Source) {
	if r.seen[src.Expr] {
		return
	}
	r.seen[src.Expr] = true
	src.Expr.Walk(func(e *ir.Expr) bool {
		switch e.Op {
		case ir.OpBad:
			r.broken[src.Scope.Plan] = r.broken[src.Scope.Plan] || len(e.Args) == 0
		case ir.OpLocal:
			for _, definition := range src.Scope.Resolve(e).Sources() {
				r.add(definition.Source)
			}
		case ir.OpStage:
			if n := src.Scope.Resolve(e).Stage; n != nil && e.Field != kind.FieldSkipped {
				r.stages[n.Stage] = true
			}
		}
		return true
	})
}
