// Package values reads, converts, compares and writes the values of a plan.
//
// They are cty values, with one difference: a list may be held as a cty tuple and
// a map as a cty object. Nothing in the language tells them apart.
package values

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"dzplan/internal/types"

	"github.com/zclconf/go-cty/cty"
)

// MaxSize is the most bytes that one value may take, as [Size] counts them.
const MaxSize = 16 << 20

// ElemSize is what [Size] counts for each element of a collection, beyond its text.
const ElemSize = 16

// maxDepth is how deep a value read from text may nest.
const maxDepth = 200

// ErrTooLarge reports a value beyond [MaxSize].
var ErrTooLarge = errors.New("the value is larger than the limit of 16 MiB")

type patch struct{ workspace, path string }

var patchType = sync.OnceValue(func() cty.Type {
	return cty.CapsuleWithOps("patch", reflect.TypeFor[patch](), &cty.CapsuleOps{
		RawEquals: func(a, b any) bool { return *a.(*patch) == *b.(*patch) },
		HashKey:   func(p any) string { return p.(*patch).workspace },
	})
})

// PatchVal returns the patch that the workspace at an address made, stored at path.
func PatchVal(workspace, path string) cty.Value {
	return cty.CapsuleVal(patchType(), &patch{workspace, path})
}

// PatchOf returns the address of the workspace that made v, if v is a patch.
func PatchOf(v cty.Value) (workspace string, ok bool) {
	if !present(v) || !v.Type().Equals(patchType()) {
		return "", false
	}
	return v.EncapsulatedValue().(*patch).workspace, true
}

func present(v cty.Value) bool { return v.IsKnown() && !v.IsNull() }

// Text returns the string that v holds, if it is a known string.
func Text(v cty.Value) (string, bool) {
	if !present(v) || v.Type() != cty.String {
		return "", false
	}
	return v.AsString(), true
}

// IsSequence reports whether v is a known list, set or tuple.
func IsSequence(v cty.Value) bool {
	t := v.Type()
	return present(v) && (t.IsListType() || t.IsSetType() || t.IsTupleType())
}

// IsMapping reports whether v is a known map or object.
func IsMapping(v cty.Value) bool {
	return present(v) && (v.Type().IsMapType() || v.Type().IsObjectType())
}

// Member returns what the map or object v holds under key.
func Member(v cty.Value, key string) (cty.Value, bool) {
	if v.Type().IsObjectType() {
		if v.Type().HasAttribute(key) {
			return v.GetAttr(key), true
		}
	} else if k := cty.StringVal(key); v.HasIndex(k).True() {
		return v.Index(k), true
	}
	return cty.NilVal, false
}

// Keys returns the keys of the map or object v, sorted.
func Keys(v cty.Value) []string {
	keys := make([]string, 0, v.LengthInt())
	for k := range v.Elements() {
		keys = append(keys, k.AsString())
	}
	return keys
}

// Noun says what v is, for an error message: "a list", "null".
func Noun(v cty.Value) string {
	switch {
	case v.IsNull():
		return "null"
	case v.Type().IsListType(), v.Type().IsTupleType():
		return "a list"
	case IsMapping(v):
		return "an object"
	}
	return noun(Of(v))
}

// Of returns the type of v.
func Of(v cty.Value) *types.Type {
	t := v.Type()
	switch {
	case v.IsNull() && (t == cty.NilType || t.Equals(cty.DynamicPseudoType)):
		return types.Null
	case present(v) && t.IsTupleType():
		elems := make([]*types.Type, 0, v.LengthInt())
		for _, elem := range v.Elements() {
			elems = append(elems, Of(elem))
		}
		return types.Tuple(elems...)
	case present(v) && t.IsObjectType():
		var fields []types.Field
		for name, field := range v.Elements() {
			fields = append(fields, types.Field{Name: name.AsString(), Type: Of(field)})
		}
		return types.Object(fields...)
	}
	return fromCty(t)
}

func fromCty(t cty.Type) *types.Type {
	switch {
	case t.Equals(cty.String):
		return types.String
	case t.Equals(cty.Number):
		return types.Number
	case t.Equals(cty.Bool):
		return types.Bool
	case t.Equals(patchType()):
		return types.Patch
	case t.IsListType():
		return types.List(fromCty(t.ElementType()))
	case t.IsSetType():
		return types.Set(fromCty(t.ElementType()))
	case t.IsMapType():
		return types.Map(fromCty(t.ElementType()))
	case t.IsTupleType():
		var elems []*types.Type
		for _, elem := range t.TupleElementTypes() {
			elems = append(elems, fromCty(elem))
		}
		return types.Tuple(elems...)
	case t.IsObjectType():
		var fields []types.Field
		for name, field := range t.AttributeTypes() {
			fields = append(fields, types.Field{Name: name, Type: fromCty(field)})
		}
		return types.Object(fields...)
	}
	return types.Any
}

func toCty(t *types.Type) cty.Type {
	switch t.Kind {
	case types.KindString, types.KindEnum:
		return cty.String
	case types.KindNumber:
		return cty.Number
	case types.KindBool:
		return cty.Bool
	case types.KindPatch:
		return patchType()
	case types.KindList:
		return cty.List(toCty(t.Elem))
	case types.KindSet:
		return cty.Set(toCty(t.Elem))
	case types.KindMap:
		return cty.Map(toCty(t.Elem))
	case types.KindTuple:
		elems := make([]cty.Type, len(t.Elems))
		for i, elem := range t.Elems {
			elems[i] = toCty(elem)
		}
		return cty.Tuple(elems)
	case types.KindObject:
		fields := make(map[string]cty.Type, len(t.Fields))
		for _, f := range t.Fields {
			fields[f.Name] = toCty(f.Type)
		}
		return cty.Object(fields)
	}
	return cty.DynamicPseudoType
}

// Same reports whether a and b are known to be equal. A list and a tuple compare
// alike, as do a map and an object, and all nulls. Nothing is converted.
func Same(a, b cty.Value) bool {
	switch {
	case !a.IsKnown() || !b.IsKnown():
		return false
	case a.IsNull() || b.IsNull():
		return a.IsNull() == b.IsNull()
	case IsSequence(a) && IsSequence(b):
		return a.LengthInt() == b.LengthInt() && slices.EqualFunc(a.AsValueSlice(), b.AsValueSlice(), Same)
	case IsMapping(a) && IsMapping(b):
		for key, elem := range a.Elements() {
			if other, ok := Member(b, key.AsString()); !ok || !Same(elem, other) {
				return false
			}
		}
		return a.LengthInt() == b.LengthInt()
	}
	return a.RawEquals(b)
}

// Size returns the bytes of text in v plus [ElemSize] for each element.
// It stops counting once that is beyond [MaxSize].
func Size(v cty.Value) int {
	if s := recall(v); s != nil {
		return s.size()
	}
	return addSize(0, v)
}

func addSize(size int, v cty.Value) int {
	switch {
	case !present(v):
	case v.Type() == cty.String:
		size += len(v.AsString())
	case v.CanIterateElements():
		keyed := IsMapping(v)
		for key, elem := range v.Elements() {
			if keyed {
				size += len(key.AsString())
			}
			size = addSize(size+ElemSize, elem)
			if size > MaxSize {
				break
			}
		}
	}
	return size
}
