package stdlib

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func mapFuncs() []*Function {
	m := param("map", anyMap)
	return []*Function{
		{
			Name: "keys", Doc: "The map's keys, sorted.", Params: []Param{m}, returns: texts, shallow: true,
			impl: func(args []cty.Value) (cty.Value, error) { return stringsVal(values.Keys(args[0])), nil },
		},
		{
			Name: "values", Doc: "The map's values, in the order of their keys.",
			Params: []Param{m}, returns: anyList, resultType: listOfFirst, shallow: true,
			impl: func(args []cty.Value) (cty.Value, error) { return cty.TupleVal(args[0].AsValueSlice()), nil },
		},
		{
			Name: "lookup", Doc: "The value under a key, or the default if there is no such key.",
			Params:  []Param{m, textParam("key"), param("default", types.Any).optional().orNull()},
			returns: types.Any, resultType: lookupType, impl: lookup, shallow: true,
		},
		{
			Name: "merge", Doc: "The maps as one. Of two values under one key, the later holds.",
			Params: []Param{param("maps", anyMap).variadic().optional().orNull()}, returns: anyMap,
			resultType: mergeType, impl: merge, shallow: true,
		},
		{
			Name: "zipmap", Doc: "A map from a list of keys and a list of values.",
			Params: []Param{param("keys", texts), param("values", anyList)}, returns: anyMap, impl: zipMap,
			resultType: func(args []*types.Type) (*types.Type, error) { return types.Map(elemOf(args[1])), nil },
		},
		{
			Name: "transpose", Doc: "A map of lists turned inside out: each string leads to the keys that listed it.",
			Params: []Param{param("map", types.Map(texts))}, returns: types.Map(texts), impl: transpose,
		},
	}
}

func lookupType(args []*types.Type) (*types.Type, error) {
	if args[0].Kind == types.KindAny {
		return types.Any, nil
	}
	return common(slices.Concat(args[0].Parts(), args[2:])...), nil
}

func lookup(args []cty.Value) (cty.Value, error) {
	if v, ok := values.Member(args[0], args[1].AsString()); ok {
		return v, nil
	}
	if len(args) < 3 {
		return cty.NilVal, argErrorf(1, "the map has no key %.60q, and there is no default", args[1].AsString())
	}
	return args[2], nil
}

func mergeType(args []*types.Type) (*types.Type, error) {
	args = slices.DeleteFunc(slices.Clone(args), func(t *types.Type) bool { return t.Kind == types.KindNull })
	if !allOfKind(args, types.KindObject) {
		if elem := elemOf(args...); elem != types.Any {
			return types.Map(elem), nil
		}
		return types.Any, nil // and not map(any), which could never be used as an object
	}
	fields := map[string]types.Field{}
	for _, t := range args {
		for _, f := range t.Fields {
			fields[f.Name] = types.Field{Name: f.Name, Type: f.Type}
		}
	}
	return types.Object(slices.Collect(maps.Values(fields))...), nil
}

func merge(args []cty.Value) (cty.Value, error) {
	merged := map[string]cty.Value{}
	for _, m := range args {
		if !m.IsNull() {
			maps.Copy(merged, m.AsValueMap())
		}
	}
	return cty.ObjectVal(merged), nil
}

func zipMap(args []cty.Value) (cty.Value, error) {
	keys := stringsOf(args[0])
	elems := args[1].AsValueSlice()
	if len(keys) != len(elems) {
		return cty.NilVal, argErrorf(1, "want %d values, one for each key, got %d", len(keys), len(elems))
	}
	zipped := make(map[string]cty.Value, len(keys))
	for i, key := range keys {
		zipped[key] = elems[i]
	}
	return cty.ObjectVal(zipped), nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	listedBy := map[string][]cty.Value{}
	for key, list := range args[0].Elements() {
		for _, elem := range list.Elements() {
			if elem.IsNull() {
				return cty.NilVal, argErrorf(0, "must not hold null")
			}
			listedBy[elem.AsString()] = append(listedBy[elem.AsString()], key)
		}
	}
	transposed := make(map[string]cty.Value, len(listedBy))
	for s, keys := range listedBy {
		transposed[s] = cty.TupleVal(keys)
	}
	return cty.ObjectVal(transposed), nil
}
