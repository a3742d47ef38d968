// Package reads tells which fields of its stages a plan reads.
package reads

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
)

// Field reports whether a plan, or one that it calls, reads a field of some stage.
func Field(plan *ir.Plan, field string) bool {
	found := len(Stages(plan, field)) > 0
	plan.Body.Walk(func(s *ir.Stage) {
		found = found || s.Callee != nil && len(Stages(s.Callee, field)) > 0
	})
	return found
}

// Stages returns the names of a plan's own stages of which it reads a field.
func Stages(plan *ir.Plan, field string) map[string]bool {
	names := map[string]bool{}
	for _, e := range expressions(plan) {
		e.Walk(func(e *ir.Expr) bool {
			if e.Op == ir.OpStage && e.Field == field {
				names[e.Name] = true
			}
			return true
		})
	}
	return names
}

// expressions returns the expressions of a plan, without those of its callees. Some may be nil.
func expressions(plan *ir.Plan) []*ir.Expr {
	all := slices.Concat(inBudget(plan.Budget), inBlock(plan.Body))
	for _, output := range plan.Outputs {
		all = append(all, output.Value)
	}
	return all
}

func inBudget(b *ir.Budget) []*ir.Expr {
	if b == nil {
		return nil
	}
	return []*ir.Expr{b.Calls, b.USD, b.Tokens, b.Time}
}

func inBlock(b *ir.Block) []*ir.Expr {
	if b == nil {
		return nil
	}
	var all []*ir.Expr
	for _, local := range b.Locals {
		all = append(all, local.Value)
	}
	for _, s := range b.Stages {
		all = slices.AppendSeq(all, maps.Values(s.Attrs))
		all = append(all, inBudget(s.Budget)...)
		all = append(all, inBlock(s.Body)...)
		for _, state := range s.States {
			all = append(all, state.Initial, state.Next)
		}
	}
	return all
}
