package engine

// A key is a digest of a stage's evaluated attributes, which may hold paths in the
// run's directory. Moving the project must not change it, or the stage would run again.

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/values"
)

// keyOf returns the key of a task's encoded definition. If the task was recorded
// with a key that differs only by the run's directory or by a commit that was
// restored since, it returns that one.
func (t *task) keyOf(definition []byte) string {
	h := t.engine.history
	key := sum(replaceDir(definition, h.Dir, "$RUN", allSpellings))
	in := t.instance()
	if in == nil {
		return key
	}
	for _, text := range t.engine.earlierDefinitions(definition) {
		// The first release summed the directory itself.
		for _, dir := range slices.Concat([]string{"$RUN", h.Dir}, h.FormerDirs) {
			for _, spellings := range []func(string) []string{allSpellings, formerSpellings} {
				earlier := sum(replaceDir(text, h.Dir, dir, spellings))
				if strings.HasPrefix(in.Key, earlier) || in.Forked != nil && in.Forked.Key == earlier {
					return earlier
				}
			}
		}
	}
	return key
}

// earlierDefinitions returns a definition as it is now, and as it was before each commit was replaced.
func (e *Engine) earlierDefinitions(definition []byte) [][]byte {
	all := [][]byte{definition}
	for _, r := range slices.Backward(e.history.Replaced) {
		if bytes.Contains(definition, []byte(r.New)) {
			definition = bytes.ReplaceAll(definition, []byte(r.New), []byte(r.Old))
			all = append(all, definition)
		}
	}
	return all
}

// replaceDir replaces each spelling of a directory in JSON text.
func replaceDir(text []byte, old, dir string, spellings func(string) []string) []byte {
	// A run's id, the last part of the path, needs no escapes.
	if old == "" || old == dir || !bytes.Contains(text, []byte(path.Base(old))) {
		return text
	}
	replacements := spellings(dir + "/")
	for i, spelling := range spellings(old + "/") {
		text = bytes.ReplaceAll(text, []byte(escapeJSON(spelling)), []byte(escapeJSON(replacements[i])))
	}
	return text
}

// allSpellings returns a text as it is, and as one or two calls of jsonencode leave it.
func allSpellings(s string) []string {
	encoded := escapeAsJSONEncode(s)
	return append(formerSpellings(s), encoded, escapeAsJSONEncode(encoded))
}

// formerSpellings are those that some stored keys were made with.
func formerSpellings(s string) []string { return []string{s, escapeJSON(s)} }

// escapeAsJSONEncode also escapes "&", "<" and ">", as the plan's function does.
func escapeAsJSONEncode(s string) string {
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, []byte(escapeJSON(s)))
	return escaped.String()
}

func escapeJSON(s string) string {
	quoted, _ := values.Encode(cty.StringVal(s)) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

func sum(text []byte) string {
	digest := sha256.Sum256(text)
	return hex.EncodeToString(digest[:12])
}
