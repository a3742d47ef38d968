package stdlib

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func numberFuncs() []*Function {
	one := []Param{numberParam("number")}
	many := []Param{numberParam("numbers").variadic()}
	return []*Function{
		{
			Name: "abs", Doc: "The number without its sign.",
			Params: one, returns: types.Number, impl: ctylib.AbsoluteFunc.Call,
		},
		{Name: "ceil", Doc: "The number rounded up.", Params: one, returns: types.Number, impl: ctylib.CeilFunc.Call},
		{
			Name: "floor", Doc: "The number rounded down.",
			Params: one, returns: types.Number, impl: ctylib.FloorFunc.Call,
		},
		{Name: "signum", Doc: "The number's sign: -1, 0 or 1.", Params: one, returns: types.Number, impl: signum},
		{
			Name: "max", Doc: "The greatest of the numbers.",
			Params: many, returns: types.Number, impl: ctylib.MaxFunc.Call,
		},
		{Name: "min", Doc: "The least of the numbers.", Params: many, returns: types.Number, impl: ctylib.MinFunc.Call},
		{
			Name: "log", Doc: "The logarithm of a number to a base.",
			Params: []Param{numberParam("number"), numberParam("base")}, returns: types.Number,
			impl: onFloats(func(x, base float64) float64 { return math.Log(x) / math.Log(base) }),
		},
		{
			Name: "pow", Doc: "A number raised to a power.",
			Params: []Param{numberParam("number"), numberParam("power")}, returns: types.Number,
			impl: onFloats(math.Pow),
		},
		{
			Name: "parseint", Doc: "The whole number that a string spells in a base from 2 to 62.",
			Params: []Param{textParam("digits"), numberParam("base")}, returns: types.Number, impl: parseInt,
		},
		{
			Name: "sum", Doc: "The sum of a list that is not empty.",
			Params: []Param{param("list", types.List(types.Number))}, returns: types.Number, impl: sum,
		},
		{
			Name: "range",
			Doc: "The numbers from a start (0) by a step (1) up to a limit, which is left out. " +
				"A single argument is the limit.",
			Params:  []Param{numberParam("start"), numberParam("limit").optional(), numberParam("step").optional()},
			returns: types.List(types.Number), impl: numberRange,
		},
	}
}

func signum(args []cty.Value) (cty.Value, error) {
	return cty.NumberIntVal(int64(args[0].AsBigFloat().Sign())), nil
}

func onFloats(op func(a, b float64) float64) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		a, _ := args[0].AsBigFloat().Float64()
		b, _ := args[1].AsBigFloat().Float64()
		result := op(a, b)
		if math.IsNaN(result) || math.IsInf(result, 0) {
			return cty.NilVal, errors.New("the result is not a finite number")
		}
		return values.ParseNumber(strconv.FormatFloat(result, 'f', -1, 64))
	}
}

func parseInt(args []cty.Value) (cty.Value, error) {
	const longest = 1100 // more than any number has, even in base 2
	if len(args[0].AsString()) > longest {
		return cty.NilVal, argErrorf(0, "has more than %d digits", longest)
	}
	v, err := ctylib.ParseIntFunc.Call(args)
	if err != nil {
		return cty.NilVal, err
	}
	return values.NumberVal(v.AsBigFloat())
}

func sum(args []cty.Value) (cty.Value, error) {
	if args[0].LengthInt() == 0 {
		return cty.NilVal, argErrorf(0, "is empty; write sum(concat([0], list)) if it may be")
	}
	total := new(big.Float)
	for _, elem := range args[0].Elements() {
		total.Add(total, values.Float(elem))
	}
	return values.NumberVal(total)
}

func numberRange(args []cty.Value) (cty.Value, error) {
	if len(args) == 1 {
		args = slices.Insert(args, 0, cty.Zero)
	}
	start, limit := values.Float(args[0]), values.Float(args[1])
	direction := limit.Cmp(start)
	step := big.NewFloat(float64(direction))
	if len(args) == 3 {
		step = values.Float(args[2])
		if step.Sign() == 0 {
			return cty.NilVal, argErrorf(2, "must not be zero")
		}
		if step.Sign() == -direction {
			return cty.NilVal, argErrorf(2, "leads away from the limit")
		}
	}
	if direction == 0 {
		return cty.EmptyTupleVal, nil
	}
	span := new(big.Float).Sub(limit, start)
	steps, _ := span.Quo(span, step).Float64()
	if steps > maxElems {
		return cty.NilVal, values.ErrTooLarge
	}
	elems := make([]cty.Value, int(math.Ceil(steps)))
	for i := range elems {
		n := new(big.Float).SetPrec(values.Precision).SetInt64(int64(i))
		elems[i] = cty.NumberVal(n.Add(n.Mul(n, step), start))
	}
	return cty.TupleVal(elems), nil
}
