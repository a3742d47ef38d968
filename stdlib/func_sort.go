package stdlib

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/typing"
	"dzplan/internal/values"
)

func sortFuncs() []*Function {
	return []*Function{
		{
			Name: "sort", Doc: "The strings in order of their code points. For numbers, use `sort_by(list, list)`.",
			Params: []Param{param("list", texts)}, returns: texts,
			impl: func(args []cty.Value) (cty.Value, error) {
				return stringsVal(slices.Sorted(slices.Values(stringsOf(args[0])))), nil
			},
		},
		{
			Name: "sort_by",
			Doc: "The list in rising order of its keys; equal ones keep their order. " +
				"`keys` is an attribute's name, or a list with a key for each element. " +
				"A key is a string, a number, a bool (false first) or a list of these, compared one by one.",
			Params: []Param{param("list", anyList), param("keys", types.Any)}, returns: anyList, resultType: sortByType,
			impl: sortBy,
		},
	}
}

func sortByType(args []*types.Type) (*types.Type, error) {
	elem := elemOf(args[0])
	keys := args[1]
	switch {
	case keys.Kind == types.KindString || keys.Kind == types.KindEnum:
		if !typing.Assignable(elem, anyMap) {
			return nil, argErrorf(0, "want objects, to sort by an attribute, got %s", args[0])
		}
	case !typing.Assignable(keys, anyList):
		return nil, argErrorf(1, "want an attribute's name or a list of keys, got %s", keys)
	case slices.ContainsFunc(leafTypes(keys), func(t *types.Type) bool { return !typing.Assignable(t, types.String) }):
		return nil, argErrorf(1, "want strings, numbers, bools or lists of them, got %s", keys)
	}
	return types.List(elem), nil
}

func sortBy(args []cty.Value) (cty.Value, error) {
	elems := args[0].AsValueSlice()
	keys, err := sortKeys(elems, args[1])
	if err != nil {
		return cty.NilVal, &ArgError{1, err}
	}
	order := make([]int, len(elems))
	for i := range order {
		order[i] = i
	}
	var c comparer
	slices.SortStableFunc(order, func(i, j int) int { return c.compare(keys[i], keys[j]) })
	if c.err != nil {
		return cty.NilVal, &ArgError{1, c.err}
	}
	sorted := make([]cty.Value, len(elems))
	for to, from := range order {
		sorted[to] = elems[from]
	}
	return cty.TupleVal(sorted), nil
}

func sortKeys(elems []cty.Value, by cty.Value) ([]cty.Value, error) {
	if values.IsSequence(by) {
		if by.LengthInt() != len(elems) {
			return nil, fmt.Errorf("want %d keys, one for each element, got %d", len(elems), by.LengthInt())
		}
		return by.AsValueSlice(), nil
	}
	if by.Type() != cty.String {
		return nil, fmt.Errorf("want an attribute's name or a list of keys, got %s", values.Noun(by))
	}
	keys := make([]cty.Value, len(elems))
	for i, elem := range elems {
		ok := values.IsMapping(elem)
		if ok {
			keys[i], ok = values.Member(elem, by.AsString())
		}
		if !ok {
			return nil, fmt.Errorf("element %d has no attribute %.60q", i, by.AsString())
		}
	}
	return keys, nil
}

// A comparer orders keys, and remembers if two had no order.
type comparer struct{ err error }

func (c *comparer) compare(a, b cty.Value) int {
	both := func(t cty.Type) bool { return !a.IsNull() && !b.IsNull() && a.Type() == t && b.Type() == t }
	switch {
	case both(cty.String):
		return strings.Compare(a.AsString(), b.AsString())
	case both(cty.Number):
		return values.Float(a).Cmp(values.Float(b))
	case both(cty.Bool):
		rank := map[bool]int{true: 1}
		return cmp.Compare(rank[a.True()], rank[b.True()])
	case values.IsSequence(a) && values.IsSequence(b):
		return slices.CompareFunc(a.AsValueSlice(), b.AsValueSlice(), c.compare)
	}
	c.err = fmt.Errorf("%s and %s cannot be put in order", values.Noun(a), values.Noun(b))
	return 0
}
