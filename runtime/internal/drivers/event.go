package drivers

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

const (
	maxAction  = 200 // bytes
	maxDenials = 20
)

// decodeEvent reports whether a line is JSON. A field of an unexpected type is
// left empty, since events of different kinds use one name for different things.
func decodeEvent(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	return err == nil || errors.As(err, new(*json.UnmarshalTypeError))
}

// toolInput holds the arguments that say what a tool call is about.
type toolInput struct {
	Command string `json:"command"`
	File    string `json:"file_path"`
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Dir     string `json:"dir_path"`
	URL     string `json:"url"`
	Query   string `json:"query"`
}

func (in toolInput) describe(tool string) string {
	return summarize(tool + " " + cmp.Or(in.Command, in.File, in.Pattern, in.Path, in.Dir, in.URL, in.Query))
}

// summarize returns the start of the first line.
func summarize(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return truncate(strings.TrimSpace(line), maxAction)
}

func addDenial(denials []string, denial string) []string {
	if len(denials) == maxDenials || slices.Contains(denials, denial) {
		return denials
	}
	return append(denials, denial)
}
