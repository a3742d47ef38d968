// Package types is the plan language's type system: Terraform's type
// constraints, plus enums and the opaque patch.
package types

import "dzplan/internal/types"

type (
	// Kind tells types apart.
	Kind = types.Kind

	// A Type is a Kind with its parts: Elem for a list, set or map, Elems for a
	// tuple, Fields for an object and Values for an enum. It is immutable, and
	// equal types need not be the same pointer.
	Type = types.Type

	// A Field is one attribute of an object: its Name and Type, whether it is
	// Optional, and its Default as JSON.
	Field = types.Field
)

// The kinds of type.
const (
	KindAny    = types.KindAny  // not known until the run; checked there
	KindNull   = types.KindNull // the literal null
	KindString = types.KindString
	KindNumber = types.KindNumber
	KindBool   = types.KindBool
	KindEnum   = types.KindEnum
	KindPatch  = types.KindPatch
	KindList   = types.KindList
	KindSet    = types.KindSet
	KindMap    = types.KindMap
	KindTuple  = types.KindTuple
	KindObject = types.KindObject
)

// The types without parts.
var (
	Any    = types.Any
	Null   = types.Null
	String = types.String
	Number = types.Number
	Bool   = types.Bool
	Patch  = types.Patch
)

// List returns list(elem).
func List(elem *Type) *Type { return types.List(elem) }

// Set returns set(elem).
func Set(elem *Type) *Type { return types.Set(elem) }

// Map returns map(elem).
func Map(elem *Type) *Type { return types.Map(elem) }

// Tuple returns tuple([elems...]).
func Tuple(elems ...*Type) *Type { return types.Tuple(elems...) }

// Enum returns enum(values...).
func Enum(values ...string) *Type { return types.Enum(values...) }

// Object returns object({fields...}).
func Object(fields ...Field) *Type { return types.Object(fields...) }
