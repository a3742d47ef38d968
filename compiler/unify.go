package compiler

// In Terraform, concat converts lists to one element type but leaves tuples alone,
// and lookup converts its default for a map but not for an object. The run cannot
// tell those apart, so the checker inserts the conversions.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/typing"
	"dzplan/lang/types"
)

// unifyArguments converts the arguments of concat and lookup in place.
func (c *checker) unifyArguments(name string, args []typed) {
	switch {
	case name == "concat" && len(args) > 1 && !slices.ContainsFunc(args, c.isStructural):
		lists := make([]*types.Type, len(args))
		for i, arg := range args {
			lists[i] = arg.typ
		}
		list, ok := typing.UnifyKeepingObjects(lists)
		if !ok || list.Kind != types.KindList {
			return
		}
		for i, arg := range args {
			if needsConversion(arg.typ, list) {
				args[i] = typed{c.convert(arg, wanted{list, "a list"}), list}
			}
		}
	case name == "lookup" && len(args) == 3 && args[0].typ.Kind == types.KindMap && !c.isStructural(args[0]):
		args[2] = c.lookupDefault(args[2], args[0].typ.Elem)
	}
}

// lookupDefault converts a default to the map's element type, if it can be converted.
func (c *checker) lookupDefault(fallback typed, elem *types.Type) typed {
	from := fallback.typ
	switch {
	case from.Kind == types.KindString && (elem.Kind == types.KindNumber || elem.Kind == types.KindBool):
		parsed := &ir.Expr{
			Op: ir.OpCall, Name: "to" + string(elem.Kind), Args: []*ir.Expr{fallback.Expr}, Range: fallback.Range,
		}
		if v, err := parsed.Eval(c.consts); err == nil && v.IsKnown() {
			return typed{parsed, elem}
		} else if err == nil && fallback.IsRef() {
			either := &ir.Expr{Op: ir.OpTry, Args: []*ir.Expr{parsed, fallback.Expr}, Range: fallback.Range}
			return typed{either, types.Any}
		}
	case from.Kind != types.KindAny && typing.Assignable(from, elem) && needsConversion(from, elem):
		return typed{c.convert(fallback, wanted{elem, "the default"}), elem}
	}
	return fallback
}

// isStructural reports whether Terraform would hold t as a tuple or an object, which is
// also true of some expressions that are typed as lists and maps here, such as a `for`.
func (c *checker) isStructural(t typed) bool {
	for t.Op == ir.OpLocal && c.localAttr(t.Expr).progress == checked {
		t = c.localAttr(t.Expr).checked
	}
	return t.typ.Elem == nil || c.structural[t.Expr]
}

// returnsStructural reports whether Terraform's function returns a tuple or an object.
func (c *checker) returnsStructural(name string, args []typed) bool {
	switch name {
	case "flatten":
		return true
	case "concat", "merge", "coalescelist":
		return slices.ContainsFunc(args, c.isStructural)
	case "reverse", "slice", "values":
		return c.isStructural(args[0])
	case "zipmap":
		return c.isStructural(args[len(args)-1])
	}
	return false
}
