package loopplan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A text is the lines of a prompt.
type text []textLine

// A textLine is literal text, optionally followed by the value of an expression.
type textLine struct{ words, expr string }

func (t *text) addText(words string) {
	for line := range strings.SplitSeq(words, "\n") {
		*t = append(*t, textLine{words: line})
	}
}

func (t *text) addValue(label, expr string) { *t = append(*t, textLine{label, expr}) }

func (l textLine) interpolation() string {
	if l.expr == "" {
		return ""
	}
	return "${" + l.expr + "}"
}

// maxSigns limits the $ and % signs in one string to well within what the HCL front
// end accepts.
const maxSigns = 2000

// hcl returns the text as an expression in a block that many levels deep: a
// heredoc if that can hold it, and otherwise quoted lines.
func (t text) hcl(depth int) string {
	if len(t) > 1 && t.fitsHeredoc() {
		var b strings.Builder
		indent := strings.Repeat("  ", depth)
		for _, l := range t {
			if l != (textLine{}) {
				b.WriteString(indent + "  " + doubleSigns(l.words) + l.interpolation())
			}
			b.WriteByte('\n')
		}
		return "<<-EOT\n" + b.String() + indent + "EOT"
	}
	lines := make([]string, len(t))
	for i, l := range t {
		lines[i] = `"` + escape(l.words) + l.interpolation() + `"`
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return "join(\"\\n\", [\n" + strings.Join(lines, ",\n") + ",\n])"
}

func (t text) fitsHeredoc() bool {
	signs := len(t)
	for _, l := range t {
		signs += countSigns(l.words)
		trimmed := strings.TrimSpace(l.words)
		if trimmed == "EOT" || trimmed == "" && l.words != "" || !doublingWorks(l.words) ||
			strings.ContainsFunc(l.words, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }) {
			return false
		}
	}
	// HCL strips the indentation that all lines share, by whole graphemes.
	joinsIndent := func(l textLine) bool {
		return strings.IndexFunc(l.words, func(r rune) bool { return unicode.In(r, unicode.M, unicode.Sk) }) == 0
	}
	flush := func(l textLine) bool {
		return strings.IndexFunc(l.words, func(r rune) bool { return !unicode.IsSpace(r) }) == 0
	}
	return signs < maxSigns && slices.ContainsFunc(t, flush) && !slices.ContainsFunc(t, joinsIndent)
}

func countSigns(s string) int { return strings.Count(s, "$") + strings.Count(s, "%") }

func doubleSigns(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "${", "$${"), "%{", "%%{")
}

// doublingWorks reports whether s can be escaped with HCL's $${ and %%{. Its scanner
// misreads those next to another $ or %.
func doublingWorks(s string) bool {
	if !strings.Contains(s, "${") && !strings.Contains(s, "%{") {
		return true
	}
	signs := strings.ReplaceAll(s, "%", "$")
	return !strings.Contains(signs, "$$") && !strings.Contains(signs, "${~") && !strings.Contains(signs, "${$")
}

// escape returns the inside of a quoted string.
func escape(s string) string {
	plainSigns := doublingWorks(s) && countSigns(s) < maxSigns
	var b strings.Builder
	for _, r := range s {
		switch letter := strings.IndexRune("\"\\\n\r\t", r); {
		case letter >= 0:
			b.WriteString(`\` + `"\nrt`[letter:letter+1])
		case unicode.IsPrint(r) && (plainSigns || r != '$' && r != '%'):
			b.WriteRune(r)
		case r <= 0xFFFF:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return doubleSigns(b.String())
}

func quote(s string) string { return `"` + escape(s) + `"` }

// list returns a list of strings, on one line if that is short.
func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	if line := strings.Join(quoted, ", "); len(line) <= 90 {
		return "[" + line + "]"
	}
	return "[\n" + strings.Join(quoted, ",\n") + ",\n]"
}
