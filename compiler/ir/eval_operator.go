package ir

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
	"dzplan/lang/types"
)

func (ev *evaluator) logical(e *Expr) (cty.Value, error) {
	decides := func(v cty.Value) bool { return v.IsKnown() && v.True() == (e.Op == OpOr) }
	left, err := ev.operand(e.Args[0], types.Bool)
	if err != nil || decides(left) {
		return left, err
	}
	right, err := ev.operand(e.Args[1], types.Bool)
	switch {
	case left.IsKnown(), err == nil && decides(right), err != nil && !catchable(err):
		return right, err
	}
	return cty.UnknownVal(cty.Bool), nil // the run may never reach the right side, or its error
}

func (ev *evaluator) operator(e *Expr) (cty.Value, error) {
	switch e.Op {
	case OpNot:
		v, err := ev.operand(e.Args[0], types.Bool)
		if err != nil || !v.IsKnown() {
			return v, err
		}
		return v.Not(), nil
	case OpNeg:
		v, err := ev.operand(e.Args[0], types.Number)
		if err != nil || !v.IsKnown() {
			return v, err
		}
		return arithmetic(OpSub, cty.Zero, v)
	case OpEq, OpNe:
		sides, err := ev.all(e.Args)
		if err != nil || !sides[0].IsWhollyKnown() || !sides[1].IsWhollyKnown() {
			return cty.UnknownVal(cty.Bool), err
		}
		return cty.BoolVal(values.Same(sides[0], sides[1]) == (e.Op == OpEq)), nil
	case OpLt, OpLe, OpGt, OpGe:
		return ev.onNumbers(e, cty.Bool, compare)
	case OpAdd, OpSub, OpMul, OpDiv, OpMod:
		return ev.onNumbers(e, cty.Number, arithmetic)
	}
	return cty.NilVal, fmt.Errorf("the operation %q has no value here", e.Op)
}

func (ev *evaluator) onNumbers(
	e *Expr, result cty.Type, apply func(op Op, a, b cty.Value) (cty.Value, error),
) (cty.Value, error) {
	a, err := ev.operand(e.Args[0], types.Number)
	if err != nil {
		return cty.NilVal, err
	}
	b, err := ev.operand(e.Args[1], types.Number)
	if err != nil || !a.IsKnown() || !b.IsKnown() {
		return cty.UnknownVal(result), err
	}
	return apply(e.Op, a, b)
}

func compare(op Op, a, b cty.Value) (cty.Value, error) {
	switch order := values.Float(a).Cmp(values.Float(b)); {
	case order < 0:
		return cty.BoolVal(op == OpLt || op == OpLe), nil
	case order > 0:
		return cty.BoolVal(op == OpGt || op == OpGe), nil
	}
	return cty.BoolVal(op == OpLe || op == OpGe), nil
}

func arithmetic(op Op, a, b cty.Value) (cty.Value, error) {
	x, y := values.Float(a), values.Float(b)
	if (op == OpDiv || op == OpMod) && y.Sign() == 0 {
		return cty.NilVal, errors.New("division by zero")
	}
	if x.IsInf() || y.IsInf() {
		return cty.NilVal, errors.New("the number is infinite")
	}
	switch op {
	case OpAdd:
		x.Add(x, y)
	case OpSub:
		x.Sub(x, y)
	case OpMul:
		x.Mul(x, y)
	case OpDiv:
		x.Quo(x, y)
	case OpMod:
		times, _ := new(big.Float).Quo(x, y).Int(nil)
		x.Sub(x, y.Mul(y, new(big.Float).SetInt(times)))
	}
	return values.NumberVal(x)
}
