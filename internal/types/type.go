// Package types is the plan language's type system: Terraform's type
// constraints, plus enums and the opaque patch. Code outside internal/ and
// stdlib/ uses it through its public name, lang/types.
package types

import (
	"encoding/json"
	"slices"
	"strings"
)

// Kind tells types apart.
type Kind string

// The kinds of type.
const (
	KindAny    Kind = "any"  // not known until the run; checked there
	KindNull   Kind = "null" // the literal null
	KindString Kind = "string"
	KindNumber Kind = "number"
	KindBool   Kind = "bool"
	KindEnum   Kind = "enum"
	KindPatch  Kind = "patch"
	KindList   Kind = "list"
	KindSet    Kind = "set"
	KindMap    Kind = "map"
	KindTuple  Kind = "tuple"
	KindObject Kind = "object"
)

// A Type is immutable. Equal types need not be the same pointer.
type Type struct {
	Kind   Kind     `json:"kind"`
	Elem   *Type    `json:"elem,omitempty"`   // list, set, map
	Elems  []*Type  `json:"elems,omitempty"`  // tuple
	Fields []Field  `json:"fields,omitempty"` // object, sorted by name
	Values []string `json:"values,omitempty"` // enum, as declared

	// Command marks a list of strings that may also be given as one command line.
	Command bool `json:"command,omitempty"`
}

// A Field is one attribute of an object.
type Field struct {
	Name     string          `json:"name"`
	Type     *Type           `json:"type"`
	Optional bool            `json:"optional,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"` // of an absent optional field; null if empty
}

// The types without parts.
var (
	Any    = &Type{Kind: KindAny}
	Null   = &Type{Kind: KindNull}
	String = &Type{Kind: KindString}
	Number = &Type{Kind: KindNumber}
	Bool   = &Type{Kind: KindBool}
	Patch  = &Type{Kind: KindPatch}
)

// Command is the type of an input that is a program and its arguments.
var Command = &Type{Kind: KindList, Elem: String, Command: true}

// List returns list(elem).
func List(elem *Type) *Type { return &Type{Kind: KindList, Elem: elem} }

// Set returns set(elem).
func Set(elem *Type) *Type { return &Type{Kind: KindSet, Elem: elem} }

// Map returns map(elem).
func Map(elem *Type) *Type { return &Type{Kind: KindMap, Elem: elem} }

// Tuple returns tuple([elems...]).
func Tuple(elems ...*Type) *Type { return &Type{Kind: KindTuple, Elems: elems} }

// Enum returns enum(values...).
func Enum(values ...string) *Type { return &Type{Kind: KindEnum, Values: values} }

// Object returns object({fields...}).
func Object(fields ...Field) *Type {
	byName := func(a, b Field) int { return strings.Compare(a.Name, b.Name) }
	return &Type{Kind: KindObject, Fields: slices.SortedFunc(slices.Values(fields), byName)}
}

// Field returns the object's field of that name.
func (t *Type) Field(name string) (Field, bool) {
	i, ok := slices.BinarySearchFunc(t.Fields, name, func(f Field, name string) int {
		return strings.Compare(f.Name, name)
	})
	if !ok {
		return Field{}, false
	}
	return t.Fields[i], true
}

// IsSequence reports whether t is a list, set or tuple.
func (t *Type) IsSequence() bool {
	return t.Kind == KindList || t.Kind == KindSet || t.Kind == KindTuple
}

// IsMapping reports whether t is a map or object.
func (t *Type) IsMapping() bool { return t.Kind == KindMap || t.Kind == KindObject }

// Parts returns the types that t's elements have: one for a list, set or map,
// and one for each element of a tuple or field of an object.
func (t *Type) Parts() []*Type {
	if t.Elem != nil {
		return []*Type{t.Elem}
	}
	if t.Kind != KindObject {
		return slices.Clip(t.Elems)
	}
	parts := make([]*Type, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = f.Type
	}
	return parts
}
