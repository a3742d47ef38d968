package output

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/lint"
)

// A style is the parameters of a terminal's colour code.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "1;36"
)

const (
	excerptColumns = 120 // of a longer line, only the part around the problem is shown
	leadingColumns = 40  // how much of that part comes before the problem
	ellipsis       = "..."
)

type textWriter struct {
	*bufio.Writer
	files  *sources
	colour bool
}

func writeText(w io.Writer, diags diag.List, files *sources, opts Options) error {
	t := textWriter{bufio.NewWriter(w), files, opts.Colour}
	for i, d := range diags {
		if i > 0 {
			fmt.Fprintln(t)
		}
		t.diagnostic(d)
	}
	for i, e := range opts.Explanations {
		if i == 0 || e.Plan != opts.Explanations[i-1].Plan {
			if i > 0 || len(diags) > 0 {
				fmt.Fprintln(t)
			}
			fmt.Fprintln(t, t.paint(bold, safetext.Line(e.Plan)))
		}
		t.explanation(e)
	}
	return t.Flush()
}

func (t textWriter) explanation(e lint.Explanation) {
	accent := map[lint.Answer]style{lint.Proved: green, lint.LeftToRun: cyan, lint.Refused: red}[e.Answer]
	answer := t.paint(accent, strings.ReplaceAll(string(e.Answer), "-", " "))
	fmt.Fprintf(t, "  %s %q: %s: %s\n", e.Kind, e.Name, answer, safetext.Line(e.Reason))
	if len(e.Unconfined) > 0 {
		fmt.Fprintf(t, "    rests on an unconfined shell in: %s\n", safetext.Line(strings.Join(e.Unconfined, ", ")))
	}
}

func (t textWriter) diagnostic(d diag.Diagnostic) {
	accent := yellow
	if d.Severity == diag.Error {
		accent = red
	}
	digits := len(strconv.Itoa(d.Range.Start.Line))
	for _, related := range d.Related {
		digits = max(digits, len(strconv.Itoa(related.Range.Start.Line)))
	}

	fmt.Fprintf(t, "%s%s %s %s\n", t.place(d.Range), t.paint(accent, string(d.Severity)+":"),
		t.paint(bold, safetext.Line(d.Message)), t.paint(faint, "["+d.Rule+"]"))
	t.excerpt(d.Range, digits, accent, "^")
	for _, related := range d.Related {
		fmt.Fprintf(t, "  %s%s %s\n", t.place(related.Range), t.paint(cyan, "note:"), safetext.Line(related.Message))
		t.excerpt(related.Range, digits, cyan, "-")
	}
	if d.Fix != "" {
		fmt.Fprintf(t, "  %s %s\n", t.paint(green, "fix:"),
			strings.ReplaceAll(safetext.Block(d.Fix), "\n", "\n       "))
	}
}

func (t textWriter) place(at diag.Range) string {
	if at.File == "" {
		return ""
	}
	return safetext.Line(at.String()) + ": "
}

// excerpt quotes the first line of a range and underlines its part of it.
func (t textWriter) excerpt(at diag.Range, digits int, accent style, mark string) {
	line, ok := t.files.columns(at.File, at.Start.Line)
	if !ok {
		return
	}
	before, marked, after := cut(line.chars, at)
	indent := strings.Repeat(" ", uniseg.StringWidth(before))
	underline := strings.Repeat(mark, max(uniseg.StringWidth(marked), 1))
	fmt.Fprintf(t, "  %s%s\n", t.paint(faint, fmt.Sprintf("%*d |", digits, at.Start.Line)),
		strings.TrimRight(" "+before+marked+after, " "))
	fmt.Fprintf(t, "  %s %s%s\n", t.paint(faint, fmt.Sprintf("%*s |", digits, "")), indent, t.paint(accent, underline))
}

// cut returns the text to show before, within and after the range.
func cut(line []string, at diag.Range) (before, marked, after string) {
	first := max(at.Start.Column-1, 0)
	chars := line[:min(len(line), first+excerptColumns+1)]
	first = min(first, len(chars))
	last := len(chars)
	if at.End.Line <= at.Start.Line {
		last = min(max(at.End.Column-1, first), last)
	}

	from := 0
	if len(chars) > excerptColumns && last > excerptColumns-leadingColumns {
		from = max(first-leadingColumns, 0)
	}
	to := min(from+excerptColumns, len(chars))
	last = min(last, to)
	before = visible(chars[from:first])
	marked = visible(chars[first:last])
	after = visible(chars[last:to])
	if from > 0 {
		before = ellipsis + before
	}
	if to < len(chars) {
		after += ellipsis
	}
	return before, marked, after
}

// visible spells characters so that their width does not depend on the terminal.
func visible(chars []string) string {
	chars = slices.Clone(chars)
	for i, char := range chars {
		chars[i] = safetext.Line(char)
		if char == "\t" {
			chars[i] = "    "
		}
	}
	return strings.Join(chars, "")
}

func (t textWriter) paint(s style, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
