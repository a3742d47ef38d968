package brain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// exportSchema is the version of the JSON in which lessons travel.
const exportSchema = "dzplan-brain/1"

type export[L any] struct {
	Schema  string `json:"schema"`
	Lessons []L    `json:"lessons"`
}

// Encode writes lessons in the form that Decode reads.
func Encode(w io.Writer, lessons []Lesson) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(export[Lesson]{exportSchema, append([]Lesson{}, lessons...)})
}

// Decode reads what Encode wrote, a bare list of lessons, or the list that dz exports.
func Decode(data []byte) ([]Lesson, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8 text")
	}
	var file export[json.RawMessage]
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		file.Schema = exportSchema
		err = json.Unmarshal(data, &file.Lessons)
	} else {
		err = json.Unmarshal(data, &file)
	}
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w",
			1+bytes.Count(data[:max(syntaxErr.Offset-1, 0)], []byte("\n")), err)
	}
	if err != nil || file.Schema != exportSchema {
		return nil, fmt.Errorf("it is neither a list of lessons nor an export with the schema %q", exportSchema)
	}
	lessons := make([]Lesson, len(file.Lessons))
	for i, raw := range file.Lessons {
		var entry struct {
			Lesson
			Pattern string `json:"pattern"` // dz's name for the text
		}
		entry.Reward = DefaultReward
		err := json.Unmarshal(raw, &entry)
		entry.Text = cmp.Or(entry.Text, entry.Pattern)
		lessons[i] = entry.Lesson
		if err != nil || entry.Text == "" {
			return nil, fmt.Errorf(`lesson %d is not like {"text": "...", "reward": 0.5, "domain": "..."}`, i+1)
		}
	}
	return lessons, nil
}
