package compiler

import (
	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/typing"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lang/types"
)

// This file checks a stage that calls another plan.

// outputDefinition returns where a callee declares of.name, if that is one of its outputs.
func (c *checker) outputDefinition(of *ir.Expr, name string) diag.Range {
	if of.Op == ir.OpStage && of.Field == kind.FieldOutputs && c.stages[of.Name].callee != nil {
		for _, b := range c.stages[of.Name].callee.outputs {
			if b.name == name {
				return b.at
			}
		}
	}
	return diag.Range{}
}

// calleeOf compiles the plan that a call runs. It returns nil if that plan is
// missing or malformed.
func (c *checker) calleeOf(n *node) *unit {
	source := n.stage.attr(kind.AttrSource)
	if n.loaded || source == nil {
		return n.callee
	}
	n.loaded = true
	at := c.attr(source).Range
	if _, ok := n.stage.constant(kind.AttrSource); !ok {
		return nil
	}
	if callee := c.loader.callee(c.where, n.stage.text(kind.AttrSource), at); callee != nil {
		c.size = min(c.size+callee.size, limits.Stages+1)
		if callee.plan != nil {
			n.callee = callee
		} else if callee.size > limits.Stages {
			c.malformed = true // and the callee has said why
		}
	}
	return n.callee
}

// arguments checks a call's inputs against those that the callee declares.
func (c *checker) arguments(n *node, e *ir.Expr) typed {
	callee := c.calleeOf(n)
	if callee == nil {
		return c.infer(e, wanted{})
	}
	c.uses = append(c.uses, Use{Range: n.stage.attr(kind.AttrSource).checked.Range, Definition: callee.plan.Range})
	var fields []types.Field
	for _, in := range callee.plan.Inputs {
		fields = append(fields, types.Field{Name: in.Name, Type: in.Type, Optional: in.Default != nil})
	}
	want := wanted{types.Object(fields...), "the inputs of " + n.stage.text(kind.AttrSource)}
	if e.Op != ir.OpObject {
		return c.computedArguments(c.infer(e, wanted{}), want, callee.plan)
	}
	t := c.infer(e, want)
	if t.typ.Kind != types.KindObject {
		return c.computedArguments(t, want, callee.plan)
	}
	if !typing.Assignable(t.typ, want.typ) {
		return typed{c.fail(mismatch(t, want).WithRelated(callee.plan.Range, "the plan is here"), t.Expr), want.typ}
	}
	for _, in := range callee.plan.Inputs {
		for i := 0; i < len(t.Args); i += 2 {
			if name, _ := values.Text(t.Args[i].Value); name == in.Name && in.Default != nil && in.Default.Op == ir.OpConst {
				t.Args[i+1] = c.orDefault(t.Args[i+1], in.Default.Value)
			}
		}
	}
	return t
}

// computedArguments checks inputs that are not written out name by name. They
// are converted as a whole, which also fills in the defaults.
func (c *checker) computedArguments(t typed, want wanted, callee *ir.Plan) typed {
	for _, f := range t.typ.Fields {
		if _, ok := want.typ.Field(f.Name); !ok {
			d := diag.Errorf(ruleid.TypeMismatch, t.Range, "there is no %q in %s", f.Name, want.what)
			return typed{c.fail(d.WithFix("%s", hint(f.Name, typing.FieldNames(want.typ), "remove it")), t.Expr), want.typ}
		}
	}
	for i, in := range callee.Inputs { // sorted by name, as the fields are
		if in.Default != nil && in.Default.Op == ir.OpConst && !in.Default.Value.IsNull() {
			want.typ.Fields[i].Default, _ = values.Encode(in.Default.Value) // a constant always has a JSON form
		}
	}
	if t.typ.Kind == types.KindMap {
		t.typ = types.Any // its keys are known only in the run
	}
	return typed{c.required(t, want), want.typ}
}
