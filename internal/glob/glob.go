// Package glob matches workspace paths against a plan's lists of patterns, and
// decides how two such lists relate without looking at any file.
//
// The syntax is doublestar's. A pattern that starts with "!" excludes, and the
// last pattern to match a path decides. A pattern that ends in "/" or has no
// wildcard also stands for all that is in a directory of that name. A leading
// "./" means nothing.
package glob

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// ErrEscapes is wrapped by the error for a pattern or path that is absolute or
// climbs out of the workspace.
var ErrEscapes = errors.New("leaves the workspace")

// globstar is the segment that stands for any number of segments.
const globstar = "**"

// A rule is a parsed pattern.
type rule struct {
	exclude      bool
	alternatives [][]string // one for each choice among the braces, cut into segments
}

// withDirectories adds "NAME/**" for each alternative NAME that has no wildcard and may be a directory.
func (r rule) withDirectories(mayBeDirectory func(segments []string) bool) rule {
	extended := rule{exclude: r.exclude, alternatives: slices.Clip(r.alternatives)}
	for _, a := range r.alternatives {
		if !slices.ContainsFunc(a, hasWildcard) && mayBeDirectory(a) {
			extended.alternatives = append(extended.alternatives, append(slices.Clip(a), globstar))
		}
	}
	return extended
}

func anyDirectory([]string) bool { return true }

func hasWildcard(segment string) bool {
	for _, term := range terms(segment) {
		if strings.ContainsAny(term[:1], "*?[") {
			return true
		}
	}
	return false
}

// WithDirectories returns the patterns with "NAME/**" after each NAME that has no
// wildcard, for a program that does not read a name as a directory's contents.
func WithDirectories(patterns []string) []string {
	var all []string
	for _, pattern := range patterns {
		all = append(all, pattern)
		if r, _ := parse(pattern); len(r.withDirectories(anyDirectory).alternatives) == 2*len(r.alternatives) {
			all = append(all, pattern+"/**")
		}
	}
	return all
}

// WithLikelyDirectories is WithDirectories for the names that look like those of
// directories: "src" does, and "go.mod", ".env" and "Makefile" do not.
func WithLikelyDirectories(patterns []string) []string {
	var all []string
	for _, pattern := range patterns {
		name := pattern[strings.LastIndexAny(pattern, "/!")+1:]
		first, _ := utf8.DecodeRuneInString(name)
		if strings.Contains(name, ".") || unicode.IsUpper(first) {
			all = append(all, pattern)
		} else {
			all = append(all, WithDirectories([]string{pattern})...)
		}
	}
	return all
}

// Check reports what is wrong with a pattern, if anything.
func Check(pattern string) error {
	_, err := parse(pattern)
	return err
}

// CheckPath reports whether a plain path, which is no pattern, leaves the
// workspace. Its answer is the same on every system.
func CheckPath(path string) error {
	hasDrive := len(path) > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
	if hasDrive || strings.HasPrefix(path, "/") || strings.HasPrefix(path+"/", "~/") {
		return fmt.Errorf("%q is absolute, so it %w", path, ErrEscapes)
	}
	depth := 0
	for segment := range strings.SplitSeq(path, "/") {
		switch segment {
		case "", ".":
		case "..":
			depth--
		default:
			depth++
		}
		if depth < 0 {
			return fmt.Errorf("%q %w", path, ErrEscapes)
		}
	}
	return nil
}

// Match reports whether the patterns select a path, which is clean, relative
// and slash-separated. A pattern that Check refuses matches nothing.
func Match(patterns []string, path string) bool {
	segments := strings.Split(path, "/")
	for _, pattern := range slices.Backward(patterns) {
		r, _ := parse(pattern) // an invalid rule has no alternatives
		r = r.withDirectories(anyDirectory)
		if slices.ContainsFunc(r.alternatives, func(a []string) bool { return matchSegments(a, segments) }) {
			return !r.exclude
		}
	}
	return false
}

// matchSegments gives doublestar one segment at a time, because over a whole
// path it lets a class such as [!a] match the separator.
func matchSegments(pattern, path []string) bool {
	next, resume, skipped := 0, -1, 0
	for i := 0; i < len(path); {
		switch {
		case next < len(pattern) && pattern[next] == globstar:
			next++
			resume, skipped = next, i
		case next < len(pattern) && doublestar.MatchUnvalidated(pattern[next], path[i]):
			next++
			i++
		case resume >= 0:
			skipped++
			next, i = resume, skipped
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[next:], func(s string) bool { return s != globstar })
}

func parse(pattern string) (rule, error) {
	text, exclude := strings.CutPrefix(pattern, "!")
	if text == "" {
		return rule{}, fmt.Errorf("%q is an empty glob", pattern)
	}
	if !doublestar.ValidatePattern(text) {
		return rule{}, fmt.Errorf("%q is not a glob: it has an unmatched [, { or }, or ends in a backslash", pattern)
	}
	choices, ok := expandBraces(text)
	if !ok {
		return rule{}, fmt.Errorf("%q has too many alternatives; write several globs", pattern)
	}
	r := rule{exclude: exclude}
	for _, choice := range choices {
		if err := CheckPath(choice); err != nil {
			return rule{}, err
		}
		segments := split(choice)
		if slices.Contains(segments, "..") { // after a wildcard or a link it could lead anywhere
			return rule{}, fmt.Errorf("%q has a \"..\", which perhaps %w", choice, ErrEscapes)
		}
		if slices.ContainsFunc(segments, func(s string) bool { return !doublestar.ValidatePattern(s) }) {
			return rule{}, fmt.Errorf("%q is not a glob: a / cannot be escaped or stand inside [...]", pattern)
		}
		r.alternatives = append(r.alternatives, segments)
	}
	return r, nil
}

// split cuts a pattern without braces into segments.
func split(pattern string) []string {
	segments := strings.Split(pattern, "/")
	isFiller := func(s string) bool { return s == "" || s == "." }
	if pattern != "" && isFiller(segments[len(segments)-1]) {
		segments = append(segments, globstar)
	}
	segments = slices.DeleteFunc(segments, isFiller)
	for i, s := range segments {
		if s != globstar && strings.Contains(s, globstar) {
			segments[i] = collapseStars(s)
		}
	}
	return segments
}

// collapseStars writes a run of stars within a segment as the one that it means.
func collapseStars(segment string) string {
	var b strings.Builder
	previous := ""
	for _, term := range terms(segment) {
		if term != "*" || previous != "*" {
			b.WriteString(term)
		}
		previous = term
	}
	return b.String()
}

// Within returns the paths that the patterns select.
func Within[P ~string](patterns []string, paths []P) []P {
	return slices.DeleteFunc(slices.Clone(paths), func(path P) bool { return !Match(patterns, string(path)) })
}

// Outside returns the paths that they do not.
func Outside[P ~string](patterns []string, paths []P) []P {
	return slices.DeleteFunc(slices.Clone(paths), func(path P) bool { return Match(patterns, string(path)) })
}
