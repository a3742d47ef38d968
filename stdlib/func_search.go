package stdlib

// Functions that look for something among values.

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/typing"
	"dzplan/internal/values"
)

func searchFuncs() []*Function {
	needle := []Param{{Name: "list", Type: anyList, keepsSet: true}, param("value", types.Any).orNull()}
	bools := []Param{param("list", types.List(types.Bool)).orNull()}
	return []*Function{
		{
			Name: "contains", Doc: "Whether the list holds the value.",
			Params: needle, returns: types.Bool, resultType: findable(types.Bool), impl: contains, shallow: true,
		},
		{
			Name: "index", Doc: "The position of the value in the list. It is an error if it is not there.",
			Params: needle, returns: types.Number, resultType: findable(types.Number), impl: index, shallow: true,
		},
		{
			Name: "alltrue", Doc: "Whether every element is true, as it is of an empty list.",
			Params: bools, returns: types.Bool,
			impl: byTrueCount(func(trues, all int) bool { return trues == all }),
		},
		{
			Name: "anytrue", Doc: "Whether some element is true.", Params: bools, returns: types.Bool,
			impl: byTrueCount(func(trues, _ int) bool { return trues > 0 }),
		},
		{
			Name: "coalesce", Doc: "The first value that is neither null nor an empty string.",
			Params: []Param{param("values", types.Any).variadic().orNull()}, returns: types.Any,
			resultType: coalesceType, impl: coalesce,
		},
		{
			Name: "coalescelist", Doc: "The first list that is not empty.",
			Params: []Param{param("lists", anyList).variadic().orNull()}, returns: anyList, impl: coalesceList,
			shallow:    true,
			resultType: func(args []*types.Type) (*types.Type, error) { return types.List(elemOf(args...)), nil },
		},
		{
			Name: "matchkeys", Doc: "The values whose key, at the same position, is among those searched for.",
			Params:  []Param{param("values", anyList), param("keys", anyList), param("search", anyList)},
			returns: anyList, resultType: listOfFirst, impl: matchKeys,
		},
	}
}

// findable refuses a search that can never succeed, such as for a number among strings.
func findable(result *types.Type) func([]*types.Type) (*types.Type, error) {
	return func(args []*types.Type) (*types.Type, error) {
		parts := args[0].Parts()
		mayEqual := func(t *types.Type) bool { return typing.Comparable(t, args[1]) }
		if len(parts) > 0 && !slices.ContainsFunc(parts, mayEqual) {
			return nil, argErrorf(1, "%s is never an element of %s", args[1], args[0])
		}
		return result, nil
	}
}

func contains(args []cty.Value) (cty.Value, error) {
	i, known := values.Position(args[0], args[1])
	if !known {
		return cty.DynamicVal, nil
	}
	return cty.BoolVal(i >= 0), nil
}

func index(args []cty.Value) (cty.Value, error) {
	i, known := values.Position(args[0], args[1])
	if !known {
		return cty.DynamicVal, nil
	}
	if i < 0 {
		return cty.NilVal, argErrorf(1, "is not in the list")
	}
	return cty.NumberIntVal(int64(i)), nil
}

func byTrueCount(decide func(trues, all int) bool) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		if args[0].IsNull() {
			return cty.NilVal, argErrorf(0, "must not be null")
		}
		trues := slices.DeleteFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return v.IsNull() || v.False() })
		return cty.BoolVal(decide(len(trues), args[0].LengthInt())), nil
	}
}

func coalesceType(args []*types.Type) (*types.Type, error) {
	unified, ok := typing.UnifyAll(args)
	if !ok {
		return nil, errors.New("the values must all have one type")
	}
	if slices.Contains(args, types.String) {
		return unified, nil
	}
	return common(args...), nil
}

func coalesce(args []cty.Value) (cty.Value, error) {
	i := slices.IndexFunc(args, func(v cty.Value) bool { return !blank(v) })
	if i < 0 {
		return cty.NilVal, errors.New("every value is null or an empty string")
	}
	isString := func(v cty.Value) bool { return v.Type() == cty.String }
	if args[i].Type().IsPrimitiveType() && slices.ContainsFunc(args, isString) {
		return values.Convert(args[i], types.String)
	}
	return unified(args)[i], nil
}

func coalesceList(args []cty.Value) (cty.Value, error) {
	for _, list := range args {
		if !list.IsNull() && list.LengthInt() > 0 {
			return list, nil
		}
	}
	return cty.NilVal, errors.New("every list is empty")
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	elems := unified(args[0].AsValueSlice())
	keys := args[1].AsValueSlice()
	if len(keys) != len(elems) {
		return cty.NilVal, argErrorf(1, "want %d keys, one for each value, got %d", len(elems), len(keys))
	}
	both := unified(slices.Concat(keys, args[2].AsValueSlice()))
	wanted := setOf(both[len(keys):])
	var found []cty.Value
	for i, key := range both[:len(keys)] {
		if wanted.has(key) {
			found = append(found, elems[i])
		}
	}
	return cty.TupleVal(found), nil
}
