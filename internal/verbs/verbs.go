// Package verbs finds the verbs in a format string of the function format.
package verbs

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Verb is one placeholder, such as %-8.2[3]f.
type Verb struct {
	Text      string
	Flags     string
	Width     string // digits, or "" if there is none
	Precision string // likewise
	Letter    byte
	Arg       int // the value that it formats, from 1
}

var pattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%([-+# 0]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?([a-zA-Z%])`)
})

// Parse returns the verbs that take a value, in order. It skips malformed ones.
func Parse(format string) []Verb {
	var verbs []Verb
	next := 1
	for _, m := range pattern().FindAllStringSubmatch(format, -1) {
		if m[5] == "%" {
			continue
		}
		if m[4] != "" {
			next, _ = strconv.Atoi(m[4]) // saturates
		}
		verbs = append(verbs, Verb{Text: m[0], Flags: m[1], Width: m[2], Precision: m[3], Letter: m[5][0], Arg: next})
		next++
	}
	return verbs
}

// WantsNumber reports whether the verb converts its value to a number.
func (v Verb) WantsNumber() bool { return strings.IndexByte("bdoxXeEfgG", v.Letter) >= 0 }

// WantsBool reports whether the verb converts its value to a bool.
func (v Verb) WantsBool() bool { return v.Letter == 't' }
