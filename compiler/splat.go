package compiler

import (
	"dzplan/compiler/ir"
	"dzplan/lang/types"
)

// splatSource returns the list that `over[*]` goes through, and the condition that keeps an
// element. A value that is not a list counts as a list of one, and null as an empty list.
func (c *checker) splatSource(splat *ir.Expr, over typed) (list typed, keep *ir.Expr) {
	keep = splat.Args[1]
	switch {
	case over.Op == ir.OpBad:
		return typed{over.Expr, types.Any}, keep
	case over.typ.Kind == types.KindAny || over.typ.Kind == types.KindNull:
		return typed{&ir.Expr{Op: ir.OpAsList, Args: []*ir.Expr{over.Expr}, Range: over.Range}, types.Any}, keep
	case !over.typ.IsSequence():
		item := &ir.Expr{Op: ir.OpVar, Name: splat.Name, Range: over.Range}
		keep = &ir.Expr{Op: ir.OpNe, Args: []*ir.Expr{item, null(over.Range)}, Range: over.Range}
		one := &ir.Expr{Op: ir.OpTuple, Args: []*ir.Expr{over.Expr}, Range: over.Range}
		return typed{one, types.Tuple(over.typ)}, keep
	case c.declaredNullable(over.Expr):
		over.Expr = &ir.Expr{Op: ir.OpAsList, Type: over.typ, Args: []*ir.Expr{over.Expr}, Range: over.Range}
	}
	return over, keep
}

// declaredNullable is a narrower [unit.nullable]: the plan itself says that e may be null.
// Using it keeps the IR and the digest of a splat over an ordinary list as they were released.
func (c *checker) declaredNullable(e *ir.Expr) bool {
	seen := map[*ir.Expr]bool{}
	found := false
	var visit func(e *ir.Expr) bool
	visit = func(e *ir.Expr) bool {
		switch {
		case seen[e]:
		case e.Op == ir.OpLocal:
			c.localAttr(e).checked.Walk(visit)
		case e.Op == ir.OpCond:
			e.Args[1].Walk(visit)
			e.Args[2].Walk(visit)
		case e.Op == ir.OpTry, e.Op == ir.OpConvert:
			return true
		case e.Op == ir.OpState:
			initial := c.scopeNamed(e.Scope).states[e.Name].attr("initial")
			found = found || initial != nil && isNull(initial.tree)
		case e.Op == ir.OpConst, e.Op == ir.OpInput:
			found = found || c.nullable(e)
		default:
			found = found || c.optionalFields[e]
		}
		seen[e] = true
		return false
	}
	e.Walk(visit)
	return found
}
