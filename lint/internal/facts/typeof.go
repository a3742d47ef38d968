package facts

import (
	"cmp"

	"dzplan/compiler/ir"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// typeOf recovers an expression's type, which the IR does not hold. It returns Any if it cannot.
func (t tracer) typeOf(e *ir.Expr) *types.Type {
	if e == nil {
		return types.Any
	}
	if to := t.scope.Resolve(e); to.Kind != Unresolved {
		return memo(t.finder.types, boundKey{to.Scope, e.Op, e.Name, e.Field}, types.Any, func() *types.Type {
			return cmp.Or(t.referentType(e, to), types.Any)
		})
	}
	switch e.Op {
	case ir.OpConst:
		return values.Of(e.Value)
	case ir.OpConvert, ir.OpAsList:
		return cmp.Or(e.Type, types.Any)
	case ir.OpTemplate:
		return types.String
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMod:
		return types.Number
	case ir.OpCan, ir.OpNot, ir.OpAnd, ir.OpOr, ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe, ir.OpGt, ir.OpGe:
		return types.Bool
	case ir.OpVar:
		if loop := t.binder(e.Name); loop != nil && loop.expr.Name == e.Name {
			if loop.typ == nil {
				loop.typ = elementOf(loop.outer.typeOf(loop.expr.Args[0]))
			}
			return loop.typ
		}
	case ir.OpAttr:
		of := t.typeOf(e.Args[0])
		field, _ := of.Field(e.Name)
		return cmp.Or(field.Type, of.Elem, types.Any)
	case ir.OpIndex:
		return elementOf(t.typeOf(e.Args[0]))
	case ir.OpCond:
		return oneType(t.typesOf(e.Args[1:]))
	case ir.OpTry:
		return oneType(t.typesOf(e.Args))
	case ir.OpTuple:
		return types.List(oneType(t.typesOf(e.Args)))
	case ir.OpObject:
		return t.objectType(e)
	case ir.OpFor, ir.OpForMap:
		inner := t.inside(e)
		if e.Op == ir.OpFor {
			return types.List(inner.typeOf(e.Args[2]))
		}
		return types.Map(inner.typeOf(e.Args[2]))
	case ir.OpCall:
		if f := stdlib.Func(e.Name); f != nil && !hasSpread(e) {
			result, _ := f.Check(t.typesOf(e.Args), false)
			return cmp.Or(result, types.Any)
		}
	}
	return types.Any
}

func (t tracer) typesOf(exprs []*ir.Expr) []*types.Type {
	ts := make([]*types.Type, len(exprs))
	for i, e := range exprs {
		ts[i] = t.typeOf(e)
	}
	return ts
}

func (t tracer) objectType(e *ir.Expr) *types.Type {
	var fields []types.Field
	for i := 0; i+1 < len(e.Args); i += 2 {
		name, ok := values.Text(e.Args[i].Value)
		if !ok {
			return types.Map(types.Any)
		}
		fields = append(fields, types.Field{Name: name, Type: t.typeOf(e.Args[i+1])})
	}
	return limited(types.Object(fields...))
}

// limited gives up on a large type. Locals that each read the one before twice would double it.
func limited(typ *types.Type) *types.Type {
	budget := 200
	var fits func(*types.Type) bool
	fits = func(typ *types.Type) bool {
		budget--
		for _, part := range typ.Parts() {
			if budget < 0 || !fits(part) {
				return false
			}
		}
		return true
	}
	if !fits(typ) {
		return types.Map(types.Any)
	}
	return typ
}

// oneType returns the type that values of all these types have without conversion, or Any.
func oneType(ts []*types.Type) *types.Type {
	unified, ok := typing.UnifyAll(ts)
	for _, typ := range ts {
		ok = ok && typing.Comparable(typ, unified)
	}
	if !ok {
		return types.Any
	}
	return unified
}

func elementOf(collection *types.Type) *types.Type { return oneType(collection.Parts()) }

func (t tracer) referentType(ref *ir.Expr, to Referent) *types.Type {
	var sources []*types.Type
	var outputs []types.Field
	if to.Input == nil {
		for _, d := range to.Sources() {
			typ := t.finder.tracer(d.Scope).typeOf(d.Expr)
			sources = append(sources, typ)
			outputs = append(outputs, types.Field{Name: d.Output, Type: typ})
		}
	}
	switch to.Kind {
	case Unresolved, RunValue, ItemKey:
	case RunInput, Argument:
		return to.Input.Type
	case StageField:
		if field := to.Stage.Definition().Field(ref.Field); field != nil {
			return cmp.Or(field.Type, to.Stage.Type)
		}
	case Local, State, Result:
		return oneType(sources)
	case ItemValue:
		return elementOf(sources[0])
	case Results:
		return types.List(oneType(sources))
	case Outputs:
		return limited(types.Object(outputs...))
	}
	return nil
}
