package schema

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/types"
)

var everything = types.Object(
	types.Field{Name: "any", Type: types.Any},
	types.Field{Name: "map", Type: types.Map(types.Object(types.Field{Name: "n", Type: types.Number, Optional: true}))},
	types.Field{Name: "set", Type: types.Set(types.Enum("a", "b")), Optional: true},
	types.Field{Name: "tuple", Type: types.Tuple(types.Bool, types.Object())},
)

func TestPlain(t *testing.T) {
	assert.JSONEq(t, `{"type": "object", "additionalProperties": false, "required": ["any", "map", "tuple"], "properties": {
		"any": {},
		"map": {"type": "object", "additionalProperties":
			{"type": "object", "additionalProperties": false, "required": [], "properties": {"n": {"type": "number"}}}},
		"set": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
		"tuple": {"type": "array", "minItems": 2, "maxItems": 2, "items": [
			{"type": "boolean"}, {"type": "object", "additionalProperties": false, "required": [], "properties": {}}]}
	}}`, string(Plain.Of(everything)))
	assert.JSONEq(t, `{"type": "string"}`, string(Plain.Of(types.String)))
	assert.JSONEq(t, `{"type": "object", "additionalProperties": false, "required": ["value"], "properties": {"value": {"type": "string"}}}`,
		string(Rooted.Of(types.String)))
}

func TestRootedAsksForATupleAsAnObject(t *testing.T) {
	assert.JSONEq(t, `{"type": "object", "additionalProperties": false, "required": ["value"], "properties": {"value":
		{"type": "object", "additionalProperties": false, "required": ["0"], "properties": {"0": {"type": "string"}}}}}`,
		string(Rooted.Of(types.Tuple(types.String))))
}

func TestStrictObeysOpenAIsRules(t *testing.T) {
	type schema struct {
		Type                 string
		AnyOf                []*schema
		Items                *schema
		Properties           map[string]*schema
		Required             []string
		AdditionalProperties *bool
	}
	var check func(s *schema)
	check = func(s *schema) {
		require.True(t, s.Type != "" || s.AnyOf != nil)
		for _, option := range s.AnyOf {
			check(option)
		}
		switch s.Type {
		case "array":
			check(s.Items)
		case "object":
			require.Equal(t, new(false), s.AdditionalProperties)
			require.Len(t, s.Required, len(s.Properties))
			for _, name := range s.Required {
				check(s.Properties[name])
			}
		}
	}
	for _, typ := range []*types.Type{everything, types.Any, types.Map(everything), types.List(everything), types.Tuple()} {
		var root schema
		require.NoError(t, json.Unmarshal(Strict.Of(typ), &root))
		require.Equal(t, "object", root.Type)
		check(&root)
	}
}

func TestRead(t *testing.T) {
	const unchanged = ""
	numbers := types.Map(types.Number)
	for _, test := range []struct {
		dialect     Dialect
		typ         *types.Type
		reply, want string
	}{
		{Plain, nil, "```json\n1\n```", unchanged},
		{Plain, types.Number, "\ufeff 1\n", "1"},
		{Plain, types.Number, "```JSON\r\n1\r\n```\r\n", "1"},
		{Plain, types.String, "````\n\"```\"\n````", "\"```\""},
		{Plain, types.Number, "Here it is:\n```json\n1\n```", unchanged},
		{Plain, types.Number, "```json\n1\n```\n```json\n2\n```", unchanged},
		{Plain, types.Number, "```python\n1\n```", unchanged},
		{Rooted, numbers, `{"value": {"value": 1}}`, `{"value": 1}`},
		{Rooted, types.List(types.Number), `[1]`, unchanged},
		{Strict, everything,
			`{"any": "[1]", "map": [{"key": "<a>", "value": {"n": null}}, {"key": "b", "value": {"n": 12345678901234567890.5}}], "set": null, "tuple": {"0": true, "1": {}}}`,
			`{"any":[1],"map":{"<a>":{},"b":{"n":12345678901234567890.5}},"tuple":[true,{}]}`},
		{Rooted, everything, `{"any": "[1]", "map": {"a": {"n": null}}, "tuple": {"0": true, "1": {}}}`, `{"any":"[1]","map":{"a":{"n":null}},"tuple":[true,{}]}`},
		{Rooted, types.Map(types.List(types.Tuple(types.Number))), `{"value": {"a": [{"0": 1}, [2]]}}`, `{"a":[[1],[2]]}`},
		{Strict, numbers, `{"value": []}`, `{}`},
		{Strict, numbers, `{"value": [{"key": "a", "value": 1}, {"key": "a", "value": 2}]}`, `[{"key": "a", "value": 1}, {"key": "a", "value": 2}]`},
		{Strict, everything, `{"any": "1", "any": "2"}`, unchanged},
		{Strict, everything, `{"extra":1,"map":3,"tuple":null}`, unchanged},
	} {
		if test.want == unchanged {
			test.want = test.reply
		}
		assert.Equal(t, test.want, test.dialect.Read(test.reply, test.typ))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"value": [{"any": "{}", "map": [{"key": "a", "value": {"n": null}}], "tuple": {"0": 1, "1": 2}}]}`)
	f.Add("```json\n{}\n```")
	f.Fuzz(func(t *testing.T, reply string) {
		got := Strict.Read(reply, types.List(everything))
		require.True(t, got == reply || json.Valid([]byte(got)), got)
	})
}
