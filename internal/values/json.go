package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"dzplan/internal/types"

	"github.com/zclconf/go-cty/cty"
)

var errTooDeep = fmt.Errorf("the value nests deeper than the limit of %d", maxDepth)

// Decode reads one JSON value of type t, such as a model's reply. It converts
// nothing, and null fits only Any and an optional field, where it means absent.
// Unknown keys are dropped. An error names the path to the invalid part.
func Decode(t *types.Type, data []byte) (cty.Value, error) {
	return converter{noNull: true, reply: true}.decode(t, data)
}

// DecodeInput is Decode for an input that a run has stored, which may be null whatever its type.
func DecodeInput(t *types.Type, data []byte) (cty.Value, error) {
	if string(data) == "null" {
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return Decode(t, data)
}

// ParseArg reads a value of type t as a person types it: a string bare, a bool
// as yes, no, y, n, true or false, a collection as JSON, and a command either way.
func ParseArg(t *types.Type, text string) (cty.Value, error) {
	if len(text) > MaxSize {
		return cty.NilVal, ErrTooLarge
	}
	if !utf8.ValidString(text) {
		return cty.NilVal, errors.New("the text is not valid UTF-8")
	}
	word := strings.TrimSpace(text)
	if t.Command && !isWrittenAsList(word) {
		return Convert(cty.StringVal(text), t)
	}
	switch t.Kind {
	case types.KindString:
		return cty.StringVal(text), nil
	case types.KindEnum:
		if slices.Contains(t.Values, text) {
			word = text
		}
		return Convert(cty.StringVal(word), t)
	case types.KindNumber:
		return ParseNumber(word)
	case types.KindBool:
		switch strings.ToLower(word) {
		case "yes", "y", "true":
			return cty.True, nil
		case "no", "n", "false":
			return cty.False, nil
		}
		return cty.NilVal, fmt.Errorf("want yes or no (or true or false), got %s", excerpt(text))
	case types.KindPatch:
		return cty.NilVal, errors.New("a patch comes only from a workspace stage")
	}
	if !json.Valid(trimBOM([]byte(text))) {
		switch syntaxErr := jsonSyntaxError(trimBOM([]byte(text))); {
		case strings.Contains(syntaxErr.Error(), "max depth"): // the decoder's own limit, far past ours
			return cty.NilVal, errTooDeep
		case t.Kind == types.KindAny && looksLikeJSON(word):
			return cty.NilVal, fmt.Errorf("the text begins as JSON but is not: %w; "+
				"to take it as text, declare the type string", syntaxErr)
		case t.Kind == types.KindAny:
			return cty.StringVal(text), nil
		case strings.Contains(word, "\n"): // a file, of which an excerpt would not show the error
			return cty.NilVal, fmt.Errorf("want %s written as JSON: %w", t, syntaxErr)
		}
		example := `["a", "b"]`
		if t.IsMapping() {
			example = `{"name": "value"}`
		}
		return cty.NilVal, fmt.Errorf("want %s written as JSON, such as %s, got %s", t, example, excerpt(text))
	}
	return converter{noNull: true}.decode(t, []byte(text))
}

// looksLikeJSON tells an object or list with a typo in it from prose, such as "[WIP] Fix it".
func looksLikeJSON(text string) bool {
	rest := strings.TrimLeft(text, "{[ \t\r\n")
	return len(rest) < len(text) && strings.HasPrefix(rest, `"`)
}

// jsonSyntaxError says what is wrong with text that is not JSON, and on which line.
func jsonSyntaxError(text []byte) error {
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:min(max(syntaxErr.Offset-1, 0), int64(len(text)))]
		if char, size := utf8.DecodeRune(text[len(before):]); size > 1 { // the decoder names only its first byte
			err = fmt.Errorf("invalid character %#U", char)
		}
		return fmt.Errorf("line %d: %w", bytes.Count(before, []byte("\n"))+1, err)
	}
	return err
}

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

func (c converter) decode(t *types.Type, data []byte) (cty.Value, error) {
	const longestEscape = len(`\u0000`)
	if len(data) > longestEscape*MaxSize {
		return cty.NilVal, ErrTooLarge
	}
	dec := json.NewDecoder(bytes.NewReader(trimBOM(data)))
	dec.UseNumber()
	var tree any
	if err := dec.Decode(&tree); errors.Is(err, io.EOF) {
		return cty.NilVal, errors.New("want JSON, got nothing")
	} else if err != nil {
		return cty.NilVal, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return cty.NilVal, errors.New("not valid JSON: more text follows the value")
	}
	v, err := new(builder).build(tree, 0)
	if err != nil {
		return cty.NilVal, err
	}
	return c.convert(v, t)
}

// A builder turns decoded JSON into a value, within the limits.
type builder struct{ size int }

func (b *builder) build(tree any, depth int) (v cty.Value, err error) {
	if depth > maxDepth {
		return cty.NilVal, errTooDeep
	}
	switch tree := tree.(type) {
	case bool:
		return cty.BoolVal(tree), nil
	case json.Number:
		return ParseNumber(string(tree))
	case string:
		return cty.StringVal(tree), b.grow(len(tree))
	case []any:
		if err := b.grow(ElemSize * len(tree)); err != nil {
			return cty.NilVal, err
		}
		elems := make([]cty.Value, len(tree))
		for i, elem := range tree {
			elems[i], err = b.build(elem, depth+1)
			if err != nil {
				return cty.NilVal, atIndex(i, err)
			}
		}
		return cty.TupleVal(elems), nil
	case map[string]any:
		fields := make(map[string]cty.Value, len(tree))
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			if err := b.grow(ElemSize + len(key)); err != nil {
				return cty.NilVal, err
			}
			fields[cty.NormalizeString(key)], err = b.build(tree[key], depth+1)
			if err != nil {
				return cty.NilVal, atKey(key, err)
			}
		}
		return cty.ObjectVal(fields), nil
	}
	return cty.NullVal(cty.DynamicPseudoType), nil
}

func (b *builder) grow(n int) error {
	b.size += n
	if b.size > MaxSize {
		return ErrTooLarge
	}
	return nil
}

// Encode writes v as compact JSON with sorted keys. A patch is written as its path.
func Encode(v cty.Value) (json.RawMessage, error) {
	tree, err := toTree(v)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err = enc.Encode(tree)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

func toTree(v cty.Value) (tree any, err error) {
	switch {
	case !v.IsKnown():
		return nil, errors.New("the value is not known yet")
	case v.IsNull():
		return nil, nil
	case IsSequence(v):
		elems := make([]any, v.LengthInt())
		for i, elem := range v.AsValueSlice() {
			elems[i], err = toTree(elem)
			if err != nil {
				return nil, atIndex(i, err)
			}
		}
		return elems, nil
	case IsMapping(v):
		fields := make(map[string]any, v.LengthInt())
		for key, elem := range v.Elements() {
			fields[key.AsString()], err = toTree(elem)
			if err != nil {
				return nil, atKey(key.AsString(), err)
			}
		}
		return fields, nil
	case v.Type() == cty.String:
		return v.AsString(), nil
	case v.Type() == cty.Bool:
		return v.True(), nil
	case v.Type() == cty.Number:
		text, err := numberText(v)
		return json.Number(text), err
	case v.Type().Equals(patchType()):
		return v.EncapsulatedValue().(*patch).path, nil
	}
	return nil, fmt.Errorf("a %s has no JSON form", v.Type().FriendlyName())
}
