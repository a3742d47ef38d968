package values

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/types"
	"dzplan/internal/typing"
)

// Convert returns v as a value of type t, by the rules of [typing.Assignable]. It also
// takes a string to an enum that lists it, and a map to an object whose fields
// it has. Optional fields that are absent or null get their defaults. Null stays
// null and unknown stays unknown. An error names the path to the invalid part.
func Convert(v cty.Value, t *types.Type) (cty.Value, error) { return converter{}.convert(v, t) }

// A converter's zero value follows the language's rules.
type converter struct {
	noNull bool // null fits only Any and optional fields
	reply  bool // nothing becomes a string, and no unknown key is taken for a misspelling
}

func (c converter) convert(v cty.Value, t *types.Type) (cty.Value, error) {
	switch {
	case t.Kind == types.KindAny:
		return v, nil
	case !v.IsKnown():
		return cty.UnknownVal(toCty(t)), nil
	case v.IsNull():
		if !c.noNull || t.Kind == types.KindNull {
			return cty.NullVal(toCty(t)), nil
		}
	case (t.Kind == types.KindString || t.Kind == types.KindEnum) && v.Type() == cty.String:
		if t.Kind == types.KindEnum && !slices.Contains(t.Values, v.AsString()) {
			return cty.NilVal, fmt.Errorf("want %s, got %s", noun(t), excerpt(v.AsString()))
		}
		return v, nil
	case t.Kind == types.KindString && !c.reply && v.Type() == cty.Number:
		text, err := numberText(v)
		return cty.StringVal(text), err
	case t.Kind == types.KindString && !c.reply && v.Type() == cty.Bool:
		return cty.StringVal(strconv.FormatBool(v.True())), nil
	case t.Command && !c.reply && v.Type() == cty.String:
		return c.sequence(commandOf(v.AsString()), t)
	case t.IsSequence():
		if IsSequence(v) {
			return c.sequence(v, t)
		}
	case t.IsMapping():
		if IsMapping(v) && t.Kind == types.KindMap {
			return c.toMap(v, t)
		} else if IsMapping(v) {
			return c.toObject(v, t)
		}
	case v.Type().Equals(toCty(t)):
		return v, nil
	}
	return cty.NilVal, fmt.Errorf("want %s, got %s", noun(t), Noun(v))
}

func (c converter) sequence(v cty.Value, t *types.Type) (cty.Value, error) {
	elems := v.AsValueSlice()
	if t.Kind == types.KindTuple && len(elems) != len(t.Elems) {
		return cty.NilVal, fmt.Errorf("want %s, got a list of %d", noun(t), len(elems))
	}
	for i := range elems {
		want := t.Elem
		if t.Kind == types.KindTuple {
			want = t.Elems[i]
		}
		var err error
		elems[i], err = c.convert(elems[i], want)
		if err != nil {
			return cty.NilVal, atIndex(i, err)
		}
	}
	switch {
	case t.Kind == types.KindSet:
		return toSet(elems, t)
	case t.Kind == types.KindList && len(elems) == 0:
		return cty.ListValEmpty(toCty(t.Elem)), nil
	case t.Kind == types.KindList && uniform(elems):
		return cty.ListVal(elems), nil
	}
	return cty.TupleVal(elems), nil
}

// uniform reports whether the values can share a cty list, set or map.
func uniform(elems []cty.Value) bool {
	return !slices.ContainsFunc(elems, func(v cty.Value) bool { return !v.Type().Equals(elems[0].Type()) })
}

func toSet(elems []cty.Value, t *types.Type) (cty.Value, error) {
	if len(elems) == 0 {
		return cty.SetValEmpty(toCty(t.Elem)), nil
	}
	tuple := cty.TupleVal(elems)
	if !tuple.IsWhollyKnown() { // then so are its length and order
		return cty.UnknownVal(toCty(t)), nil
	}
	if uniform(elems) {
		return cty.SetVal(elems), nil
	}
	if elem, ok := typing.ElemType(Of(tuple)); ok {
		if list, err := Convert(tuple, types.List(elem)); err == nil && list.Type().IsListType() {
			return cty.SetVal(list.AsValueSlice()), nil
		}
	}
	return cty.NilVal, errors.New("the elements of a set must all have one type")
}

func (c converter) toMap(v cty.Value, t *types.Type) (cty.Value, error) {
	elems := make(map[string]cty.Value, v.LengthInt())
	for key, elem := range v.Elements() {
		converted, err := c.convert(elem, t.Elem)
		if err != nil {
			return cty.NilVal, atKey(key.AsString(), err)
		}
		elems[key.AsString()] = converted
	}
	switch {
	case len(elems) == 0:
		return cty.MapValEmpty(toCty(t.Elem)), nil
	case uniform(slices.Collect(maps.Values(elems))):
		return cty.MapVal(elems), nil
	}
	return cty.ObjectVal(elems), nil
}

func (c converter) toObject(v cty.Value, t *types.Type) (cty.Value, error) {
	fields := make(map[string]cty.Value, len(t.Fields))
	for _, f := range t.Fields {
		field, given := Member(v, f.Name)
		if !given && !c.reply {
			if typo := typing.Misspelling(t, f.Name, Keys(v)); typo != "" {
				return cty.NilVal, fmt.Errorf("there is no field %q; did you mean %q?", typo, f.Name)
			}
		}
		var err error
		switch {
		case f.Optional && (!given || field.IsNull()):
			field, err = defaultValue(f)
		case given:
			field, err = c.convert(field, f.Type)
		default:
			return cty.NilVal, fmt.Errorf("the field %q is missing", f.Name)
		}
		if err != nil {
			return cty.NilVal, atKey(f.Name, err)
		}
		fields[f.Name] = field
	}
	return cty.ObjectVal(fields), nil
}

func defaultValue(f types.Field) (cty.Value, error) {
	if len(f.Default) == 0 {
		return cty.NullVal(toCty(f.Type)), nil
	}
	return converter{}.decode(f.Type, f.Default)
}

// A pathError is an error inside a value.
type pathError struct {
	path string // such as .findings[0].title
	err  error
}

func (e *pathError) Error() string { return strings.TrimPrefix(e.path, ".") + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

func atIndex(i int, err error) error { return at("["+strconv.Itoa(i)+"]", err) }

func atKey(key string, err error) error {
	if hclsyntax.ValidIdentifier(key) {
		return at("."+key, err)
	}
	return at("["+excerpt(key)+"]", err)
}

func at(step string, err error) error {
	if errors.Is(err, ErrTooLarge) || errors.Is(err, errTooDeep) { // errors of the whole
		return err
	}
	if inner, ok := errors.AsType[*pathError](err); ok {
		return &pathError{step + inner.path, inner.err}
	}
	return &pathError{step, err}
}
