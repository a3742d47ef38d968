package loopplan

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"dzplan/internal/diag"
)

// A Translation is a plan as formatted HCL.
type Translation struct {
	Text    []byte
	Checks  map[string]Check // by the name of the stage
	origins []diag.Range     // by line, from 0
}

// Origin returns the part of the JSON from which a line came.
func (t Translation) Origin(line int) diag.Range {
	return t.origins[max(0, min(line, len(t.origins))-1)]
}

// A writer gathers lines of HCL, and where each came from.
type writer struct {
	lines   []string
	origins []diag.Range
	within  []*value // what the open blocks came from
}

// line adds text that came from a JSON value, or from the enclosing block's if from
// is nil.
func (w *writer) line(from *value, text string) {
	if from == nil {
		from = w.within[len(w.within)-1]
	}
	for line := range strings.SplitSeq(text, "\n") {
		w.lines = append(w.lines, line)
		w.origins = append(w.origins, from.at)
	}
}

// gap leaves a blank line, unless a block has just opened or a comment leads in.
func (w *writer) gap() {
	if n := len(w.lines); n > 0 && !strings.HasSuffix(w.lines[n-1], "{") &&
		!strings.HasPrefix(w.lines[n-1], "#") && w.lines[n-1] != "" {
		w.line(nil, "")
	}
}

func (w *writer) comment(format string, args ...any) {
	w.gap()
	text := strings.Join(strings.FieldsFunc(fmt.Sprintf(format, args...),
		func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	w.line(nil, "# "+strings.TrimRight(text, ". ")+".")
}

func (w *writer) block(from *value, kind, name string, body func()) {
	w.gap()
	if name != "" {
		kind += " " + quote(name)
	}
	w.line(from, kind+" {")
	if from == nil {
		from = w.within[len(w.within)-1]
	}
	w.within = append(w.within, from)
	body()
	w.line(nil, "}")
	w.within = w.within[:len(w.within)-1]
}

func (w *writer) attr(from *value, name, format string, args ...any) {
	w.line(from, name+" = "+fmt.Sprintf(format, args...))
}

// formatted returns the formatted text. Formatting moves no line, so origins still
// apply.
func (w *writer) formatted() []byte {
	return hclwrite.Format([]byte(strings.Join(w.lines, "\n") + "\n"))
}

func (w *writer) depth() int { return len(w.within) - 1 }
