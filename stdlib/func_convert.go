package stdlib

import (
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/values"
)

func conversionFuncs() []*Function {
	text := []Param{textParam("value").orNull()}
	return []*Function{
		{
			Name: "tostring", Doc: "A string, number or bool as a string.", Params: text, returns: types.String,
			impl: func(args []cty.Value) (cty.Value, error) { return args[0], nil },
		},
		{
			Name: "tonumber", Doc: "A number, or the number that a string spells.",
			Params: text, returns: types.Number, resultType: except(types.Bool, types.Number), impl: toNumber,
		},
		{
			Name: "tobool", Doc: "A bool, or the bool that \"true\" or \"false\" spells.",
			Params: text, returns: types.Bool, resultType: except(types.Number, types.Bool), impl: toBool,
		},
		collectionFunc("tolist", "A list or set as a list whose elements have one type.", anyList, types.List),
		collectionFunc("toset", "A list as a set: sorted, and without repeats.", anyList, types.Set),
		collectionFunc("tomap", "An object as a map whose values have one type.", anyMap, types.Map),
	}
}

// except refuses the one primitive type that never converts to the result.
func except(refused, result *types.Type) func([]*types.Type) (*types.Type, error) {
	return func(args []*types.Type) (*types.Type, error) {
		if args[0].Kind == refused.Kind {
			return nil, argErrorf(0, "want a string or %s, got %s", result, refused)
		}
		return result, nil
	}
}

func toNumber(args []cty.Value) (cty.Value, error) {
	if args[0].IsNull() {
		return cty.NullVal(cty.Number), nil
	}
	v, err := values.ParseNumber(args[0].AsString())
	if err != nil {
		return cty.NilVal, &ArgError{0, err}
	}
	return v, nil
}

func toBool(args []cty.Value) (cty.Value, error) {
	if args[0].IsNull() {
		return cty.NullVal(cty.Bool), nil
	}
	s := args[0].AsString()
	if s != "true" && s != "false" {
		return cty.NilVal, argErrorf(0, `want "true" or "false", got %.60q`, s)
	}
	return cty.BoolVal(s == "true"), nil
}

func collectionFunc(name, doc string, from *types.Type, collect func(elem *types.Type) *types.Type) *Function {
	return &Function{
		Name: name, Doc: doc,
		Params: []Param{param("value", from).orNull()}, returns: collect(types.Any), impl: unifying(collect),
		resultType: func(args []*types.Type) (*types.Type, error) {
			elem, err := unifiedElem(args[0])
			return collect(elem), err
		},
	}
}

// unifying makes a function that converts a collection's elements to one type.
func unifying(collect func(elem *types.Type) *types.Type) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		elem, err := unifiedElem(values.Of(args[0]))
		if err != nil {
			return cty.NilVal, err
		}
		return values.Convert(args[0], collect(elem))
	}
}
