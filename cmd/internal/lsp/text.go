package lsp

// A place in a file is counted in three ways. The outline counts bytes. The
// protocol counts UTF-16 units from 0, in lines that LF, CRLF or CR ends. The
// compiler counts characters as a reader sees them from 1, in lines that LF or
// CRLF ends, and after any byte order mark. Every conversion goes through bytes.

import (
	"sort"
	"strings"
	"unicode/utf16"

	"github.com/apparentlymart/go-textseg/v15/textseg"
	"go.lsp.dev/protocol"

	"dzplan/cmd/internal/lsp/outline"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
)

const byteOrderMark = "\uFEFF"

type text struct {
	content       string
	editorLines   []int // the offset at which each starts
	compilerLines []int
	hcl           bool
}

func newText(name, content string) *text {
	first := len(content) - len(strings.TrimPrefix(content, byteOrderMark))
	t := &text{
		content: content, editorLines: []int{0}, compilerLines: []int{first}, hcl: sourcetext.Ext(name) != ".cue",
	}
	for i := range len(content) {
		if content[i] == '\n' {
			t.compilerLines = append(t.compilerLines, i+1)
		}
		if content[i] == '\n' || content[i] == '\r' && !strings.HasPrefix(content[i:], "\r\n") {
			t.editorLines = append(t.editorLines, i+1)
		}
	}
	return t
}

func (t *text) slice(s outline.Span) string { return t.content[s.Start:s.End] }

// line returns the start and the content of one of lines. Those past the last are empty.
func (t *text) line(lines []int, n int) (int, string) {
	switch {
	case n >= len(lines):
		return len(t.content), ""
	case n == len(lines)-1:
		return lines[n], t.content[lines[n]:]
	}
	return lines[n], strings.TrimRight(t.content[lines[n]:lines[n+1]], "\r\n")
}

// offset converts one of the editor's positions.
func (t *text) offset(p protocol.Position) int {
	start, line := t.line(t.editorLines, int(p.Line))
	units := 0
	for i, r := range line {
		units += utf16.RuneLen(r)
		if units > int(p.Character) {
			return start + i
		}
	}
	return start + len(line)
}

func (t *text) position(offset int) protocol.Position {
	n := sort.SearchInts(t.editorLines, offset+1) - 1
	start, line := t.line(t.editorLines, n)
	units := 0
	for _, r := range line[:min(offset-start, len(line))] {
		units += utf16.RuneLen(r)
	}
	return protocol.Position{Line: uint32(n), Character: uint32(units)}
}

func (t *text) rangeOf(s outline.Span) protocol.Range {
	return protocol.Range{Start: t.position(s.Start), End: t.position(s.End)}
}

// span converts one of the compiler's ranges. Without positions, it is the file's start.
func (t *text) span(r diag.Range) outline.Span {
	start := t.compilerOffset(r.Start)
	return outline.Span{Start: start, End: max(start, t.compilerOffset(r.End))}
}

func (t *text) compilerOffset(p diag.Pos) int {
	offset, line := t.line(t.compilerLines, max(p.Line, 1)-1)
	rest := []byte(line)
	for column := 1; column < p.Column && len(rest) > 0; column++ {
		size, _, _ := textseg.ScanGraphemeClusters(rest, true) // it has no errors to give
		if t.hcl && (rest[0] == '"' || rest[0] == '}') {
			size = 1 // HCL counts token by token, so a mark that opens a string's text joins nothing
		}
		offset += size
		rest = rest[size:]
	}
	return offset
}
