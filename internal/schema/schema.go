// Package schema tells a model what type its reply must have, and reads the
// reply back.
//
// Vendors accept different subsets of JSON Schema. Where a dialect cannot state
// a type, the schema asks for a substitute and [Dialect.Read] converts it back:
//
//	type             Rooted          Strict
//	non-object root  {"value": ...}  {"value": ...}
//	optional field                   required, null when absent
//	map                              [{"key": ..., "value": ...}]
//	tuple            {"0": ...}      {"0": ..., "1": ...}
//	any                              a string that holds JSON
//
// Nothing here validates. A reply of the wrong shape passes through unchanged,
// so that the run can tell the model what is wrong with it.
package schema

import (
	"encoding/json"
	"strconv"

	"dzplan/internal/types"
)

// A Dialect is a subset of JSON Schema.
type Dialect int

// The dialects.
const (
	Plain  Dialect = iota // draft 7
	Rooted                // with an object at the root, as a tool's input must have
	Strict                // OpenAI's strict mode
)

const (
	keyField   = "key"
	valueField = "value"
)

type node struct {
	Type        string          `json:"type,omitempty"`
	Description string          `json:"description,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	AnyOf       []node          `json:"anyOf,omitempty"`
	Items       any             `json:"items,omitempty"` // a node, or one for each part of a tuple
	MinItems    *int            `json:"minItems,omitempty"`
	MaxItems    *int            `json:"maxItems,omitempty"`
	Properties  map[string]node `json:"properties,omitzero"`
	Required    []string        `json:"required,omitzero"`
	Additional  any             `json:"additionalProperties,omitempty"` // false, or the node of a map's values
}

// Of returns the schema that asks for a t.
func (d Dialect) Of(t *types.Type) json.RawMessage {
	if d.wraps(t) {
		t = wrapper(t)
	}
	return encode(d.node(t))
}

// Ask returns the prompt with a request for a t, for a backend that cannot be
// told in any other way.
func (d Dialect) Ask(prompt string, t *types.Type) string {
	if t == nil {
		return prompt
	}
	return prompt + "\n\nYour final reply must be one JSON value that fits this JSON Schema, with no text before or after it:\n" +
		string(d.Of(t)) + "\n"
}

func (d Dialect) wraps(t *types.Type) bool {
	return d != Plain && t.Kind != types.KindObject
}

func wrapper(t *types.Type) *types.Type {
	return types.Object(types.Field{Name: valueField, Type: t})
}

func (d Dialect) node(t *types.Type) node {
	switch t.Kind {
	case types.KindString, types.KindNumber, types.KindNull:
		return node{Type: string(t.Kind)}
	case types.KindBool:
		return node{Type: "boolean"}
	case types.KindEnum:
		return node{Type: "string", Enum: t.Values}
	case types.KindList, types.KindSet:
		return node{Type: "array", Items: d.node(t.Elem)}
	case types.KindMap:
		if d == Strict {
			entry := types.Object(
				types.Field{Name: keyField, Type: types.String},
				types.Field{Name: valueField, Type: t.Elem},
			)
			return node{Type: "array", Description: "The entries of a map. No key occurs twice.", Items: d.node(entry)}
		}
		return node{Type: "object", Additional: d.node(t.Elem)}
	case types.KindTuple:
		return d.tuple(t.Elems)
	case types.KindObject:
		return d.object(t.Fields)
	default:
		if d == Strict {
			return node{Type: "string", Description: "Any JSON value, written out as a string."}
		}
		return node{}
	}
}

func (d Dialect) tuple(elems []*types.Type) node {
	// Anthropic rejects draft 7's form of a tuple, and Claude Code rejects the later one.
	if d != Plain {
		fields := make([]types.Field, len(elems))
		for i, elem := range elems {
			fields[i] = types.Field{Name: strconv.Itoa(i), Type: elem}
		}
		return d.object(fields)
	}
	n := node{Type: "array", MinItems: new(len(elems)), MaxItems: new(len(elems))}
	if len(elems) > 0 {
		items := make([]node, len(elems))
		for i, elem := range elems {
			items[i] = d.node(elem)
		}
		n.Items = items
	}
	return n
}

func (d Dialect) object(fields []types.Field) node {
	n := node{Type: "object", Properties: map[string]node{}, Required: []string{}, Additional: false}
	for _, f := range fields {
		field := d.node(f.Type)
		if f.Optional && d == Strict {
			field = node{AnyOf: []node{field, {Type: "null"}}}
		}
		n.Properties[f.Name] = field
		if !f.Optional || d == Strict {
			n.Required = append(n.Required, f.Name)
		}
	}
	return n
}
