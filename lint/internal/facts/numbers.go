package facts

// This file turns comparisons of numbers into formulas that respect their order.
//
// Every comparison of an opaque number x with a constant is built from thresholds: x >= c, or
// x > c. A new threshold lies between two known ones. Its formula is "the upper one holds, or the
// lower one and a new variable do", so the upper implies it and it implies the lower. With the
// variables A, B and C, in the order in which the plan compares:
//
//	x >= 5    A
//	x >= 3    A || B
//	x > 3     A || (A || B) && C
//
// Then x < 3 is !A && !B, which excludes x >= 5, and x == 3 is x >= 3 && !(x > 3). For a whole
// number, x > 3 is the threshold x >= 4, so nothing lies between 3 and 4.

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// numeric is what is known about an opaque symbol as a number.
type numeric struct {
	whole      bool
	thresholds []threshold // ascending
	equals     []*symbol   // the other opaque symbols that it was tested to be equal to

	// If base is set, the symbol is base + offset, and has no thresholds of its own.
	base   *symbol
	offset int
}

// A threshold is the proposition x >= value or, if strict, x > value.
type threshold struct {
	value  *big.Float
	strict bool
	holds  logic.Formula
}

func (t threshold) compare(u threshold) int {
	rank := func(t threshold) int {
		if t.strict {
			return 1
		}
		return 0
	}
	return cmp.Or(t.value.Cmp(u.value), rank(t)-rank(u))
}

func atOrAbove(n int, holds logic.Formula) threshold {
	return threshold{value: big.NewFloat(float64(n)), holds: holds}
}

// maxWhole keeps the arithmetic on whole numbers from overflowing.
const maxWhole = 1 << 29

// roundedUp returns the least whole number that meets a threshold, if that is of moderate size.
func (t threshold) roundedUp() (int, bool) {
	n, accuracy := t.value.Int64() // rounds towards zero
	if n < -maxWhole || n > maxWhole {
		return 0, false
	}
	if accuracy == big.Below || accuracy == big.Exact && t.strict {
		n++
	}
	return int(n), true
}

// meets holds where an opaque number is at or above a threshold.
func (r *Reasoner) meets(s *symbol, t threshold) logic.Formula {
	if n, ok := t.roundedUp(); ok && s.whole {
		return r.isAtLeast(s, n)
	}
	return r.addThreshold(s, t)
}

// isAtLeast holds where a whole number is n or more.
func (r *Reasoner) isAtLeast(s *symbol, n int) logic.Formula {
	switch {
	case s.base != nil:
		return r.isAtLeast(s.base, n-s.offset)
	case s.counts != nil:
		return r.atLeast(s.counts, n)
	}
	return r.addThreshold(s, atOrAbove(n, logic.False))
}

func (r *Reasoner) addThreshold(s *symbol, t threshold) logic.Formula {
	i, found := slices.BinarySearchFunc(s.thresholds, t, threshold.compare)
	if found {
		return s.thresholds[i].holds
	}
	lower, upper := logic.True, logic.False
	if i > 0 {
		lower = s.thresholds[i-1].holds
	}
	if i < len(s.thresholds) {
		upper = s.thresholds[i].holds
	}
	t.holds = r.Or(upper, r.And(lower, r.variableOf(s)))
	s.thresholds = slices.Insert(s.thresholds, i, t)
	return t.holds
}

// constantNumber returns the value of a constant that is a number.
func (s *symbol) constantNumber() (*big.Float, bool) {
	if s.shape != constant || s.value.IsNull() || s.value.Type() != cty.Number {
		return nil, false
	}
	return s.value.AsBigFloat(), true
}

func (s *symbol) isNumber() bool {
	_, isConstant := s.constantNumber()
	return isConstant || s.whole || s.typ != nil && s.typ.Kind == types.KindNumber
}

// equalsNumber holds where an opaque value equals a number.
func (r *Reasoner) equalsNumber(s *symbol, value *big.Float) logic.Formula {
	equal := r.And(r.meets(s, threshold{value: value}), logic.Not(r.meets(s, threshold{value: value, strict: true})))
	if s.isNumber() && !s.nullable {
		return equal
	}
	// Being a number is one more option, which excludes being null or any string.
	return r.And(equal, r.is(s, r.opaque("any number", nil)))
}

func (r *Reasoner) less(a, b *symbol) logic.Formula {
	x, aIsConstant := a.constantNumber()
	y, bIsConstant := b.constantNumber()
	switch {
	case a == b:
		return logic.False
	case aIsConstant && bIsConstant:
		return logic.Bool(x.Cmp(y) < 0)
	case a.shape == choice && b.shape != choice:
		return r.Choose(a.formula, r.less(a.parts[0], b), r.less(a.parts[1], b))
	case b.shape == choice && a.shape != choice:
		return r.Choose(b.formula, r.less(a, b.parts[0]), r.less(a, b.parts[1]))
	case aIsConstant && b.shape == opaque:
		return r.meets(b, threshold{value: x, strict: true})
	case bIsConstant && a.shape == opaque:
		return logic.Not(r.meets(a, threshold{value: y}))
	}
	// At most one of a < b, a == b and b < a holds. For two numbers, exactly one does.
	differ := logic.Not(r.equal(a, b))
	if a.id < b.id {
		return r.And(differ, r.atom("<", a, b))
	}
	less := r.And(differ, logic.Not(r.atom("<", b, a)))
	if a.isNumber() && b.isNumber() {
		return less
	}
	return r.And(less, r.atom("<", a, b))
}

// shifted returns a + b or a - b, if one is a whole constant and the other an opaque whole
// number. Otherwise it returns nil.
func (r *Reasoner) shifted(op ir.Op, a, b *symbol) *symbol {
	if op == ir.OpAdd && a.shape == constant {
		a, b = b, a
	}
	value, ok := b.constantNumber()
	if !ok || !value.IsInt() || !a.whole || a.base != nil {
		return nil
	}
	offset, ok := threshold{value: value}.roundedUp()
	if !ok {
		return nil
	}
	if op == ir.OpSub {
		offset = -offset
	}
	return r.intern("shifted "+string(op), symbol{parts: []*symbol{a, b}, numeric: numeric{whole: true, base: a, offset: offset}})
}

// lengthOf returns the symbol for the length of a collection.
func (r *Reasoner) lengthOf(l *symbol) *symbol {
	return r.intern("length", symbol{parts: []*symbol{l}, counts: l, numeric: numeric{whole: true}})
}

// atLeast holds where a collection has n elements or more.
func (r *Reasoner) atLeast(l *symbol, n int) logic.Formula {
	enough := func() logic.Formula { return r.addThreshold(r.lengthOf(l), atOrAbove(n, logic.False)) }
	switch {
	case n <= 0:
		return logic.True
	case l.shape != list || l.sampled && n > 1:
		return enough()
	case l.sampled:
		return r.Or(r.Or(l.guards...), enough())
	case n == 1:
		return r.Or(l.guards...)
	}
	return r.And(r.Or(l.guards...), enough())
}

// roundNumbers describes a loop's `round`, which goes from 1 to `max`.
func (r *Reasoner) roundNumbers(loop *Node) numeric {
	round := numeric{whole: true, thresholds: []threshold{atOrAbove(1, logic.True)}}
	most, known := Number(env{loop.Scope, r.knowledge}.value(loop.Attrs[kind.AttrMax]))
	if known && 1 <= most && most < maxWhole {
		round.thresholds = append(round.thresholds, atOrAbove(int(most)+1, logic.False))
	}
	return round
}

// exitCodes describes the `exit_code` of a check, which is 0 just where the check says yes.
func (r *Reasoner) exitCodes(check *Node) numeric {
	yes := r.freeVar(check, factYes)
	positive := r.And(logic.Not(yes), r.Variable(check.Scope.repeats))
	return numeric{whole: true, thresholds: []threshold{atOrAbove(0, r.Or(yes, positive)), atOrAbove(1, positive)}}
}
