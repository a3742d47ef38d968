package compiler

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	internaltypes "dzplan/internal/types"
	"dzplan/internal/values"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// A typeReader reads type expressions, such as `list(object({ id = number }))`.
type typeReader struct {
	*unit

	// defaultValue checks the default of an optional field, which is an ordinary expression.
	defaultValue func(what string, source hclsyntax.Expression, t *types.Type) typed
}

func (c *checker) typeReader() typeReader { return typeReader{c.unit, c.defaultValue} }

// typeForm shows how a type that has parts is written, or is "" for any other word.
func typeForm(word string) string {
	for _, k := range stdlib.TypeWords() {
		if k.Name == word && k.Usage != word {
			return k.Usage
		}
	}
	return ""
}

// read reads a type, or a string that spells one. An invalid part is Any.
func (r typeReader) read(e hclsyntax.Expression) *types.Type {
	e = r.unquote(e)
	if e == nil {
		return types.Any
	}
	return r.typeOf(e)
}

// readInput is read for the type of an input, which may also be `command`.
func (r typeReader) readInput(e hclsyntax.Expression) *types.Type {
	e = r.unquote(e)
	switch {
	case e == nil:
		return types.Any
	case hcl.ExprAsKeyword(e) == internaltypes.Command.String():
		return internaltypes.Command
	}
	return r.typeOf(e)
}

// unquote parses a string that spells a type. It returns nil after an error.
func (r typeReader) unquote(e hclsyntax.Expression) hclsyntax.Expression {
	if text, at, ok := literalText(e); ok {
		parsed, diags := lang.ParseExpression(text, at.File, at.Start)
		r.report(diags...)
		if diags != nil {
			return nil
		}
		return parsed
	}
	return e
}

func (r typeReader) invalid(e hclsyntax.Expression, fix, format string, args ...any) *types.Type {
	r.report(diag.Errorf(ruleid.TypeMismatch, syntax.Range(e.Range()), format, args...).WithFix("%s", fix))
	return types.Any
}

func (r typeReader) typeOf(e hclsyntax.Expression) *types.Type {
	switch e := e.(type) {
	case *hclsyntax.ParenthesesExpr:
		return r.typeOf(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return r.typeOf(e.Wrapped)
	case *hclsyntax.FunctionCallExpr:
		return r.compoundType(e)
	case *hclsyntax.ObjectConsExpr:
		return r.invalid(e, "wrap it in object(...)", "this is not a type")
	case *hclsyntax.TupleConsExpr:
		return r.invalid(e, `write list(TYPE), or enum("a", "b") for a choice`, "this is not a type")
	}
	word := hcl.ExprAsKeyword(e)
	for _, t := range []*types.Type{types.String, types.Number, types.Bool, types.Any, types.Patch} {
		if word == string(t.Kind) {
			return t
		}
	}
	switch {
	case word == "":
		return r.invalid(e, "write a type such as string or list(number), without quotes", "this is not a type")
	case word == internaltypes.Command.String():
		return r.invalid(e, "write list(string)", "only an input as a whole can have the type command")
	case word == planType:
		return r.invalid(e, "write string", "only the whole `output` of an agent can have the type plan, and not in a generated plan")
	case typeForm(word) != "":
		return r.invalid(e, "write it as in "+typeForm(word), "%s must say what it holds", word)
	}
	return r.unknownType(e, word)
}

func (r typeReader) unknownType(e hclsyntax.Expression, word string) *types.Type {
	near := word
	switch word {
	case "int", "integer", "float":
		near = "number"
	case "boolean":
		near = "bool"
	case "str", "text":
		near = "string"
	case "array":
		near = "list"
	}
	known := keywordNames(stdlib.TypeWords())
	r.report(diag.Errorf(ruleid.UnknownReference, syntax.Range(e.Range()), "there is no type %q", word).
		WithFix("%s", hint(near, known, "")))
	return types.Any
}

func (r typeReader) compoundType(e *hclsyntax.FunctionCallExpr) *types.Type {
	form := typeForm(e.Name)
	malformed := func() *types.Type { return r.invalid(e, "write it as in "+form, "this %s type is malformed", e.Name) }
	switch {
	case e.Name == "optional":
		return r.invalid(e, "use it as in object({ name = optional(string) })",
			"only an object's field can be optional")
	case form == "":
		return r.unknownType(e, e.Name)
	case len(e.Args) == 0 || e.ExpandFinal || len(e.Args) > 1 && e.Name != "enum":
		return malformed()
	}
	switch e.Name {
	case "enum":
		var values []string
		for _, arg := range e.Args {
			value, _, ok := literalText(arg)
			if !ok {
				return malformed()
			}
			if slices.Contains(values, value) {
				return r.invalid(arg, "remove one of them", "the enum lists %q twice", value)
			}
			values = append(values, value)
		}
		return types.Enum(values...)
	case "tuple":
		written, ok := e.Args[0].(*hclsyntax.TupleConsExpr)
		if !ok {
			return malformed()
		}
		var elems []*types.Type
		for _, elem := range written.Exprs {
			elems = append(elems, r.typeOf(elem))
		}
		return types.Tuple(elems...)
	case "object":
		if written, ok := e.Args[0].(*hclsyntax.ObjectConsExpr); ok {
			return r.objectType(written)
		}
		return malformed()
	}
	return &types.Type{Kind: types.Kind(e.Name), Elem: r.typeOf(e.Args[0])}
}

func (r typeReader) objectType(e *hclsyntax.ObjectConsExpr) *types.Type {
	fields := make([]types.Field, 0, len(e.Items))
	seen := map[string]bool{}
	for _, item := range e.Items {
		name := hcl.ExprAsKeyword(item.KeyExpr)
		ok := true
		if key, isKey := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); isKey && name == "" {
			name, _, ok = literalText(key.Wrapped)
		}
		name = cty.NormalizeString(name)
		switch {
		case !ok:
			return r.invalid(item.KeyExpr, "write the name out", "a field's name must be a word or a string")
		case seen[name]:
			return r.invalid(item.KeyExpr, "remove one of them", "the object has the field %q twice", name)
		}
		seen[name] = true
		fields = append(fields, r.objectField(name, item.ValueExpr))
	}
	return types.Object(fields...)
}

func (r typeReader) objectField(name string, e hclsyntax.Expression) types.Field {
	optional, ok := e.(*hclsyntax.FunctionCallExpr)
	if !ok || optional.Name != "optional" {
		return types.Field{Name: name, Type: r.typeOf(e)}
	}
	f := types.Field{Name: name, Optional: true}
	if n := len(optional.Args); n != 1 && n != 2 {
		f.Type = r.invalid(e, "write optional(TYPE) or optional(TYPE, DEFAULT)", "this optional field is malformed")
		return f
	}
	f.Type = r.typeOf(optional.Args[0])
	if len(optional.Args) == 2 && r.loader.generated {
		r.invalid(optional.Args[1], "remove it, and use coalesce where the field is read", "a generated plan cannot give a field a default")
	} else if len(optional.Args) == 2 {
		fallback := r.defaultValue("the default of "+name, optional.Args[1], f.Type)
		if fallback.Op == ir.OpConst && !fallback.Value.IsNull() {
			f.Default, _ = values.Encode(fallback.Value) // a constant always has a JSON form
		}
	}
	return f
}
