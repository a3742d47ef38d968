package compiler

// This file checks an agent with `output = plan`, and the call that runs its plan.
// The two are in one block, so the planner can be told the call's limits before it starts.

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
)

const planType = "plan"

// isPlanType reports whether a type is `plan`, which CUE writes as a string.
func (c *checker) isPlanType(e hclsyntax.Expression) bool {
	text, _, _ := literalText(e)
	return !c.loader.generated && (text == planType || hcl.ExprAsKeyword(e) == planType)
}

// plannerOf returns the stage whose output a call's `plan` is, or nil.
func (c *checker) plannerOf(call *node) *node {
	if call.stage == nil {
		return nil
	}
	a := call.stage.attr(kind.AttrPlan)
	if a == nil || a.tree.Op != ir.OpStage || a.tree.Field != kind.FieldOutput {
		return nil
	}
	return c.stages[a.tree.Name]
}

func (c *checker) checkPlanner(planner *node) {
	var calls []*node
	for _, n := range c.stages {
		if c.plannerOf(n) == planner {
			calls = append(calls, n)
		}
	}
	switch {
	case len(calls) == 0:
		c.report(diag.Errorf(ruleid.Schema, planner.at, "no call runs the plan that %s writes, so it has no limits", planner).
			WithFix("add a call beside it, with `plan = %s.output`", planner))
	case len(calls) > 1:
		c.report(diag.Errorf(ruleid.Schema, planner.at, "%d calls run the plan that %s writes", len(calls), planner).
			WithFix("give each call a planner of its own"))
	}
}

func (c *checker) checkGeneratedCall(n *node) {
	plan := n.stage.attr(kind.AttrPlan)
	switch planner := c.plannerOf(n); {
	case plan.tree.Op == ir.OpBad:
	case planner == nil || !planner.writesPlan:
		c.report(diag.Errorf(ruleid.TypeMismatch, plan.tree.Range, "plan must be the output of an agent with `output = plan`").
			WithFix("write `plan = agent.NAME.output`, or use `source` for a file"))
	case planner.scope != n.scope:
		c.report(diag.Errorf(ruleid.Schema, plan.tree.Range, "%s and its planner are in different blocks", n).
			WithRelated(planner.at, "the planner is here").WithFix("move one of them beside the other"))
	}
	for _, name := range []string{kind.AttrSource, kind.AttrInputs} {
		if a := n.stage.attr(name); a != nil {
			c.report(diag.Errorf(ruleid.Schema, a.at, "a call with `plan` cannot have `%s`", name).
				WithFix("remove it; the planner's prompt says all that the plan needs"))
		}
	}
	if budget := n.stage.first("budget"); budget == nil || !budget.isSet("calls") {
		c.report(diag.Errorf(ruleid.Schema, n.at, "%s has no budget of calls, so nothing bounds the plan that it runs", n).
			WithFix("add `budget { calls = N }`"))
	}
}

// checkSourceCall checks that a call without `plan` has a source, and no limits.
func (c *checker) checkSourceCall(n *node) {
	if !n.stage.isSet(kind.AttrSource) {
		c.report(diag.Errorf(ruleid.Schema, n.at, "%s is missing the attribute %q", n.stage, kind.AttrSource).
			WithFix("add `source = ...`, or `plan = ...` for a plan that an agent writes"))
	}
	for _, name := range []string{kind.AttrModels, kind.AttrWrites, kind.AttrCommands} {
		if a := n.stage.attr(name); a != nil {
			c.report(diag.Errorf(ruleid.Schema, a.at, "`%s` limits only a call with `plan`", name).
				WithFix("remove it, or pass it in `inputs`"))
		}
	}
}
