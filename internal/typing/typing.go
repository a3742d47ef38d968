// Package typing relates types to each other: what may be assigned or compared,
// and what the branches of a conditional have in common. Package values implements
// every conversion that it allows.
package typing

import (
	"bytes"
	"slices"

	"dzplan/internal/spell"
	"dzplan/internal/types"
)

func isText(t *types.Type) bool { return t.Kind == types.KindString || t.Kind == types.KindEnum }

func isPrimitive(t *types.Type) bool {
	return isText(t) || t.Kind == types.KindNumber || t.Kind == types.KindBool
}

// ElemType returns the one type that fits all of a collection's elements, which
// is Any if it has none. It reports false if t is no collection or none fits.
func ElemType(t *types.Type) (*types.Type, bool) {
	if !t.IsSequence() && !t.IsMapping() {
		return nil, false
	}
	return UnifyAll(t.Parts())
}

// Equal reports whether a and b are the same type. An enum's order does not count.
func Equal(a, b *types.Type) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	sameField := func(f, g types.Field) bool {
		return f.Name == g.Name && f.Optional == g.Optional && bytes.Equal(f.Default, g.Default) &&
			Equal(f.Type, g.Type)
	}
	return a.Kind == b.Kind && Equal(a.Elem, b.Elem) &&
		slices.EqualFunc(a.Elems, b.Elems, Equal) &&
		slices.EqualFunc(a.Fields, b.Fields, sameField) &&
		subset(a.Values, b.Values) && subset(b.Values, a.Values)
}

func subset(some, of []string) bool {
	return all(some, func(s string) bool { return slices.Contains(of, s) })
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// Assignable reports whether values.Convert takes every value of type from to type to.
//
// Numbers, bools and enums go to strings, tuples to lists and sets, objects to
// maps, and null to anything. Any goes anywhere and is checked during the run.
// A string is not assignable to an enum: the checker looks at a literal itself,
// and Convert checks the rest. An object may have more fields than are wanted,
// unless one of them looks like a misspelling of a field that it lacks.
func Assignable(from, to *types.Type) bool {
	if from == to || from.Kind == types.KindAny || from.Kind == types.KindNull {
		return true
	}
	fitsElem := func(part *types.Type) bool { return Assignable(part, to.Elem) }
	switch to.Kind {
	case types.KindAny:
		return true
	case types.KindString:
		return isPrimitive(from)
	case types.KindEnum:
		return from.Kind == types.KindEnum && subset(from.Values, to.Values)
	case types.KindList, types.KindSet:
		return from.IsSequence() && all(from.Parts(), fitsElem) || to.Command && isText(from)
	case types.KindMap:
		return from.IsMapping() && all(from.Parts(), fitsElem)
	case types.KindTuple:
		return from.Kind == types.KindTuple && slices.EqualFunc(from.Elems, to.Elems, Assignable)
	case types.KindObject:
		return from.Kind == types.KindObject && all(to.Fields, func(want types.Field) bool {
			if have, ok := from.Field(want.Name); ok {
				return Assignable(have.Type, want.Type)
			}
			return want.Optional && Misspelling(to, want.Name, FieldNames(from)) == ""
		})
	}
	return from.Kind == to.Kind
}

// FieldNames returns the names of an object's fields.
func FieldNames(t *types.Type) []string {
	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	return names
}

// Misspelling returns the given name that is no field of t and is close to the absent one, or "".
func Misspelling(t *types.Type, absent string, given []string) string {
	const shortest = 3 // any two shorter names are close
	if len(absent) < shortest {
		return ""
	}
	return spell.Closest(absent, slices.DeleteFunc(slices.Clone(given), func(name string) bool {
		_, known := t.Field(name)
		return known
	}))
}

// Unify returns the narrowest type to which both a and b are assignable, as the
// branches of a conditional need. It never invents Any to make them fit.
func Unify(a, b *types.Type) (*types.Type, bool) {
	switch {
	case a == b, a.Kind == types.KindAny, b.Kind == types.KindNull:
		return a, true
	case b.Kind == types.KindAny, a.Kind == types.KindNull:
		return b, true
	case a.Kind == types.KindEnum && b.Kind == types.KindEnum:
		more := slices.DeleteFunc(slices.Clone(b.Values), func(v string) bool { return slices.Contains(a.Values, v) })
		return types.Enum(slices.Concat(a.Values, more)...), true
	case isPrimitive(a) && isPrimitive(b) && (isText(a) || isText(b)):
		return types.String, true
	case a.IsSequence() && b.IsSequence(), a.IsMapping() && b.IsMapping():
		return unifyCollections(a, b)
	case a.Kind == b.Kind:
		return a, true
	}
	return nil, false
}

// UnifyAll is [Unify] for any number of types. For none it returns Any.
func UnifyAll(ts []*types.Type) (*types.Type, bool) {
	if len(ts) == 0 {
		return types.Any, true
	}
	unified := ts[0]
	if slices.Contains(ts, types.String) {
		unified = types.String // which joins numbers and bools, whatever the order
	}
	for _, t := range ts {
		var ok bool
		unified, ok = Unify(unified, t)
		if !ok {
			return nil, false
		}
	}
	return unified, true
}

// UnifyKeepingObjects is [UnifyAll], but fails where an object would become a map. That
// would turn its numbers into strings, which the language never converts back.
func UnifyKeepingObjects(ts []*types.Type) (*types.Type, bool) {
	unified, ok := UnifyAll(ts)
	if !ok || !all(ts, func(t *types.Type) bool { return keepsObjects(t, unified) }) {
		return nil, false
	}
	return unified, true
}

func keepsObjects(from, to *types.Type) bool {
	switch {
	case from == to || len(from.Parts()) == 0 || to.Kind == types.KindAny:
		return true
	case from.Kind == types.KindObject && to.Kind == types.KindMap:
		return false
	case to.Elem != nil:
		return all(from.Parts(), func(part *types.Type) bool { return keepsObjects(part, to.Elem) })
	}
	return slices.EqualFunc(from.Parts(), to.Parts(), keepsObjects)
}

func unifyCollections(a, b *types.Type) (*types.Type, bool) {
	if Equal(a, b) {
		return a, true
	}
	if sameShape(a, b) {
		return unifyPartwise(a, b)
	}
	elem, ok := UnifyAll(slices.Concat(a.Parts(), b.Parts()))
	switch {
	case !ok:
		return nil, false
	case a.IsMapping():
		return types.Map(elem), true
	case a.Kind != types.KindList && b.Kind != types.KindList && (a.Kind == types.KindSet || b.Kind == types.KindSet):
		return types.Set(elem), true
	}
	return types.List(elem), true
}

// sameShape reports whether a and b are tuples of one length or objects with the same names.
func sameShape(a, b *types.Type) bool {
	return a.Kind == b.Kind && a.Elem == nil && len(a.Elems) == len(b.Elems) &&
		slices.EqualFunc(a.Fields, b.Fields, func(f, g types.Field) bool { return f.Name == g.Name })
}

func unifyPartwise(a, b *types.Type) (*types.Type, bool) {
	parts := slices.Clone(a.Parts())
	for i, other := range b.Parts() {
		var ok bool
		parts[i], ok = Unify(parts[i], other)
		if !ok {
			return nil, false
		}
	}
	if a.Kind == types.KindTuple {
		return types.Tuple(parts...), true
	}
	fields := make([]types.Field, len(parts))
	for i, f := range a.Fields {
		fields[i] = types.Field{Name: f.Name, Type: parts[i]}
	}
	return types.Object(fields...), true
}

// Comparable reports whether it makes sense to ask if values of types a and b
// are equal. Equality converts nothing, so a number is not comparable to a string.
func Comparable(a, b *types.Type) bool {
	switch {
	case a == b, a.Kind == types.KindAny, b.Kind == types.KindAny, a.Kind == types.KindNull, b.Kind == types.KindNull:
		return true
	case isText(a) && isText(b):
		return true
	case a.IsSequence() && b.IsSequence(), a.IsMapping() && b.IsMapping():
		switch {
		case sameShape(a, b):
			return slices.EqualFunc(a.Parts(), b.Parts(), Comparable)
		case a.Elem != nil:
			return all(b.Parts(), func(part *types.Type) bool { return Comparable(a.Elem, part) })
		case b.Elem != nil:
			return Comparable(b, a)
		}
		return len(a.Parts()) == 0 || len(b.Parts()) == 0 // `x == []` is an idiom, whatever x holds
	}
	return a.Kind == b.Kind
}
