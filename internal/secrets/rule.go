package secrets

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"
)

// generic is the rule that guesses from names such as "token" and from entropy.
const generic = "generic-api-key"

// A rule finds one kind of credential. A test compares its findings with those
// of the detector in gitleaks.
type rule struct {
	id          string
	keywords    []string // in lower case; the text must have one of them
	pattern     *pattern
	path        *pattern // if set, the rule applies only to files whose name matches
	secretGroup int      // the group of pattern that is the credential, or 0
	entropy     float64  // if set, the credential's entropy must be higher
	allowlists  []allowlist
}

// An allowlist describes matches that are not credentials.
type allowlist struct {
	needsAll  bool // every test that is set must pass, and not just one
	paths     *pattern
	patterns  *pattern
	target    target   // what patterns is matched against
	stopWords []string // in lower case; the credential has one of them
}

type target int

const (
	secretOnly target = iota
	wholeMatch
	wholeLine
)

// A candidate is a match, with everything that an allowlist may test.
type candidate struct{ file, line, match, secret string }

func (r *rule) hasKeyword(found map[string]bool) bool {
	return slices.ContainsFunc(r.keywords, func(keyword string) bool { return found[keyword] })
}

func (r *rule) find(file string, in *input) (findings []Finding) {
	if r.path != nil && !r.path.regexp().MatchString(file) {
		return nil
	}
	if r.id == generic && isSkippedByName(file) {
		return nil
	}
	text := in.text
	line, counted := 1, 0
	for _, groups := range r.pattern.matches(in) {
		start, end := r.secretOf(groups, text)
		c := candidate{file: file, secret: string(text[start:end])}
		if c.secret == "" || r.entropy > 0 && entropy(c.secret) <= r.entropy {
			continue
		}
		c.match = string(bytes.Trim(text[groups[0]:groups[1]], "\n"))
		c.line = string(linesAround(text, groups[0], end))
		if !r.allows(c) {
			line += bytes.Count(text[counted:start], []byte("\n"))
			counted = start
			findings = append(findings, Finding{r.id, line, start, end})
		}
	}
	return findings
}

func (r *rule) allows(c candidate) bool {
	if slices.ContainsFunc(r.allowlists, c.allowedBy) {
		return true
	}
	c.file = "" // see isSkippedByName
	return slices.ContainsFunc(globalAllowlists, c.allowedBy)
}

// isSkippedByName reports whether gitleaks skips a file, as it does images, archives and lock
// files. That saves the generic rule many false positives, but a vendor's key is a key in any file.
func isSkippedByName(file string) bool {
	return file != "" && slices.ContainsFunc(globalAllowlists, func(a allowlist) bool {
		return a.paths != nil && a.paths.regexp().MatchString(file)
	})
}

// secretOf returns the group that the rule names, or else the first that is not
// empty, or else the whole match.
func (r *rule) secretOf(groups []int, text []byte) (start, end int) {
	for i := 1; 2*i < len(groups); i++ {
		start, end = groups[2*i], groups[2*i+1]
		if start < end && (r.secretGroup == 0 || r.secretGroup == i) {
			return start, end
		}
	}
	whole := text[groups[0]:groups[1]]
	start = groups[1] - len(bytes.TrimLeft(whole, "\n"))
	return start, start + len(bytes.Trim(whole, "\n"))
}

func linesAround(text []byte, start, end int) []byte {
	rest, _, _ := bytes.Cut(text[end:], []byte("\n"))
	return text[bytes.LastIndexByte(text[:start], '\n')+1 : end+len(rest)]
}

// entropy returns the Shannon entropy, in bits per character.
func entropy(text string) (bits float64) {
	counts := map[rune]float64{}
	for _, r := range text {
		counts[r]++
	}
	for _, n := range slices.Sorted(maps.Values(counts)) { // in order, or the rounding would vary
		share := n / float64(len(text))
		bits -= share * math.Log2(share)
	}
	return bits
}

func (c candidate) allowedBy(a allowlist) bool {
	var text string
	switch a.target {
	case secretOnly:
		text = c.secret
	case wholeMatch:
		text = c.match
	case wholeLine:
		text = c.line
	}
	lower := strings.ToLower(c.secret)
	byPath := a.paths != nil && c.file != "" && a.paths.regexp().MatchString(c.file)
	byPattern := a.patterns != nil && a.patterns.regexp().MatchString(text)
	byWord := slices.ContainsFunc(a.stopWords, func(word string) bool { return strings.Contains(lower, word) })
	if !a.needsAll {
		return byPath || byPattern || byWord
	}
	return (byPath || a.paths == nil) && (byPattern || a.patterns == nil) && (byWord || len(a.stopWords) == 0)
}
