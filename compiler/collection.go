package compiler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

func (c *checker) tuple(e *ir.Expr, want wanted) typed {
	out := withoutArgs(e)
	elems := make([]*types.Type, len(e.Args))
	each := want.element(types.KindList, types.KindSet)
	for i, arg := range e.Args {
		if want.is(types.KindTuple) && len(want.typ.Elems) == len(elems) {
			each = wanted{want.typ.Elems[i], "an element of " + want.what}
		}
		t := c.part(arg, each)
		out.Args = append(out.Args, t.Expr)
		elems[i] = t.typ
	}
	return typed{out, types.Tuple(elems...)}
}

// part checks one element of a list or object, and converts it if a type is wanted.
func (c *checker) part(e *ir.Expr, want wanted) typed {
	t := c.infer(e, want)
	if want.given() {
		return typed{c.convert(t, want), want.typ}
	}
	return t
}

func (c *checker) object(e *ir.Expr, want wanted) typed {
	type entry struct {
		name  string
		key   *ir.Expr
		value typed
	}
	var entries []entry
	named, valid := true, true
	seen := map[string]diag.Range{}
	for i := 0; i < len(e.Args); i += 2 {
		key := c.required(c.infer(e.Args[i], wanted{}), wanted{types.String, "a key"})
		name, isName := values.Text(key.Value)
		each := want.element(types.KindMap)
		if first, repeated := seen[name]; isName && repeated {
			c.report(diag.Errorf(ruleid.Schema, key.Range, "the key %q is set twice", name).
				WithRelated(first, "it is first set here").WithFix("remove one of them"))
			valid = false
		} else if isName {
			seen[name] = key.Range
		}
		if isName && want.is(types.KindObject) {
			if f, ok := want.typ.Field(name); ok {
				each = wanted{f.Type, name + " in " + want.what}
			} else {
				c.report(diag.Errorf(ruleid.TypeMismatch, key.Range, "there is no %q in %s", name, want.what).
					WithFix("%s", hint(name, typing.FieldNames(want.typ), "remove it")))
				valid = false
			}
		}
		named = named && isName
		entries = append(entries, entry{name, key, c.part(e.Args[i+1], each)})
	}
	if named {
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.name, b.name) })
	}
	out := withoutArgs(e)
	fields := make([]types.Field, len(entries))
	for i, entry := range entries {
		out.Args = append(out.Args, entry.key, entry.value.Expr)
		fields[i] = types.Field{Name: entry.name, Type: entry.value.typ}
	}
	switch t := types.Object(fields...); {
	case !valid:
		return typed{bad(e.Range, out.Args...), types.Any}
	case !named:
		return typed{out, types.Map(elementType(t))}
	default:
		return typed{out, t}
	}
}

// elementType returns the type that all of a collection's elements have without
// conversion, or Any.
func elementType(t *types.Type) *types.Type {
	if t.Elem != nil {
		return t.Elem
	}
	elem, ok := typing.ElemType(t)
	if !ok || slices.ContainsFunc(t.Parts(), func(part *types.Type) bool { return needsConversion(part, elem) }) {
		return types.Any
	}
	return elem
}

// iteration returns the types of a collection's keys and elements.
func iteration(t *types.Type) (key, element *types.Type, ok bool) {
	switch {
	case t.Kind == types.KindSet:
		return t.Elem, t.Elem, true
	case t.IsSequence():
		return types.Number, elementType(t), true
	case t.IsMapping():
		return types.String, elementType(t), true
	}
	return types.Any, types.Any, t.Kind == types.KindAny
}

// field checks of.name, which is written as e.
func (c *checker) field(e *ir.Expr, of typed, name string) typed {
	out := &ir.Expr{Op: ir.OpAttr, Name: name, Args: []*ir.Expr{of.Expr}, Range: e.Range}
	at := e.Range
	if end := e.Args[0].Range.End; comparePos(at.Start, end) < 0 && comparePos(end, at.End) < 0 {
		at.Start = end
	}
	var t *types.Type
	switch f, ok := of.typ.Field(name); {
	case of.Op == ir.OpBad:
		return typed{of.Expr, types.Any}
	case of.typ.Kind == types.KindAny:
		t = types.Any
	case of.typ.Kind == types.KindMap:
		t = of.typ.Elem
	case ok:
		t = f.Type
		if f.Optional && len(f.Default) == 0 {
			c.optionalFields[out] = true
		}
	default:
		return typed{c.fail(c.noField(of, name, at), of.Expr), types.Any}
	}
	c.uses = append(c.uses, Use{Range: at, Type: t, Definition: c.outputDefinition(of.Expr, name)})
	return typed{out, t}
}

func (c *checker) noField(of typed, name string, at diag.Range) diag.Diagnostic {
	if of.typ.Kind == types.KindObject {
		object := cmp.Or(c.path(of.Expr), "the object")
		return diag.Errorf(ruleid.UnknownReference, at, "%s has no field %q", object, name).
			WithFix("%s", hint(name, typing.FieldNames(of.typ), "it has no fields at all"))
	}
	d := diag.Errorf(ruleid.TypeMismatch, at, "%s has no fields, so .%s cannot be read", describe(of.typ), name)
	switch {
	case name == "length" || name == "size" || name == "count":
		return d.WithFix("write length(...)")
	case of.typ.IsSequence():
		return d.WithFix("pick one element with [0].%s, or read them all with [*].%[1]s", name)
	case of.Op == ir.OpStage && (of.Field == kind.FieldText || of.Field == kind.FieldStdout):
		return d.WithFix("declare the stage's `output` type, and read .output.%s", name)
	}
	return d.WithFix("remove .%s", name)
}

// path writes a reference and the fields read from it as the author did, and
// any other expression as "".
func (u *unit) path(e *ir.Expr) string {
	switch {
	case e.Op == ir.OpStage:
		return u.stages[e.Name].String() + "." + e.Field
	case e.Op == ir.OpVar:
		return strings.TrimSuffix(e.Name, "'")
	case e.IsRef():
		return e.String()
	case e.Op == ir.OpAttr:
		if of := u.path(e.Args[0]); of != "" {
			return of + "." + e.Name
		}
	}
	return ""
}

func (c *checker) index(e *ir.Expr) typed {
	of, key := c.infer(e.Args[0], wanted{}), c.infer(e.Args[1], wanted{})
	if name, ok := values.Text(key.Value); ok && (of.typ.IsMapping() || of.typ.Kind == types.KindAny) {
		return c.field(e, of, name)
	}
	t := elementType(of.typ)
	switch {
	case of.typ.Kind == types.KindAny:
	case of.typ.IsMapping():
		key.Expr = c.required(key, wanted{types.String, "a key"})
	case of.typ.Kind == types.KindSet:
		d := diag.Errorf(ruleid.TypeMismatch, e.Range, "a set has no order, so it cannot be indexed").
			WithFix("use tolist(...) or sort(...) first")
		return typed{c.fail(d, of.Expr, key.Expr), t}
	case of.typ.IsSequence():
		key.Expr = c.required(key, wanted{types.Number, "an index"})
		if key.Op != ir.OpConst {
			break
		}
		i, err := values.Int(key.Value)
		if err != nil || i < 0 {
			d := diag.Errorf(ruleid.TypeMismatch, key.Range, "an index must be a whole number from 0").
				WithFix("for the last element, write list[length(list) - 1]")
			return typed{c.fail(d, of.Expr), t}
		}
		if elems := of.typ.Elems; i < len(elems) {
			t = elems[i] // past the end is left to evaluation, since try may be waiting for it
		}
	default:
		d := diag.Errorf(ruleid.TypeMismatch, e.Range, "%s cannot be indexed", describe(of.typ)).
			WithFix("only lists, maps and objects can; for part of a string use substr(...)")
		return typed{c.fail(d, of.Expr, key.Expr), types.Any}
	}
	return typed{&ir.Expr{Op: ir.OpIndex, Args: []*ir.Expr{of.Expr, key.Expr}, Range: e.Range}, t}
}

func (c *checker) comprehension(e *ir.Expr, want wanted) typed {
	over := c.infer(e.Args[0], wanted{})
	out := withoutArgs(e)
	c.structural[out] = e.Op != opSplat || c.isStructural(over)
	filter := e.Args[1]
	if e.Op == opSplat {
		out.Op = ir.OpFor
		over, filter = c.splatSource(e, over)
	}
	key, element, ok := iteration(over.typ)
	if !ok {
		d := diag.Errorf(ruleid.TypeMismatch, over.Range, "for needs a list, set or map, not %s", describe(over.typ))
		over.Expr = c.fail(d.WithFix("%s", collectionFix(over.typ)), over.Expr)
	}

	outer := c.variables
	c.variables = append(slices.Clip(outer), typedVariable{e.Field, key}, typedVariable{e.Name, element})
	defer func() { c.variables = outer }()
	var each wanted
	switch out.Op {
	case ir.OpFor:
		each = want.element(types.KindList, types.KindSet)
	case ir.OpForMap:
		each = want.element(types.KindMap)
	}
	defer c.enclose(enclosure{collection: over.Expr, key: e.Field, element: e.Name})()
	filter = c.condition(filter)
	defer c.enclose(enclosure{condition: filter, holds: true})()
	value := c.part(e.Args[2], each)
	out.Args = append(out.Args, over.Expr, filter, value.Expr)
	if out.Op == ir.OpFor {
		return typed{out, types.List(value.typ)}
	}
	out.Args = append(out.Args, c.required(c.infer(e.Args[3], wanted{}), wanted{types.String, "a key"}))
	if out.Op == ir.OpForGroup {
		return typed{out, types.Map(types.List(value.typ))}
	}
	return typed{out, types.Map(value.typ)}
}

func collectionFix(t *types.Type) string {
	switch t.Kind {
	case types.KindNumber:
		return "to count, write range(N)"
	case types.KindString:
		return "cut the text up with split(...), or give its stage an `output` type"
	}
	return "put it in a list: [...]"
}

func null(at diag.Range) *ir.Expr { return constant(cty.NullVal(cty.DynamicPseudoType), at) }

// unlessNull returns `e == null ? fallback : value`.
func unlessNull(e, fallback, value *ir.Expr) *ir.Expr {
	test := &ir.Expr{Op: ir.OpEq, Args: []*ir.Expr{e, null(e.Range)}, Range: e.Range}
	return &ir.Expr{Op: ir.OpCond, Args: []*ir.Expr{test, fallback, value}, Range: e.Range}
}

// oneOrMany checks an attribute that takes a list or one element, and makes it a list.
func (c *checker) oneOrMany(e *ir.Expr, one wanted) *ir.Expr {
	many := wanted{types.List(one.typ), one.what}
	switch e.Op {
	case ir.OpTuple:
		return c.expect(e, many)
	case ir.OpCond:
		out := withoutArgs(e)
		out.Args = append(out.Args, c.condition(e.Args[0]))
		for i, branch := range e.Args[1:] {
			leave := c.enclose(enclosure{condition: out.Args[0], holds: i == 0})
			out.Args = append(out.Args, c.oneOrMany(branch, one))
			leave()
		}
		return out
	}
	t := c.infer(e, wanted{})
	if t.Op == ir.OpBad || t.typ.Kind == types.KindNull || t.typ.IsSequence() {
		return c.convert(t, many)
	}
	list := &ir.Expr{Op: ir.OpTuple, Args: []*ir.Expr{t.Expr}, Range: e.Range}
	if t.typ.Kind == types.KindAny {
		flat := &ir.Expr{Op: ir.OpCall, Name: "flatten", Args: []*ir.Expr{list}, Range: e.Range}
		list = c.convert(typed{flat, types.Any}, many)
	} else {
		list.Args[0] = c.convert(t, one)
	}
	if c.nullable(t.Expr) {
		return unlessNull(t.Expr, null(e.Range), list)
	}
	return list
}
