package facts

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// FailsOnRefusal holds where a gate surely fails although its `after` is not all ok. The run does
// not skip a gate whose `require` is false and reads a stage that said no or failed.
func (r *Reasoner) FailsOnRefusal(gate *Node) logic.Formula {
	if len(gate.Stage.After) == 0 {
		return logic.False
	}
	require := Source{gate.Attrs[kind.AttrRequire], gate.Scope}
	var refusals []logic.Formula
	for _, n := range alwaysRead(require, map[Source]bool{}) {
		refusals = append(refusals, r.And(r.Starts(n), logic.Not(r.OK(n))))
	}
	fails := r.And(r.Or(refusals...), logic.Not(r.Truth(require)))
	if when := gate.Attrs[kind.AttrWhen]; when != nil {
		fails = r.And(fails, r.in(gate.Scope).has(when), r.Truth(Source{when, gate.Scope}))
	}
	return fails
}

// alwaysRead returns the stages whose own fields are operands of an expression, directly or
// through locals. It leaves out what only some runs would look at.
func alwaysRead(src Source, seen map[Source]bool) []*Node {
	if src.Expr == nil || seen[src] {
		return nil
	}
	seen[src] = true
	operands := src.Expr.Args
	switch to := src.Scope.Resolve(src.Expr); to.Kind {
	case StageField:
		return []*Node{to.Stage}
	case Local:
		return alwaysRead(to.Source().Source, seen)
	}
	switch src.Expr.Op {
	case ir.OpCond, ir.OpTry:
		operands = operands[:1]
	case ir.OpAttr, ir.OpIndex:
		if operands[0].Op != ir.OpStage {
			return nil
		}
	case ir.OpFor, ir.OpForMap, ir.OpForGroup:
		return nil
	}
	var stages []*Node
	for _, operand := range operands {
		stages = append(stages, alwaysRead(Source{operand, src.Scope}, seen)...)
	}
	return stages
}

// skipped holds where the stage's `skipped` is true. A gate whose failure is allowed may
// fail in place of being skipped.
func (r *Reasoner) skipped(n *Node) logic.Formula {
	skipped := logic.Not(r.Starts(n))
	if n.Traits.Asserts && len(n.Stage.After) > 0 && n.Flag(kind.AttrAllowFailure) {
		return r.And(skipped, logic.Not(r.FailsOnRefusal(n)), r.Or(r.AfterOK(n), r.freeVar(n, factSkipped)))
	}
	return skipped
}
