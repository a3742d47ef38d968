package compiler

// This file applies the defaults block of dzplan.hcl to the inputs of the plan
// that the user named. A callee gets its inputs from its caller alone.

import (
	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/stdlib"
)

// defaults checks a defaults block, which may be nil, and returns its values by name.
func (c *checker) defaults(b *block) map[string]*ir.Expr {
	if b == nil {
		return nil
	}
	for _, a := range b.attrs {
		a.spec.Phase = stdlib.Constant // each attribute of an open block has its own spec
	}
	c.constants(b)
	defaults := map[string]*ir.Expr{}
	for _, a := range b.attrs {
		if v, ok := b.constant(a.spec.Name); ok {
			defaults[a.spec.Name] = constant(v, a.checked.Range)
		}
	}
	return defaults
}

// applyProjectDefault replaces an input's default with the project's, if that has one.
func (c *checker) applyProjectDefault(in *ir.Input) {
	given := c.loader.defaults[in.Name]
	if given == nil || c.callDepth != 1 || c.unit.file.Imported != nil { // an imported plan's inputs stand for flags
		return
	}
	if in.Secret {
		c.report(diag.Errorf(ruleid.Schema, given.Range, "input.%s is secret, so it cannot have a default", in.Name).
			WithRelated(in.Range, "it is declared here").WithFix("remove the default; the value comes from the environment"))
		return
	}
	v, err := values.Convert(given.Value, in.Type)
	if err != nil {
		c.report(diag.Errorf(ruleid.TypeMismatch, given.Range, "the default does not fit input.%s of %s: %v", in.Name, c.where.name, err).
			WithRelated(in.Range, "it is declared here").WithFix("write a value of type %s, or rename the input", in.Type))
		return
	}
	in.Default = constant(v, given.Range)
	c.loader.usedDefaults = append(c.loader.usedDefaults, &ir.Binding{Name: in.Name, Value: in.Default, Range: given.Range})
}
