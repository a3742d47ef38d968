package sourcetext

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dzplan/internal/diag"
	"dzplan/internal/ruleid"
)

// Explain rewrites the first syntax error in the named file if a [PasteError] or the
// wrong extension caused it, and returns the list.
func Explain(name string, text []byte, diags diag.List) diag.List {
	i := slices.IndexFunc(diags, func(d diag.Diagnostic) bool {
		return d.Rule == ruleid.Syntax && d.Range.File == name
	})
	if i < 0 {
		return diags
	}
	d := &diags[i]
	if cause, fix := PasteError(text, d.Range.Start); cause != "" {
		d.Message = cause
		d.Fix = fix
	} else if ext := Ext(name); ext != ".json" && ext != ".cue" && bytes.HasPrefix(text, []byte("{")) {
		d.Message = "the file starts as JSON does, but its name does not end in .json"
		d.Fix = "rename it, or write it in HCL"
	}
	return diags
}

// PasteError explains a syntax error that pasting or merging caused, or returns "".
// Parsers report these as an invalid character, which may not even be visible.
func PasteError(text []byte, at diag.Pos) (cause, fix string) {
	line := lineOf(text, at.Line)
	switch {
	case strings.HasPrefix(line, "<<<<<<< ") || line == "=======" || strings.HasPrefix(line, ">>>>>>> "):
		return "the line is a marker of a merge conflict", "resolve the conflict, and remove its markers"
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return "the line is a Markdown code fence", "keep only the text between the fences"
	}
	// A parser may count a letter and its accent as one column. This then looks at
	// an earlier character, and usually the parser's own message is kept.
	switch char := charOf(line, at.Column); {
	case strings.ContainsRune("“”„‘’", char):
		return fmt.Sprintf("%c is a curly quote", char), `write a straight one, "`
	case char > unicode.MaxASCII && unicode.IsSpace(char):
		return fmt.Sprintf("this space is the special character %U", char),
			"replace it, and any others like it, with a plain space"
	case unicode.Is(unicode.Cf, char) || unicode.IsControl(char) && !unicode.IsSpace(char):
		return fmt.Sprintf("an invisible character, %U, stands here", char), "delete it"
	}
	return "", ""
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return strings.TrimSuffix(string(line), "\n")
		}
	}
	return ""
}

func charOf(line string, column int) rune {
	for _, char := range line {
		column--
		if column == 0 {
			return char
		}
	}
	return '\n'
}
