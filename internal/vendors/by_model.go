package vendors

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	// ByModel is the `family` of a backend that serves several vendors.
	ByModel = "by-model"

	// UnknownFamily is the family of a model of such a backend whose id shows none.
	// The model may be of any family.
	UnknownFamily = "unknown-family"
)

// FamilyByModel returns the family of a model of a [ByModel] backend, given the
// backend's `families`. Of the globs that match, the longest decides.
func FamilyByModel(model string, globs map[string]string) string {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, glob := range slices.SortedFunc(maps.Keys(globs), longestFirst) {
		if model != "" && matchesModel(glob, model) {
			return NormalizeFamily(globs[glob])
		}
	}
	return cmp.Or(FamilyOfModel(model), UnknownFamily)
}

// CheckModelGlob returns an error if a key of `families` is malformed.
func CheckModelGlob(glob string) error {
	if glob == "" {
		return errors.New("it is empty")
	}
	_, err := path.Match(glob, "")
	return err
}

// matchesModel reports whether a glob matches an id, with or without its
// provider prefixes. It ignores case, and * also matches a slash.
func matchesModel(glob, model string) bool {
	flatten := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "\x00") }
	for found := true; found; _, model, found = strings.Cut(model, "/") {
		if matched, _ := path.Match(flatten(glob), flatten(model)); matched {
			return true
		}
	}
	return false
}

// Contradicts reports whether the id that an agent reported names another model than
// the id that it was given. An added provider prefix or date does not.
func Contradicts(reported, given string) bool {
	a := modelName(reported)
	b := modelName(given)
	return a != "" && (b == "" || !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a))
}
