package compiler

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// wanted is the type that an attribute, argument or operand must have. The zero
// value accepts any type.
type wanted struct {
	typ  *types.Type
	what string // the place, as a message names it
}

func (w wanted) given() bool { return w.typ != nil && w.typ.Kind != types.KindAny }

func (w wanted) is(kinds ...types.Kind) bool {
	return w.typ != nil && slices.Contains(kinds, w.typ.Kind)
}

// element is what is wanted of each element, if the whole is of one of the kinds.
func (w wanted) element(kinds ...types.Kind) wanted {
	if !w.is(kinds...) {
		return wanted{}
	}
	return wanted{w.typ.Elem, "an element of " + w.what}
}

func (c *checker) expect(e *ir.Expr, want wanted) *ir.Expr {
	return c.convert(c.infer(e, want), want)
}

func (c *checker) condition(e *ir.Expr) *ir.Expr {
	want := wanted{types.Bool, "the condition"}
	return c.required(c.infer(e, want), want)
}

// required is like convert, but also refuses null.
func (c *checker) required(t typed, want wanted) *ir.Expr {
	if t.typ.Kind == types.KindNull {
		return c.fail(mismatch(t, want), t.Expr)
	}
	return c.convert(t, want)
}

// convert returns t converted to the wanted type, or reports a type error.
func (c *checker) convert(t typed, want wanted) *ir.Expr {
	if t.Op == ir.OpBad {
		return t.Expr
	}
	if !typing.Assignable(t.typ, want.typ) {
		if !c.narrowable(t, want.typ) {
			return c.fail(mismatch(t, want), t.Expr)
		}
		if !c.inEnum(t.Expr, want.typ) {
			return bad(t.Range, t.Expr)
		}
	} else if !needsConversion(t.typ, want.typ) {
		return t.Expr
	}
	if t.Op == ir.OpConst {
		if v, err := values.Convert(t.Value, want.typ); err == nil {
			return literal(v, t.Range)
		}
	}
	return &ir.Expr{Op: ir.OpConvert, Type: want.typ, Args: []*ir.Expr{t.Expr}, Range: t.Range}
}

// narrowable reports whether t would be assignable if the wanted enums were
// strings, and is known before the run, when its values can be checked.
func (c *checker) narrowable(t typed, to *types.Type) bool {
	if to.Kind == types.KindEnum && t.typ.Kind != types.KindString {
		return false
	}
	return typing.Assignable(t.typ, withoutEnums(to)) && c.readsOf(t.Expr).runtimeRef == nil
}

func withoutEnums(t *types.Type) *types.Type {
	if t.Kind == types.KindEnum {
		return types.String
	}
	return mapParts(t, withoutEnums)
}

// mapParts returns a type like t whose parts have gone through f.
func mapParts(t *types.Type, f func(*types.Type) *types.Type) *types.Type {
	if !t.IsSequence() && !t.IsMapping() {
		return t
	}
	out := &types.Type{Kind: t.Kind, Command: t.Command}
	if t.Elem != nil {
		out.Elem = f(t.Elem)
	}
	for _, elem := range t.Elems {
		out.Elems = append(out.Elems, f(elem))
	}
	for _, field := range t.Fields {
		field.Type = f(field.Type)
		out.Fields = append(out.Fields, field)
	}
	return out
}

// needsConversion reports whether a value that is assignable must be changed or
// checked on the way. The run treats a tuple as a list, and an object as a map.
func needsConversion(from, to *types.Type) bool {
	switch {
	case from == to || to.Kind == types.KindAny || from.Kind == types.KindNull:
		return false
	case from.Kind == types.KindAny || (from.Kind == types.KindSet) != (to.Kind == types.KindSet):
		return true
	case to.Command && !from.IsSequence():
		return true
	case to.Kind == types.KindString:
		return from.Kind == types.KindNumber || from.Kind == types.KindBool
	case to.Elem != nil:
		return slices.ContainsFunc(from.Parts(), func(part *types.Type) bool { return needsConversion(part, to.Elem) })
	case to.Kind == types.KindObject:
		return !slices.EqualFunc(from.Fields, to.Fields, func(have, want types.Field) bool {
			return have.Name == want.Name && len(want.Default) == 0 && !needsConversion(have.Type, want.Type)
		}) && !typing.Equal(from, to)
	}
	return !slices.EqualFunc(from.Elems, to.Elems, func(have, want *types.Type) bool {
		return !needsConversion(have, want)
	})
}

// mismatch explains why t is not what is wanted.
func mismatch(t typed, want wanted) diag.Diagnostic {
	from := t.typ
	to := want.typ
	if from.Kind == types.KindObject && to.Kind == types.KindObject {
		for _, f := range to.Fields {
			have, ok := from.Field(f.Name)
			if ok && !typing.Assignable(have.Type, f.Type) {
				return mismatch(typed{t.Expr, have.Type}, wanted{f.Type, f.Name + " in " + want.what})
			}
			if ok {
				continue
			}
			isWanted := func(name string) bool {
				_, ok := to.Field(name)
				return ok
			}
			if typo := spell.Closest(f.Name, slices.DeleteFunc(typing.FieldNames(from), isWanted)); typo != "" {
				return diag.Errorf(ruleid.TypeMismatch, t.Range, "there is no %q in %s", typo, want.what).
					WithFix("did you mean %q?", f.Name)
			}
			if !f.Optional {
				return diag.Errorf(ruleid.TypeMismatch, t.Range, "%q is missing from %s", f.Name, want.what).
					WithFix("add `%s = ...`, %s", f.Name, describe(f.Type))
			}
		}
	}
	return diag.Errorf(ruleid.TypeMismatch, t.Range, "%s must be %s, not %s", want.what, describe(to), describe(from)).
		WithFix("%s", conversionFix(t, want))
}

func conversionFix(t typed, want wanted) string {
	from := t.typ
	to := want.typ
	_, isStage := from.Field(kind.FieldSkipped)
	switch {
	case isStage && to.Kind == types.KindBool:
		return "read the stage's .ok"
	case isStage:
		return "read one of the stage's fields: " + strings.Join(typing.FieldNames(from), ", ")
	case from.Kind == types.KindNull:
		return "give it a value"
	case from.Kind == types.KindPatch:
		return "a patch can go only to `apply`, `from` or `attach`"
	case to.Kind == types.KindPatch:
		return "read a workspace stage's .patch"
	case to.Kind == types.KindString:
		return "wrap it in jsonencode(...), or pick the part that you mean"
	case want.what == kind.AttrCommand && from.Kind == types.KindString:
		return `no shell is involved: list the program and each argument, as in ["go", "test"], or write shell("...")`
	case to.IsSequence() && !from.IsSequence() && to.Elem != nil && typing.Assignable(from, to.Elem):
		return "put it in a list: [...]"
	case t.Op == ir.OpConst && t.Value.Type() == cty.String && isLiteralOf(t.Value.AsString(), to):
		return "remove the quotes"
	case to.Kind == types.KindNumber && from.Kind == types.KindString:
		return "convert it with tonumber(...), or declare it as a number"
	case to.Kind == types.KindBool:
		return `nothing converts to a bool: compare it, as in x != "" or length(x) > 0`
	case to.Kind == types.KindEnum:
		return "write one of those values, or declare its source with the same enum"
	}
	return "give it " + describe(to)
}

// isLiteralOf reports whether text is how a number or bool of type t is written.
func isLiteralOf(text string, t *types.Type) bool {
	if t.Kind == types.KindBool {
		return text == "true" || text == "false"
	}
	_, err := values.ParseNumber(text)
	return t.Kind == types.KindNumber && err == nil
}

// describe names a type in a sentence, and keeps that short.
func describe(t *types.Type) string {
	const longest = 80
	switch t.Kind {
	case types.KindNull:
		return "null"
	case types.KindTuple:
		t = widen(t)
	}
	text := t.String()
	if len(text) > longest && t.Kind != types.KindEnum || t.Kind == types.KindTuple {
		text = strings.Replace(string(t.Kind), "tuple", "list", 1)
	}
	return withArticle(text)
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

// widen turns each tuple whose elements have one type into a list, since the
// length of an example value, such as a default, is not part of its type.
func widen(t *types.Type) *types.Type {
	t = mapParts(t, widen)
	if t.Kind == types.KindTuple {
		if elem := elementType(t); elem.Kind != types.KindAny {
			return types.List(elem)
		}
	}
	return t
}

// loosen returns the type to infer from an example value, such as a default:
// null becomes any, [] becomes list(any), and {} becomes map(any).
func loosen(t *types.Type) *types.Type {
	t = widen(t)
	switch {
	case t.Kind == types.KindNull:
		return types.Any
	case t.Kind == types.KindTuple && len(t.Elems) == 0:
		return types.List(types.Any)
	case t.Kind == types.KindObject && len(t.Fields) == 0:
		return types.Map(types.Any)
	}
	return mapParts(t, loosen)
}
