package stdlib

// What the function tables are built from.

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/typing"
	"dzplan/internal/values"
)

var (
	anyList = types.List(types.Any)
	anySet  = types.Set(types.Any)
	anyMap  = types.Map(types.Any)
)

// maxElems is the most elements that fit in one value.
const maxElems = values.MaxSize / values.ElemSize

func param(name string, t *types.Type) Param { return Param{Name: name, Type: t} }
func textParam(name string) Param            { return param(name, types.String) }
func numberParam(name string) Param          { return param(name, types.Number) }

func (p Param) optional() Param {
	p.Optional = true
	return p
}

func (p Param) variadic() Param {
	p.Variadic = true
	return p
}

func (p Param) orNull() Param {
	p.nullable = true
	return p
}

// common returns the type that values of all these types have without being
// converted, which is Any if there is no other.
func common(ts ...*types.Type) *types.Type {
	unified, ok := typing.UnifyAll(ts)
	if !ok || slices.ContainsFunc(ts, func(t *types.Type) bool { return !typing.Comparable(t, unified) }) {
		return types.Any
	}
	return unified
}

// elemOf returns the common type of the elements of all the collections.
func elemOf(collections ...*types.Type) *types.Type {
	var parts []*types.Type
	for _, t := range collections {
		if t.Kind == types.KindAny {
			return types.Any
		}
		parts = append(parts, t.Parts()...)
	}
	return common(parts...)
}

// unified converts values to one type, as Terraform does when it makes a list
// of them. If they have no common type, it returns them unchanged.
func unified(elems []cty.Value) []cty.Value {
	all := cty.TupleVal(elems)
	if !all.IsWhollyKnown() {
		return forgetConvertible(all).AsValueSlice()
	}
	if elem, ok := typing.UnifyKeepingObjects(values.Of(all).Elems); ok {
		if list, err := values.Convert(all, types.List(elem)); err == nil {
			return list.AsValueSlice()
		}
	}
	return elems
}

// forgetConvertible makes the numbers and bools in v unknown, since an unknown
// value beside them may be a string, which would turn them into strings.
func forgetConvertible(v cty.Value) cty.Value {
	switch {
	case v.Type() == cty.Number || v.Type() == cty.Bool:
		return cty.DynamicVal
	case values.IsSequence(v):
		elems := v.AsValueSlice()
		for i, elem := range elems {
			elems[i] = forgetConvertible(elem)
		}
		if v.Type().IsSetType() && !cty.TupleVal(elems).IsWhollyKnown() {
			return cty.DynamicVal
		} else if !v.Type().IsSetType() {
			return cty.TupleVal(elems)
		}
	case values.IsMapping(v):
		fields := v.AsValueMap()
		for name, field := range fields {
			fields[name] = forgetConvertible(field)
		}
		return cty.ObjectVal(fields)
	}
	return v
}

func allOfKind(ts []*types.Type, kind types.Kind) bool {
	return !slices.ContainsFunc(ts, func(t *types.Type) bool { return t.Kind != kind })
}

// listOfFirst and elemOfFirst are the results of functions that pick from their first argument.
func listOfFirst(args []*types.Type) (*types.Type, error) { return types.List(elemOf(args[0])), nil }
func elemOfFirst(args []*types.Type) (*types.Type, error) { return elemOf(args[0]), nil }

func intArg(args []cty.Value, i int) (int, error) {
	n, err := values.Int(args[i])
	if err != nil {
		return 0, &ArgError{i, err}
	}
	return n, nil
}

// checkSize refuses a result of base bytes and n pieces of a size, before it is built.
func checkSize(base, n, size int) error {
	if base > values.MaxSize || size > 0 && n > (values.MaxSize-base)/size {
		return values.ErrTooLarge
	}
	return nil
}

func stringsVal(ss []string) cty.Value {
	elems := make([]cty.Value, len(ss))
	for i, s := range ss {
		elems[i] = cty.StringVal(s)
	}
	return cty.TupleVal(elems)
}

func stringsOf(list cty.Value) []string {
	ss := make([]string, 0, list.LengthInt())
	for _, elem := range list.Elements() {
		ss = append(ss, elem.AsString())
	}
	return ss
}

// A valueSet finds equal values in constant time. Unlike a cty set it takes
// values of mixed types, and lists and tuples alike.
type valueSet map[string][]cty.Value

func setOf(elems []cty.Value) valueSet {
	s := valueSet{}
	for _, v := range elems {
		s.add(v)
	}
	return s
}

func (s valueSet) has(v cty.Value) bool { return containsValue(s[values.Hash(v)], v) }

// add reports whether v is new.
func (s valueSet) add(v cty.Value) bool {
	key := values.Hash(v)
	if containsValue(s[key], v) {
		return false
	}
	s[key] = append(s[key], v)
	return true
}

func containsValue(elems []cty.Value, v cty.Value) bool {
	return slices.ContainsFunc(elems, func(elem cty.Value) bool { return values.Same(elem, v) })
}
