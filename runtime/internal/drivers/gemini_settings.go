package drivers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// settings is a JSON object.
type settings map[string]any

// section returns the object at a path, making it if need be.
func (s settings) section(path ...string) settings {
	for _, name := range path {
		inner, ok := s[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			s[name] = inner
		}
		s = inner
	}
	return s
}

// merge adds the values of another object, and merges the objects that both have.
func (s settings) merge(other map[string]any) settings {
	if s == nil {
		s = settings{}
	}
	for name, value := range other {
		if inner, ok := value.(map[string]any); ok {
			s.section(name).merge(inner)
		} else {
			s[name] = value
		}
	}
	return s
}

// add appends to a list, making it if need be.
func (s settings) add(name string, values ...any) {
	list, _ := s[name].([]any)
	s[name] = append(list, values...)
}

var stringOrComment = lazyRegexp(`"(?:[^"\\]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)

// readSettings reads JSON with comments. The result is never nil.
func readSettings(path string) (settings, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings{}, nil
	}
	var s settings
	if err == nil {
		text := strings.TrimPrefix(string(data), "\ufeff")
		text = stringOrComment().ReplaceAllStringFunc(text, func(token string) string {
			if token[0] == '/' {
				return " "
			}
			return token
		})
		err = json.Unmarshal([]byte(text), &s)
		if err == nil && s == nil {
			err = errors.New("it is not an object")
		}
	}
	if err != nil {
		return settings{}, fmt.Errorf("cannot read Gemini CLI's settings in %s: %w", path, err)
	}
	return s, nil
}
