package stdlib

// Functions that rearrange lists.

import (
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctylib "github.com/zclconf/go-cty/cty/function/stdlib"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func listFuncs() []*Function {
	list := param("list", anyList)
	return []*Function{
		{
			Name: "length", Doc: "The number of elements in a collection, or of characters in a string.",
			Params: []Param{param("value", types.Any)}, returns: types.Number, resultType: lengthType, impl: length,
			shallow: true,
		},
		{
			Name: "element", Doc: "The element at an index, which wraps around at both ends.",
			Params: []Param{list, numberParam("index")}, returns: types.Any, resultType: elemOfFirst, impl: element,
			shallow: true,
		},
		{
			Name: "one", Doc: "The only element of a list, or null if it is empty.",
			Params: []Param{list}, returns: types.Any, resultType: elemOfFirst, impl: one, shallow: true,
		},
		{
			Name: "slice", Doc: "The elements from a start up to an end, which is left out.",
			Params: []Param{list, numberParam("start"), numberParam("end")}, returns: anyList, resultType: listOfFirst,
			impl: slice, shallow: true,
		},
		{
			Name: "reverse", Doc: "The list in reverse order.",
			Params: []Param{list}, returns: anyList, resultType: listOfFirst, impl: reverse, shallow: true,
		},
		{
			Name: "concat", Doc: "The lists, one after another.",
			Params: []Param{param("lists", anyList).variadic()}, returns: anyList, resultType: concatType, impl: values.Concat,
			shallow: true,
		},
		{
			Name: "chunklist", Doc: "The list in pieces of a size; the last may be shorter.",
			Params: []Param{list, numberParam("size")}, returns: types.List(anyList), impl: chunk, shallow: true,
			resultType: func(args []*types.Type) (*types.Type, error) {
				return types.List(types.List(elemOf(args[0]))), nil
			},
		},
		{
			Name: "flatten", Doc: "The list with every list inside it replaced by its elements.",
			Params: []Param{list}, returns: anyList,
			resultType: func(args []*types.Type) (*types.Type, error) {
				return types.List(common(leafTypes(args[0])...)), nil
			},
			impl: func(args []cty.Value) (cty.Value, error) {
				return cty.TupleVal(appendLeaves(nil, args[0])), nil
			},
		},
		{
			Name: "compact", Doc: "The list without nulls and empty strings.",
			Params: []Param{param("list", texts).orNull()}, returns: texts, impl: compact,
		},
		{
			Name: "distinct", Doc: "The list with only the first of equal elements.",
			Params: []Param{list}, returns: anyList, resultType: listOfFirst, impl: distinct,
		},
	}
}

func lengthType(args []*types.Type) (*types.Type, error) {
	switch args[0].Kind {
	case types.KindNumber, types.KindBool, types.KindPatch:
		return nil, argErrorf(0, "want a collection or a string, got %s", args[0])
	}
	return types.Number, nil
}

func length(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		return ctylib.Strlen(v)
	case v.CanIterateElements():
		return cty.NumberIntVal(int64(v.LengthInt())), nil
	}
	return cty.NilVal, argErrorf(0, "want a collection or a string, got %s", values.Noun(args[0]))
}

func element(args []cty.Value) (cty.Value, error) {
	i, err := intArg(args, 1)
	if err != nil {
		return cty.NilVal, err
	}
	n := args[0].LengthInt()
	if n == 0 {
		return cty.NilVal, argErrorf(0, "is empty")
	}
	return args[0].Index(cty.NumberIntVal(int64((i%n + n) % n))), nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch n := args[0].LengthInt(); n {
	case 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case 1:
		return args[0].Index(cty.Zero), nil
	default:
		return cty.NilVal, argErrorf(0, "want at most one element, got %d", n)
	}
}

func slice(args []cty.Value) (cty.Value, error) {
	start, startErr := intArg(args, 1)
	end, endErr := intArg(args, 2)
	switch n := args[0].LengthInt(); {
	case startErr != nil:
		return cty.NilVal, startErr
	case endErr != nil:
		return cty.NilVal, endErr
	case end < 0 || end > n:
		return cty.NilVal, argErrorf(2, "want 0 to %d, the list's length, got %d", n, end)
	case start < 0 || start > end:
		return cty.NilVal, argErrorf(1, "want 0 to %d, the end, got %d", end, start)
	}
	elems := make([]cty.Value, end-start)
	for i := range elems {
		elems[i] = args[0].Index(cty.NumberIntVal(int64(start + i)))
	}
	return cty.TupleVal(elems), nil
}

func reverse(args []cty.Value) (cty.Value, error) {
	elems := args[0].AsValueSlice()
	slices.Reverse(elems)
	return cty.TupleVal(elems), nil
}

func concatType(args []*types.Type) (*types.Type, error) {
	if !allOfKind(args, types.KindTuple) {
		return types.List(elemOf(args...)), nil
	}
	var elems []*types.Type
	for _, t := range args {
		elems = append(elems, t.Elems...)
		if len(elems) > 1000 { // doubling would soon fill memory
			return types.List(elemOf(args...)), nil
		}
	}
	return types.Tuple(elems...), nil
}

func chunk(args []cty.Value) (cty.Value, error) {
	size, err := intArg(args, 1)
	switch {
	case err != nil:
		return cty.NilVal, err
	case size < 0:
		return cty.NilVal, argErrorf(1, "must not be negative")
	case size == 0: // Terraform's way of asking for one piece
		size = maxElems
	}
	var pieces []cty.Value
	for piece := range slices.Chunk(unified(args[0].AsValueSlice()), size) {
		pieces = append(pieces, cty.TupleVal(piece))
	}
	return cty.TupleVal(pieces), nil
}

func leafTypes(t *types.Type) []*types.Type {
	if !t.IsSequence() {
		return []*types.Type{t}
	}
	var leaves []*types.Type
	for _, part := range slices.Compact(slices.Clone(t.Parts())) {
		leaves = append(leaves, leafTypes(part)...)
	}
	return slices.Compact(leaves)
}

func appendLeaves(leaves []cty.Value, v cty.Value) []cty.Value {
	if !values.IsSequence(v) {
		return append(leaves, v)
	}
	for _, elem := range v.Elements() {
		leaves = appendLeaves(leaves, elem)
	}
	return leaves
}

func compact(args []cty.Value) (cty.Value, error) {
	if args[0].IsNull() {
		return cty.NilVal, &ArgError{0, errors.New("must not be null")}
	}
	return cty.TupleVal(slices.DeleteFunc(args[0].AsValueSlice(), blank)), nil
}

func blank(v cty.Value) bool { return v.IsNull() || v.Type() == cty.String && v.AsString() == "" }

func distinct(args []cty.Value) (cty.Value, error) {
	seen := valueSet{}
	elems := unified(args[0].AsValueSlice())
	return cty.TupleVal(slices.DeleteFunc(elems, func(v cty.Value) bool { return !seen.add(v) })), nil
}
