package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
)

var null = cty.NullVal(cty.DynamicPseudoType)

type evaluated struct {
	value cty.Value
	err   error
}

// Lookup implements ir.Env.
func (f *frame) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op == ir.OpRunID {
		return cty.StringVal(f.engine.history.Settings.ID), nil
	}
	if ref.Op == ir.OpRunModels {
		return modelsValue(f.engine.history.Opened.Settings.Models), nil
	}
	f = f.scopeOf(ref)
	switch ref.Op {
	case ir.OpInput:
		return f.inputs[ref.Name], nil
	case ir.OpLocal:
		return f.local(ref.Name)
	case ir.OpState:
		return f.state(ref.Name)
	case ir.OpRound:
		return cty.NumberIntVal(int64(f.round)), nil
	case ir.OpEachKey:
		return f.item.key, nil
	case ir.OpEachValue:
		return f.item.value, nil
	default:
		return f.task(ref.Name).field(ref.Field)
	}
}

// scopeOf returns the frame that binds a reference.
func (f *frame) scopeOf(ref *ir.Expr) *frame {
	for f.outer != nil && f.owner.stage.Name != ref.Scope {
		f = f.outer
	}
	return f
}

func (f *frame) localExpr(name string) *ir.Expr {
	byName := func(b *ir.Binding, name string) int { return strings.Compare(b.Name, name) }
	i, _ := slices.BinarySearchFunc(f.block.Locals, name, byName)
	return f.block.Locals[i].Value
}

func (f *frame) input(name string) *ir.Input {
	return f.plan.Inputs[slices.IndexFunc(f.plan.Inputs, func(in *ir.Input) bool { return in.Name == name })]
}

// modelsValue is run.models. A resume's flags are left out: a value that
// changed would make every stage that has read it run again.
func modelsValue(overrides []ir.Override) cty.Value {
	byStage := map[string]cty.Value{}
	for _, o := range overrides {
		routes := make([]cty.Value, len(o.Routes))
		for i, route := range o.Routes {
			routes[i] = cty.StringVal(route)
		}
		byStage[string(o.Stage)] = sequence(routes)
	}
	return cty.ObjectVal(byStage)
}

// local evaluates a local once. Whoever reads it has waited for all it reads.
func (f *frame) local(name string) (cty.Value, error) {
	l, ok := f.locals[name]
	if !ok {
		l.value, l.err = f.localExpr(name).Eval(f)
		if f.locals == nil {
			f.locals = map[string]evaluated{}
		}
		f.locals[name] = l
	}
	return l.value, l.err
}

// find returns the stage that a name in `after` or `of` means.
func (f *frame) find(ref ir.Ref) *task {
	for f.task(ref.Name) == nil {
		f = f.outer
	}
	return f.task(ref.Name)
}

// eval evaluates an expression that may be absent.
func (f *frame) eval(e *ir.Expr) (cty.Value, error) {
	if e == nil {
		return null, nil
	}
	return e.Eval(f)
}

// evalBool evaluates a condition.
func (f *frame) evalBool(e *ir.Expr) (bool, error) {
	v, err := e.Eval(f)
	if err != nil {
		return false, err
	}
	if v.IsNull() || v.Type() != cty.Bool {
		return false, &ir.EvalError{Range: e.Range, Err: errors.New("the condition is neither true nor false")}
	}
	return v.True(), nil
}

// bindInputs gives the frame of a plan its inputs.
func (f *frame) bindInputs(given map[string]cty.Value) error {
	f.inputs = make(map[string]cty.Value, len(f.plan.Inputs))
	for _, in := range f.plan.Inputs {
		v, ok := given[in.Name]
		if in.Default != nil && (!ok || v.IsNull()) {
			v = in.Default.Value
		} else if !ok {
			return fmt.Errorf("input %q of plan %q has no value", in.Name, f.plan.Name)
		}
		v, err := values.Convert(v, in.Type)
		if err != nil {
			return fmt.Errorf("input %q of plan %q: %w", in.Name, f.plan.Name, err)
		}
		f.inputs[in.Name] = v
	}
	return nil
}

// evalOutputs evaluates the outputs of the frame's plan.
func (f *frame) evalOutputs() (map[string]cty.Value, error) {
	outputs := make(map[string]cty.Value, len(f.plan.Outputs))
	for _, out := range f.plan.Outputs {
		v, err := out.Value.Eval(f)
		switch {
		case err == nil:
			outputs[out.Name] = v
		case f.engine.stopped != "":
			outputs[out.Name] = null // a gate stopped the run before it was reached
		default:
			return nil, err
		}
	}
	return outputs, nil
}
