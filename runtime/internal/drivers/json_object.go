package drivers

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"dzplan/runtime/backend"
)

// jsonObject is a CLI's configuration, or a part of it.
type jsonObject map[string]any

var stringOrComment = lazyRegexp(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)

// decodeJSONObject reads JSON with comments.
func decodeJSONObject(text string) (object jsonObject, err error) {
	err = json.Unmarshal([]byte(withoutComments(text)), &object)
	if err == nil && object == nil {
		err = errors.New("it is not an object")
	}
	return object, err
}

func withoutComments(text string) string {
	return stringOrComment().ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '/' {
			return " "
		}
		return token
	})
}

// parseJSONObject is like decodeJSONObject, but the empty text is an empty object.
func parseJSONObject(text, source string) (jsonObject, *backend.Fault) {
	object, err := decodeJSONObject(cmp.Or(strings.TrimSpace(withoutComments(text)), "{}"))
	if err != nil {
		return nil, faultf(backend.Rejected, "%s is not a JSON object; correct or remove it", source)
	}
	return object, nil
}

// at returns the object at a path, which it creates if need be.
func (o jsonObject) at(path ...string) jsonObject {
	for _, name := range path {
		inner, ok := o[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			o[name] = inner
		}
		o = inner
	}
	return o
}

// merge adds the values of another object, and merges the objects that both have.
func (o jsonObject) merge(other map[string]any) jsonObject {
	if o == nil {
		o = jsonObject{}
	}
	for name, value := range other {
		if inner, ok := value.(map[string]any); ok {
			o.at(name).merge(inner)
		} else {
			o[name] = value
		}
	}
	return o
}

// add appends to a list, which it creates if need be.
func (o jsonObject) add(name string, values ...any) {
	list, _ := o[name].([]any)
	o[name] = append(list, values...)
}

func (o jsonObject) encode() []byte {
	data, _ := json.Marshal(o) // plain data
	return data
}
