package vendors

import (
	"slices"
	"strings"
)

// A Family is a maker of models.
type Family struct {
	Name    string
	Aliases []string // other spellings, also as a gateway writes them before a model's id
	Models  []string // the words with which its models' ids begin

	Fill string // its colour in a picture, if it has one of its own
	ANSI int    // its colour in a terminal, of 256
}

// FamilyNamed returns the family of that name or alias, if the table lists it.
func FamilyNamed(name string) (Family, bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	return find(families, func(f Family) bool {
		return f.Name == name || slices.Contains(f.Aliases, name) || slices.Contains(f.Models, name)
	})
}

// NormalizeFamily returns the spelling by which a family is compared.
func NormalizeFamily(name string) string {
	if f, ok := FamilyNamed(name); ok {
		return f.Name
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// FamilyOfModel returns the family that a model's id shows, or "". It ignores
// case and a gateway's prefix, as in "us.anthropic.claude-x" or "openai/gpt-x".
// Only if the model's own name says nothing does such a prefix decide.
func FamilyOfModel(model string) string {
	isSeparator := func(r rune) bool { return strings.ContainsRune("./:", r) }
	parts := strings.FieldsFunc(strings.ToLower(model), isSeparator)
	own := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	for _, part := range slices.Concat(strings.FieldsFunc(own, isSeparator), parts) {
		for _, prefix := range hostPrefixes {
			part = strings.TrimPrefix(part, prefix)
		}
		// A word ends where a version or the next word begins: gpt-5, qwen3, but not gptneo.
		begins := func(word string) bool {
			rest, ok := strings.CutPrefix(part, word)
			return ok && (rest == "" || rest[0] < 'a')
		}
		if f, ok := find(families, func(f Family) bool { return slices.ContainsFunc(f.Models, begins) }); ok {
			return f.Name
		}
	}
	for _, prefix := range parts[:max(len(parts)-1, 0)] {
		if f, ok := FamilyNamed(prefix); ok {
			return f.Name
		}
	}
	return ""
}

// UnlistedModel returns the spelling by which a model that the table does not
// know is compared, so that one id on two hosts is one family. It returns "" for
// a model that the table knows, and for an id that names no particular model.
func UnlistedModel(model string) string {
	if FamilyOfModel(model) != "" {
		return ""
	}
	return modelName(model)
}

// modelName returns an id without what differs from host to host.
func modelName(model string) string {
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	name = strings.TrimSuffix(strings.TrimSuffix(name, ":latest"), ":free")
	if name == "auto" || name == "default" {
		return ""
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, ":", "-"), "_", "-")
}
