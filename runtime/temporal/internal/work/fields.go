package work

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
)

// readsField reports whether a plan, or one that it calls, reads a field of some stage.
func readsField(plan *ir.Plan, field string) bool {
	found := false
	for _, e := range expressions(plan) {
		e.Walk(func(e *ir.Expr) bool {
			found = found || e.Op == ir.OpStage && e.Field == field
			return !found
		})
	}
	return found
}

// expressions returns the expressions of a plan and its callees. Some may be nil.
func expressions(plan *ir.Plan) []*ir.Expr {
	var all []*ir.Expr
	addBindings := func(bindings []*ir.Binding) {
		for _, b := range bindings {
			all = append(all, b.Value)
		}
	}
	addBudget := func(b *ir.Budget) {
		if b != nil {
			all = append(all, b.Calls, b.USD, b.Tokens, b.Time)
		}
	}
	addPlan := func(p *ir.Plan) {
		addBudget(p.Budget)
		addBindings(p.Body.Locals)
		addBindings(p.Outputs)
	}
	addPlan(plan)
	plan.Body.Walk(func(s *ir.Stage) {
		all = slices.AppendSeq(all, maps.Values(s.Attrs))
		addBudget(s.Budget)
		for _, state := range s.States {
			all = append(all, state.Initial, state.Next)
		}
		if s.Body != nil {
			addBindings(s.Body.Locals)
		}
		if s.Callee != nil {
			addPlan(s.Callee)
		}
	})
	return all
}
