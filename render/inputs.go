package render

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
)

// inputs are the values of a plan's inputs, as far as they are known, so that a
// bound is drawn as a number and not as the name of one.
type inputs map[string]cty.Value

func inputsOf(plan *ir.Plan, given map[string]cty.Value) inputs {
	known := inputs{}
	for _, in := range plan.Inputs {
		if v, ok := given[in.Name]; ok {
			known[in.Name] = v
		} else if in.Default != nil {
			known[in.Name] = in.Default.Value
		}
	}
	return known
}

// Lookup implements ir.Env.
func (in inputs) Lookup(ref *ir.Expr) (cty.Value, error) {
	if v, ok := in[ref.Name]; ok && ref.Op == ir.OpInput {
		return v, nil
	}
	return cty.DynamicVal, nil
}

// fold returns e as a constant if the inputs decide it.
func (in inputs) fold(e *ir.Expr) *ir.Expr {
	if e == nil {
		return nil
	}
	if v, err := e.Eval(in); err == nil && v.IsWhollyKnown() && !v.IsNull() {
		return &ir.Expr{Op: ir.OpConst, Value: v}
	}
	return e
}

// passed returns the inputs that a call gives its callee.
func (in inputs) passed(call *ir.Stage) inputs {
	e := call.Attrs[kind.AttrInputs]
	if e == nil {
		return inputsOf(call.Callee, nil)
	}
	v, err := e.Eval(in)
	if err != nil || !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return inputs{}
	}
	return inputsOf(call.Callee, v.AsValueMap())
}
