package compiler

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// typeForm shows how a type that has parts is written, or is "" for any other word.
func typeForm(word string) string {
	for _, k := range stdlib.TypeWords() {
		if k.Name == word && k.Usage != word {
			return k.Usage
		}
	}
	return ""
}

// typeExpr reads a type, or a string that spells one. A faulty part is Any.
func (c *checker) typeExpr(e hclsyntax.Expression) *types.Type {
	if text, at, ok := literalText(e); ok {
		parsed, diags := lang.ParseExpression(text, at.File, at.Start)
		if c.report(diags...); diags != nil {
			return types.Any
		}
		e = parsed
	}
	return c.typeOf(e)
}

func (c *checker) badType(e hclsyntax.Expression, fix, format string, args ...any) *types.Type {
	c.report(diag.Errorf(ruleid.TypeMismatch, syntax.Range(e.Range()), format, args...).WithFix("%s", fix))
	return types.Any
}

func (c *checker) typeOf(e hclsyntax.Expression) *types.Type {
	switch e := e.(type) {
	case *hclsyntax.ParenthesesExpr:
		return c.typeOf(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return c.typeOf(e.Wrapped)
	case *hclsyntax.FunctionCallExpr:
		return c.compoundType(e)
	case *hclsyntax.ObjectConsExpr:
		return c.badType(e, "wrap it in object(...)", "this is not a type")
	case *hclsyntax.TupleConsExpr:
		return c.badType(e, `write list(TYPE), or enum("a", "b") for a choice`, "this is not a type")
	}
	word := hcl.ExprAsKeyword(e)
	for _, t := range []*types.Type{types.String, types.Number, types.Bool, types.Any, types.Patch} {
		if word == string(t.Kind) {
			return t
		}
	}
	switch {
	case word == "":
		return c.badType(e, "write a type such as string or list(number), without quotes", "this is not a type")
	case typeForm(word) != "":
		return c.badType(e, "write it as in "+typeForm(word), "%s must say what it holds", word)
	}
	return c.unknownType(e, word)
}

func (c *checker) unknownType(e hclsyntax.Expression, word string) *types.Type {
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
	c.report(diag.Errorf(ruleid.UnknownReference, syntax.Range(e.Range()), "there is no type %q", word).WithFix("%s", hint(near, known, "")))
	return types.Any
}

func (c *checker) compoundType(e *hclsyntax.FunctionCallExpr) *types.Type {
	form := typeForm(e.Name)
	malformed := func() *types.Type { return c.badType(e, "write it as in "+form, "this %s type is malformed", e.Name) }
	switch {
	case e.Name == "optional":
		return c.badType(e, "use it as in object({ name = optional(string) })", "only an object's field can be optional")
	case form == "":
		return c.unknownType(e, e.Name)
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
				return c.badType(arg, "remove one of them", "the enum lists %q twice", value)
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
			elems = append(elems, c.typeOf(elem))
		}
		return types.Tuple(elems...)
	case "object":
		if written, ok := e.Args[0].(*hclsyntax.ObjectConsExpr); ok {
			return c.objectType(written)
		}
		return malformed()
	}
	return &types.Type{Kind: types.Kind(e.Name), Elem: c.typeOf(e.Args[0])}
}

func (c *checker) objectType(e *hclsyntax.ObjectConsExpr) *types.Type {
	fields := make([]types.Field, 0, len(e.Items))
	seen := map[string]bool{}
	for _, item := range e.Items {
		name, ok := hcl.ExprAsKeyword(item.KeyExpr), true
		if key, isKey := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); isKey && name == "" {
			name, _, ok = literalText(key.Wrapped)
		}
		switch name = cty.NormalizeString(name); {
		case !ok:
			return c.badType(item.KeyExpr, "write the name out", "a field's name must be a word or a string")
		case seen[name]:
			return c.badType(item.KeyExpr, "remove one of them", "the object has the field %q twice", name)
		}
		seen[name] = true
		fields = append(fields, c.objectField(name, item.ValueExpr))
	}
	return types.Object(fields...)
}

func (c *checker) objectField(name string, e hclsyntax.Expression) types.Field {
	optional, ok := e.(*hclsyntax.FunctionCallExpr)
	if !ok || optional.Name != "optional" {
		return types.Field{Name: name, Type: c.typeOf(e)}
	}
	f := types.Field{Name: name, Optional: true}
	if n := len(optional.Args); n != 1 && n != 2 {
		f.Type = c.badType(e, "write optional(TYPE) or optional(TYPE, DEFAULT)", "this optional field is malformed")
		return f
	}
	if f.Type = c.typeOf(optional.Args[0]); len(optional.Args) == 2 {
		fallback := c.defaultValue("the default of "+name, optional.Args[1], f.Type)
		if fallback.Op == ir.OpConst && !fallback.Value.IsNull() {
			f.Default, _ = values.Encode(fallback.Value) // a constant always has a JSON form
		}
	}
	return f
}

// defaultValue checks a constant of type t, and returns it as an OpConst or OpBad.
func (c *checker) defaultValue(what string, source hclsyntax.Expression, t *types.Type) typed {
	a := &attr{spec: &stdlib.Attr{Name: what, Type: t, Phase: stdlib.Constant}, source: source, isDefault: true}
	(&resolver{unit: c.unit}).attr(a)
	return c.attr(a)
}

func (c *checker) input(b *block) *ir.Input {
	in := &ir.Input{Name: b.name, Type: types.String, Range: b.at}
	declared, fallback := b.attr("type"), b.attr("default")
	if declared != nil {
		in.Type = c.typeExpr(declared.source)
	} else if fallback != nil {
		in.Type = types.Any
	}
	if fallback != nil {
		t := c.defaultValue("the default of input."+b.name, fallback.source, in.Type)
		if in.Default = t.Expr; declared == nil && t.typ.Kind == types.KindNull {
			in.Type = types.String
		} else if declared == nil {
			in.Type = loosen(t.typ)
		}
		if t.Op == ir.OpConst {
			if v, err := values.Convert(t.Value, in.Type); err == nil { // as a given value would be
				in.Default = constant(v, t.Range)
			}
		}
	}
	rest := *b
	rest.attrs = slices.DeleteFunc(slices.Clone(b.attrs), func(a *attr) bool { return a == fallback })
	c.constants(&rest)
	secret, ok := b.constant("secret")
	in.Description, in.Secret = b.text("description"), ok && secret.True()
	switch {
	case in.Secret && fallback != nil:
		c.report(diag.Errorf(ruleid.Schema, fallback.at, "a secret input cannot have a default, which would be stored with the plan").WithFix("remove it; the value comes from the environment"))
	case in.Secret && in.Type.Kind != types.KindString:
		c.badType(declared.source, "write `type = string`", "a secret input must be a string")
	}
	return in
}
