package glob

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// maxExpansions bounds the work that nested or repeated braces can cause.
const maxExpansions = 4096

// terms yields the pieces of a pattern with their offsets: a character, a
// backslash with its character, or a whole class.
func terms(pattern string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(pattern); {
			size := termSize(pattern[at:])
			if !yield(at, pattern[at:at+size]) {
				return
			}
			at += size
		}
	}
}

func termSize(s string) int {
	if s[0] != '[' {
		_, size := character(s)
		return size
	}
	at := 1
	if strings.HasPrefix(s, "[!") || strings.HasPrefix(s, "[^") {
		at++
	}
	for first := at; at < len(s) && (s[at] != ']' || at == first); {
		_, size := character(s[at:])
		at += size
	}
	return min(at+1, len(s))
}

// character reads one character, which may be escaped.
func character(s string) (r rune, size int) {
	if s[0] == '\\' && len(s) > 1 {
		r, size = utf8.DecodeRuneInString(s[1:])
		return r, size + 1
	}
	return utf8.DecodeRuneInString(s)
}

// expandBraces returns the patterns without braces that a valid pattern stands
// for, or false if they are too many.
func expandBraces(pattern string) ([]string, bool) {
	var done []string
	pending := []string{pattern}
	for i := 0; i < len(pending); i++ {
		p := pending[i]
		marks := firstBraces(p)
		if marks == nil {
			done = append(done, p)
			continue
		}
		if len(pending)+len(marks) > maxExpansions {
			return nil, false
		}
		before := p[:marks[0]]
		after := p[marks[len(marks)-1]+1:]
		for m := range marks[1:] {
			pending = append(pending, before+p[marks[m]+1:marks[m+1]]+after)
		}
	}
	return done, true
}

// firstBraces returns the offsets of the first "{", its own commas and its "}".
func firstBraces(pattern string) []int {
	if !strings.Contains(pattern, "{") {
		return nil
	}
	var marks []int
	depth := 0
	for at, term := range terms(pattern) {
		if term == "{" {
			depth++
		}
		if depth == 1 && (term == "{" || term == "," || term == "}") {
			marks = append(marks, at)
		}
		if term == "}" {
			depth--
			if depth == 0 {
				return marks
			}
		}
	}
	return nil
}

// A class is a set of characters within a segment.
type class struct {
	spans   []span
	negated bool
}

// A span is the characters from lo to hi, both included.
type span struct{ lo, hi rune }

func (c class) has(r rune) bool {
	for _, s := range c.spans {
		if s.lo <= r && r <= s.hi {
			return !c.negated
		}
	}
	return c.negated
}

// classOf returns the characters that one term takes.
func classOf(term string) class {
	if term == "?" || term == "*" {
		return class{negated: true}
	}
	if term[0] != '[' {
		r, _ := character(term)
		return class{spans: []span{{r, r}}}
	}
	var c class
	body := term[1 : len(term)-1]
	if body[0] == '!' || body[0] == '^' {
		c.negated = true
		body = body[1:]
	}
	for body != "" {
		lo, size := character(body)
		opensRange := body[0] != ']' && len(body) > size+1 && body[size] == '-'
		c.spans = append(c.spans, span{lo, lo})
		body = body[size:]
		if opensRange {
			hi, size := character(body[1:])
			c.spans = append(c.spans, span{lo, hi})
			body = body[1+size:]
		}
	}
	return c
}
