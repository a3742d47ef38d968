package facts

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
)

// Knowledge says which inputs count as known.
type Knowledge int

// The degrees of knowledge.
const (
	Defaults Knowledge = iota // as a run would have them: given, or else by default
	Given                     // only those that were given
	Nothing                   // none, not even a callee's, and no fanout's items
)

type valueKey struct {
	op        ir.Op
	name      string
	knowledge Knowledge
}

type outcome struct {
	value cty.Value
	err   error
}

// Eval evaluates an expression written in s. What only the run can tell, such
// as a stage's result, is unknown. A nil expression is null.
func (s *Scope) Eval(e *ir.Expr) (cty.Value, error) { return env{s, Defaults}.eval(e) }

// Value is like Eval, but returns an unknown value in place of an error.
func (s *Scope) Value(e *ir.Expr) cty.Value { return env{s, Defaults}.value(e) }

// Attr evaluates an attribute in the stage's own scope.
func (n *Node) Attr(name string) cty.Value { return n.Scope.Value(n.Attrs[name]) }

// Text returns a string attribute, or "" if it is absent or unknown.
func (n *Node) Text(name string) string {
	if v := n.Attr(name); v.IsKnown() && !v.IsNull() && v.Type() == cty.String {
		return v.AsString()
	}
	return ""
}

// Number returns v if it is a known number.
func Number(v cty.Value) (float64, bool) {
	if !v.IsKnown() || v.IsNull() || v.Type() != cty.Number {
		return 0, false
	}
	f, _ := v.AsBigFloat().Float64()
	return f, true
}

// Strings returns the elements of a known list of strings. Null has none.
func Strings(v cty.Value) (list []string, known bool) {
	if v.IsNull() {
		return nil, true
	}
	if !v.IsWhollyKnown() || !v.CanIterateElements() {
		return nil, false
	}
	for _, item := range v.AsValueSlice() {
		if item.IsNull() || item.Type() != cty.String {
			return nil, false
		}
		list = append(list, item.AsString())
	}
	return list, true
}

// An env is a scope as an [ir.Env].
type env struct {
	scope     *Scope
	knowledge Knowledge
}

func (v env) eval(e *ir.Expr) (cty.Value, error) {
	if e == nil {
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return e.Eval(v)
}

func (v env) value(e *ir.Expr) cty.Value {
	value, err := v.eval(e)
	if err != nil {
		return cty.DynamicVal
	}
	return value
}

func (v env) Lookup(ref *ir.Expr) (cty.Value, error) {
	if ref.Op != ir.OpLocal && v.knowledge == Nothing {
		return cty.DynamicVal, nil
	}
	to := v.scope.Resolve(ref)
	key := valueKey{ref.Op, ref.Name, v.knowledge}
	switch to.Kind {
	case Local:
		return to.Scope.cached(key, func() (cty.Value, error) { return v.evalSource(to.Source()) })
	case RunInput:
		return v.runInput(to.Input), nil
	case Argument:
		return to.Scope.cached(key, func() (cty.Value, error) { return v.argument(to) })
	case ItemKey:
		if to.Scope.isItem() {
			return to.Scope.key, nil
		}
	case ItemValue:
		if to.Scope.isItem() {
			return to.Scope.value, nil
		}
	case Unresolved, RunValue, StageField, State, Result, Results, Outputs:
		// Only the run can tell.
	}
	return cty.DynamicVal, nil
}

func (v env) evalSource(d Definition) (cty.Value, error) {
	return env{d.Scope, v.knowledge}.eval(d.Expr)
}

func (s *Scope) cached(key valueKey, compute func() (cty.Value, error)) (cty.Value, error) {
	o, ok := s.values[key]
	if !ok {
		if s.values == nil {
			s.values = map[valueKey]outcome{}
		}
		s.values[key] = outcome{value: cty.DynamicVal} // ends a cycle in a Partial program
		o.value, o.err = compute()
		s.values[key] = o
	}
	return o.value, o.err
}

func (v env) runInput(in *ir.Input) cty.Value {
	given, isGiven := v.scope.Graph.binding.Inputs[in.Name]
	switch {
	case in.Type == nil: // it did not compile
	case isGiven && (in.Default == nil || !given.IsNull()):
		return given
	case in.Default != nil && v.knowledge == Defaults:
		return in.Default.Value
	}
	return cty.DynamicVal
}

func (v env) argument(to Referent) (cty.Value, error) {
	in := to.Input
	arg := to.Source()
	if in.Type == nil || arg.Expr == nil {
		return cty.DynamicVal, nil
	}
	given, err := v.evalSource(arg)
	if err != nil {
		return given, err
	}
	if arg.Field != "" {
		given = fieldOf(given, arg.Field)
	}
	if given.IsNull() && in.Default != nil {
		given = in.Default.Value
	}
	return values.Convert(given, in.Type)
}

// fieldOf picks an input from inputs that were not written as an object.
func fieldOf(inputs cty.Value, name string) cty.Value {
	if !inputs.IsKnown() {
		return cty.DynamicVal
	}
	if t := inputs.Type(); !inputs.IsNull() && (t.IsObjectType() || t.IsMapType()) {
		if value, ok := inputs.AsValueMap()[name]; ok {
			return value
		}
	}
	return cty.NullVal(cty.DynamicPseudoType)
}
