package glob

import (
	"strings"
	"unicode"
)

// HasWindowsSeparator reports whether a backslash in a pattern can only be meant
// to separate directories: it stands before a letter, a digit or **, which need no escape.
func HasWindowsSeparator(pattern string) bool {
	for at, term := range terms(pattern) {
		if term[0] != '\\' {
			continue
		}
		char, _ := character(term)
		if unicode.IsLetter(char) || unicode.IsDigit(char) || strings.HasPrefix(pattern[at+1:], globstar) {
			return true
		}
	}
	return false
}
