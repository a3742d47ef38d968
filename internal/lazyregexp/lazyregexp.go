// Package lazyregexp compiles a regular expression on first use. One with a Unicode class
// or a counted repeat would otherwise slow the start of every command.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that returns the compiled pattern, and panics if it is invalid.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
