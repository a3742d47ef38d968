package compiler

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
	"dzplan/stdlib"
)

// defaultValue checks a constant of type t, and returns it as an OpConst or OpBad.
func (c *checker) defaultValue(what string, source hclsyntax.Expression, t *types.Type) typed {
	a := &attr{spec: &stdlib.Attr{Name: what, Type: t, Phase: stdlib.Constant}, source: source, isDefault: true}
	(&resolver{unit: c.unit}).attr(a)
	value := c.attr(a)
	c.refuseSharedPath(a, value.Range)
	return value
}

// input checks an input block. Without a declared type, the input has the type of
// its default, or else string.
func (c *checker) input(b *block) *ir.Input {
	in := &ir.Input{Name: b.name, Type: types.String, Range: b.at}
	declared, fallback := b.attr("type"), b.attr("default")
	if declared != nil {
		in.Type = c.typeReader().readInput(declared.source)
	} else if fallback != nil {
		in.Type = types.Any
	}
	if fallback != nil {
		t := c.defaultValue("the default of input."+b.name, fallback.source, in.Type)
		in.Default = t.Expr
		if declared == nil && t.typ.Kind == types.KindNull {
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
	in.Description = b.text("description")
	in.Secret = ok && secret.True()
	switch {
	case in.Secret && fallback != nil:
		c.report(diag.Errorf(ruleid.Schema, fallback.at,
			"a secret input cannot have a default, which would be stored with the plan").
			WithFix("remove it; the value comes from the environment"))
	case in.Secret && in.Type.Kind != types.KindString:
		c.typeReader().invalid(declared.source, "write `type = string`", "a secret input must be a string")
	}
	c.applyProjectDefault(in)
	return in
}
