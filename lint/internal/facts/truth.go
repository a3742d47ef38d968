package facts

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// options records, for each constant that an opaque value is compared with, the condition
// under which they are equal. The conditions exclude each other. For an enum of a, b and c,
// with the variables X and Y:
//
//	== a    X
//	== b    !X && Y
//	== c    !X && !Y
//
// `other` is the condition under which the value equals none of the constants so far.
type options struct {
	is    map[*symbol]logic.Formula
	other logic.Formula
}

func (r *Reasoner) truth(s *symbol) logic.Formula {
	if s.shape == boolean {
		return s.formula
	}
	return r.equal(s, r.constant(cty.True))
}

// atom returns the variable for a proposition that cannot be analysed further.
func (r *Reasoner) atom(label string, parts ...*symbol) logic.Formula {
	return r.truth(r.opaque(label, types.Bool, parts...))
}

func (r *Reasoner) equal(a, b *symbol) logic.Formula {
	if b.shape == choice || a.shape == constant || b.shape != constant && a.shape != choice && b.id < a.id {
		a, b = b, a
	}
	switch {
	case a == b:
		return logic.True
	case a.shape == choice && b.shape != choice:
		return r.Choose(a.formula, r.equal(a.parts[0], b), r.equal(a.parts[1], b))
	case a.shape == constant && b.shape == constant:
		return logic.Bool(values.Same(a.value, b.value))
	case b.shape == constant && b.value.IsNull() && a.shape != opaque:
		return logic.False
	case b.shape == constant && b.value.IsNull() && a.converts != nil:
		return r.equal(a.converts, b)
	case a.shape == boolean && (b.shape == boolean || b.shape == constant && b.value.Type() == cty.Bool):
		return r.Choose(a.formula, r.truth(b), logic.Not(r.truth(b)))
	case a.shape == opaque && b.shape == constant && b.isNumber():
		return r.equalsNumber(a, b.value.AsBigFloat())
	case a.shape == opaque && b.shape == constant && (b.value.IsNull() || b.value.Type().IsPrimitiveType()):
		return r.is(a, b)
	}
	for _, pair := range [][2]*symbol{{a, b}, {b, a}} {
		if pair[0].whole && !slices.Contains(pair[0].equals, pair[1]) {
			pair[0].equals = append(pair[0].equals, pair[1])
		}
	}
	return r.atom("==", a, b)
}

// is holds where an opaque value equals a constant.
func (r *Reasoner) is(s, literal *symbol) logic.Formula {
	if s.literals == nil {
		s.literals = &options{is: map[*symbol]logic.Formula{}, other: logic.True}
		if choices := closedValues(s.typ); len(choices) > 0 && !s.nullable {
			last := len(choices) - 1
			for _, v := range choices[:last] {
				r.is(s, r.constant(v))
			}
			s.literals.is[r.constant(choices[last])] = s.literals.other
			s.literals.other = logic.False
		}
	}
	o := s.literals
	return memo(o.is, literal, logic.False, func() logic.Formula {
		this := r.variableOf(s)
		rest := o.other
		o.other = r.And(rest, logic.Not(this))
		return r.And(rest, this)
	})
}

// variableOf returns a new variable for something about a symbol's value.
func (r *Reasoner) variableOf(s *symbol) logic.Formula {
	v := r.Variable(s.depth)
	if s.broken {
		r.errorVars = append(r.errorVars, v)
	}
	return v
}

// DependsOnError reports whether a formula depends on something that did not compile. A
// diagnostic based on it may only repeat that error.
func (r *Reasoner) DependsOnError(f logic.Formula) bool {
	return slices.ContainsFunc(r.errorVars, func(v logic.Formula) bool { return r.Assume(f, v) != f })
}

// closedValues returns all the values of a type that has few.
func closedValues(t *types.Type) []cty.Value {
	var choices []cty.Value
	switch {
	case t == nil:
	case t.Kind == types.KindBool:
		choices = []cty.Value{cty.True, cty.False}
	case t.Kind == types.KindEnum:
		for _, v := range slices.Compact(slices.Sorted(slices.Values(t.Values))) {
			choices = append(choices, cty.StringVal(v))
		}
	}
	return choices
}

// compare returns the formula of an operator whose result is a bool.
func (r *Reasoner) compare(op ir.Op, args []*symbol) (logic.Formula, bool) {
	switch op {
	case ir.OpNot:
		return logic.Not(r.truth(args[0])), true
	case ir.OpAnd:
		return r.And(r.truth(args[0]), r.truth(args[1])), true
	case ir.OpOr:
		return r.Or(r.truth(args[0]), r.truth(args[1])), true
	case ir.OpEq:
		return r.equal(args[0], args[1]), true
	case ir.OpNe:
		return logic.Not(r.equal(args[0], args[1])), true
	case ir.OpLt:
		return r.less(args[0], args[1]), true
	case ir.OpGt:
		return r.less(args[1], args[0]), true
	case ir.OpLe:
		return logic.Not(r.less(args[1], args[0])), true
	case ir.OpGe:
		return logic.Not(r.less(args[0], args[1])), true
	}
	return logic.False, false
}

// call returns nil for a function that it cannot analyse.
func (r *Reasoner) call(name string, args []*symbol) *symbol {
	switch {
	case name == "length" && len(args) == 1:
		return r.lengthOf(args[0])
	case name == "concat":
		var all symbol
		for _, arg := range args {
			l, ok := r.asList(arg)
			if !ok {
				return nil
			}
			all.parts = append(all.parts, l.parts...)
			all.guards = append(all.guards, l.guards...)
			all.filters = append(all.filters, l.filters...)
			all.sampled = all.sampled || l.sampled
		}
		return r.list(all)
	case name == "anytrue" && len(args) == 1:
		return r.some(name, args, false, r.truth)
	case name == "alltrue" && len(args) == 1:
		return r.some(name, args, true, func(s *symbol) logic.Formula { return logic.Not(r.truth(s)) })
	case name == "contains" && len(args) == 2:
		return r.some(name, args, false, func(s *symbol) logic.Formula { return r.equal(s, args[1]) })
	}
	return nil
}

// some returns whether an element of the list args[0] passes a test, or the opposite.
func (r *Reasoner) some(name string, args []*symbol, negated bool, test func(*symbol) logic.Formula) *symbol {
	l, ok := r.asList(args[0])
	if !ok {
		return nil
	}
	var cases []logic.Formula
	for i, element := range l.parts {
		cases = append(cases, r.And(l.guards[i], test(element)))
	}
	if l.sampled {
		cases = append(cases, r.atom("another "+name, args...))
	}
	if negated {
		return r.boolean(logic.Not(r.Or(cases...)), args...)
	}
	return r.boolean(r.Or(cases...), args...)
}
