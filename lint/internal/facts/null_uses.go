package facts

// This file says where a null fails the run.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/verbs"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
	"dzplan/stdlib"
)

// A NullUse describes a null that reaches an operation which refuses it.
type NullUse struct {
	Use      string      // why it needs a value, such as "it is used in a template"
	Type     *types.Type // of the expression
	Elements bool        // the null is an element of the expression's value
	Read     *ir.Expr    // the read of a field or element of the null, if that is the use
	Cause    NullCause
}

const (
	asCondition = "it is used as a condition"
	asKey       = "it is used as a key"
)

func (t tracer) nullUse(e *ir.Expr, use string) []Failure { return t.nullUseAt(e, nil, use) }

// elementNulls finds the null elements of a collection, at their own places if they are written out.
func (t tracer) elementNulls(e *ir.Expr, use string) []Failure {
	var found []Failure
	switch {
	case e.Op == ir.OpConvert, e.Op == ir.OpSpread:
		return t.elementNulls(e.Args[0], use)
	case e.Op == ir.OpTuple, e.Op == ir.OpObject:
		for i, arg := range e.Args {
			if e.Op == ir.OpTuple || i%2 == 1 {
				found = append(found, t.nullUse(arg, use)...)
			}
		}
	case e.Op == ir.OpCond:
		for i, branch := range e.Args[1:] {
			found = append(found, t.guarded(e.Args[0], i == 0, t.elementNulls(branch, use))...)
		}
	case e.Op == ir.OpCall && e.Name == "concat" && !hasSpread(e):
		for _, arg := range e.Args {
			found = append(found, t.elementNulls(arg, use)...)
		}
	default:
		return t.nullUseAt(e, valuePath{anyElement}, use)
	}
	return found
}

func (t tracer) nullUseAt(e *ir.Expr, path valuePath, use string) []Failure {
	for e.Op == ir.OpConvert {
		e = e.Args[0]
	}
	n := t.null(e, path)
	if n.where == logic.False {
		return nil
	}
	return []Failure{{
		Source: Source{e, t.scope}, where: n.where, subject: t.eval(e),
		Null: &NullUse{Use: use, Type: t.typeOf(e), Elements: len(path) > 0, Cause: n.cause},
	}}
}

// attributeNulls finds the nulls that a stage's attribute refuses. Attr may be nil.
func (t tracer) attributeNulls(attr *kind.Attr, e *ir.Expr) []Failure {
	if attr == nil {
		return nil
	}
	var found []Failure
	if attr.Required || attr.Name == kind.AttrWhen || attr.Name == kind.AttrUntil {
		written := e
		if e.Op == ir.OpCond && e.Args[0].Op == ir.OpEq && e.Args[0].Range == e.Range && isNullConstant(e.Args[1]) {
			written = e.Args[0].Args[0] // the compiler added the test, to put one value in a list
		}
		found = t.nullUse(written, "`"+attr.Name+"` needs a value")
	}
	if attr.OneOrMany || attr.Type != nil && attr.Type.Elem != nil {
		found = append(found, t.elementNulls(e, "`"+attr.Name+"` cannot hold a null")...)
	}
	return found
}

// operandNulls finds the nulls that an operation refuses, if it evaluates all of its operands.
func (t tracer) operandNulls(e *ir.Expr) []Failure {
	var found []Failure
	switch e.Op {
	case ir.OpTemplate:
		for _, arg := range e.Args {
			found = append(found, t.nullUse(arg, "it is used in a template")...)
		}
	case ir.OpNot:
		return t.nullUse(e.Args[0], asCondition)
	case ir.OpNeg, ir.OpLt, ir.OpLe, ir.OpGt, ir.OpGe, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMod:
		for _, arg := range e.Args {
			found = append(found, t.nullUse(arg, "it is used as a number")...)
		}
	case ir.OpObject:
		for pair := range slices.Chunk(e.Args, 2) {
			found = append(found, t.nullUse(pair[0], asKey)...)
		}
	case ir.OpAttr, ir.OpIndex:
		found = t.nullUse(e.Args[0], "a part of it is read")
		for _, f := range found {
			f.Null.Read = e
		}
		if e.Op == ir.OpIndex {
			found = append(found, t.nullUse(e.Args[1], asKey)...)
		}
	case ir.OpCall:
		return t.argumentNulls(e)
	}
	return found
}

func (t tracer) argumentNulls(call *ir.Expr) []Failure {
	f := stdlib.Func(call.Name)
	if f == nil || len(call.Args) == 0 {
		return nil
	}
	use := "it is given to " + call.Name + "()"
	var found []Failure
	for i, arg := range call.Args {
		param := f.Params[min(i, len(f.Params)-1)]
		var nulls []Failure
		if arg.Op == ir.OpSpread {
			found = append(found, t.nullUse(arg.Args[0], use)...)
			nulls = t.elementNulls(arg, use)
		} else {
			nulls = t.nullUse(arg, use)
		}
		if len(nulls) > 0 && t.refusesNull(call, f, i) {
			found = append(found, nulls...)
		}
		if elem := param.Type.Elem; elem != nil && elem.Kind != types.KindAny && !skipsNullElements(f) {
			found = append(found, t.elementNulls(arg, use)...)
		}
	}
	return found
}

func skipsNullElements(f *stdlib.Function) bool {
	return f.Name == "compact" || f.Name == "alltrue" || f.Name == "anytrue"
}

func (t tracer) refusesNull(call *ir.Expr, f *stdlib.Function, i int) bool {
	if skipsNullElements(f) {
		return true
	}
	if i > 0 && (f.Name == "format" || f.Name == "formatlist") {
		format, _ := t.constantText(call.Args[0])
		return slices.ContainsFunc(verbs.Parse(format), func(v verbs.Verb) bool {
			return v.Arg == i && v.Letter != 'v'
		})
	}
	args := slices.Repeat([]*types.Type{types.Any}, max(len(call.Args), len(f.Params)))
	args[i] = types.Null
	_, err := f.Check(args, false)
	return err != nil
}

func hasSpread(call *ir.Expr) bool {
	return len(call.Args) > 0 && call.Args[len(call.Args)-1].Op == ir.OpSpread
}
