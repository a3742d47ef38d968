// Package safetext makes text from plans, agents and commands safe to show:
// nothing in it can move a terminal's cursor, set its title or clipboard, or
// reorder what a reader sees.
//
// Colour codes, which tools print as a matter of course, are dropped. Every
// other control character is spelled out, so that nothing is hidden.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s for use within one line. Line breaks and tabs become spaces.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Block(s))
}

// Block returns s with its line breaks, as "\n", and its tabs kept.
func Block(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch colour := colourCodeSize(s); {
		case colour > 0:
			size = colour
		case r == '\r':
			if !strings.HasPrefix(s, "\r\n") {
				b.WriteByte('\n')
			}
		case r == '\n' || r == '\t' || !isUnsafe(r):
			b.WriteRune(r) // U+FFFD for a byte that is not UTF-8
		case r < utf8.RuneSelf:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
		s = s[size:]
	}
	return b.String()
}

func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// colourCodeSize returns the length of the colour code that s starts with, or 0.
func colourCodeSize(s string) int {
	rest, ok := strings.CutPrefix(s, "\x1b[")
	if !ok {
		return 0
	}
	rest, ok = strings.CutPrefix(strings.TrimLeft(rest, "0123456789;:"), "m")
	if !ok {
		return 0
	}
	return len(s) - len(rest)
}
