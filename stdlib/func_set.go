package stdlib

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/typing"
	"dzplan/internal/values"
)

func setFuncs() []*Function {
	// The parameters are lists, so that all the elements are converted together.
	sets := []Param{param("sets", anyList).variadic()}
	return []*Function{
		{
			Name: "setunion", Doc: "The elements that are in any of the sets.",
			Params: sets, returns: anySet, resultType: setType,
			impl: selecting(func(cty.Value, []valueSet) bool { return true }),
		},
		{
			Name: "setintersection", Doc: "The elements that are in all of the sets.",
			Params: sets, returns: anySet, resultType: setType,
			impl: selecting(func(v cty.Value, sets []valueSet) bool {
				return !slices.ContainsFunc(sets, func(s valueSet) bool { return !s.has(v) })
			}),
		},
		{
			Name: "setsubtract", Doc: "The elements of the first set that are not in the second.",
			Params: []Param{param("first", anyList), param("second", anyList)}, returns: anySet, resultType: setType,
			impl: selecting(func(v cty.Value, sets []valueSet) bool { return !sets[1].has(v) }),
		},
		{
			Name: "setproduct", Doc: "Every way to take one element from each list. It is a set if any of them is.",
			Params:  []Param{param("first", types.Any), param("others", types.Any).variadic()},
			returns: types.List(anyList), resultType: productType, impl: product, countMatters: true,
		},
	}
}

var errMixed = errors.New("the elements must all have one type")

// unifiedElem returns the type to which the elements of all the collections convert.
func unifiedElem(collections ...*types.Type) (*types.Type, error) {
	var parts []*types.Type
	for _, t := range collections {
		if t.Kind == types.KindAny {
			return types.Any, nil
		}
		parts = append(parts, t.Parts()...)
	}
	elem, ok := typing.UnifyAll(parts)
	if !ok {
		return nil, errMixed
	}
	return elem, nil
}

func setType(args []*types.Type) (*types.Type, error) {
	elem, err := unifiedElem(args...)
	return types.Set(elem), err
}

// selecting makes a function that returns those elements of its arguments that keep accepts.
func selecting(keep func(v cty.Value, sets []valueSet) bool) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		joined, err := joinElements(args)
		if err != nil {
			return cty.NilVal, err
		}
		joined, err = unifying(types.List)([]cty.Value{joined})
		if err != nil {
			return cty.NilVal, err
		}
		elems := joined.AsValueSlice()
		sets := make([]valueSet, len(args))
		rest := elems
		for i, arg := range args {
			sets[i] = setOf(rest[:arg.LengthInt()])
			rest = rest[arg.LengthInt():]
		}
		kept := slices.DeleteFunc(elems, func(v cty.Value) bool { return !keep(v, sets) })
		return values.Convert(cty.TupleVal(kept), anySet)
	}
}

// joinElements is concat without its limit on size, since a set of the elements may be smaller.
func joinElements(lists []cty.Value) (cty.Value, error) {
	var elems []cty.Value
	for _, list := range lists {
		if len(elems)+list.LengthInt() > maxElems {
			return cty.NilVal, values.ErrTooLarge
		}
		elems = append(elems, list.AsValueSlice()...)
	}
	return cty.TupleVal(elems), nil
}

func productType(args []*types.Type) (*types.Type, error) {
	elems := make([]*types.Type, len(args))
	collect := types.List
	for i, t := range args {
		if !typing.Assignable(t, anyList) {
			return nil, argErrorf(i, "want a list or set, got %s", t)
		}
		elems[i] = elemOf(t)
		if t.Kind == types.KindSet {
			collect = types.Set
		}
	}
	return collect(types.Tuple(elems...)), nil
}

func product(args []cty.Value) (cty.Value, error) {
	lists := make([][]cty.Value, len(args))
	result := anyList
	count := 1
	for i, arg := range args {
		if !values.IsSequence(arg) {
			return cty.NilVal, argErrorf(i, "want a list or set, got %s", values.Noun(arg))
		}
		lists[i] = unified(arg.AsValueSlice())
		if arg.Type().IsSetType() {
			result = anySet
		}
		count = int(min(int64(count)*int64(len(lists[i])), maxElems))
	}
	if err := checkSize(0, count, values.ElemSize*(len(args)+1)); err != nil {
		return cty.NilVal, err
	}
	rows, row := make([]cty.Value, count), make([]cty.Value, len(args))
	for n := range rows {
		digits := n // in a mixed radix, the last list varying fastest
		for i, list := range slices.Backward(lists) {
			row[i] = list[digits%len(list)]
			digits /= len(list)
		}
		rows[n] = cty.TupleVal(row)
	}
	all := cty.TupleVal(rows)
	if values.Size(all) > values.MaxSize { // before a set hashes it all
		return cty.NilVal, values.ErrTooLarge
	}
	return values.Convert(all, result)
}
