package cuefront

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
	"github.com/apparentlymart/go-textseg/v15/textseg"
	"github.com/hashicorp/hcl/v2"

	"dzplan/lang/diag"
)

// A text converts between byte offsets, in which CUE counts, and positions,
// whose columns are characters as a reader sees them.
type text struct {
	name    string
	content string
	lines   []int         // the offset at which each starts
	columns map[int][]int // likewise, of the lines seen so far; nil for one that is ASCII
}

func newText(name, content string) *text {
	t := &text{name: name, content: content, columns: map[int][]int{}}
	offset := 0
	for line := range strings.SplitAfterSeq(content, "\n") {
		t.lines = append(t.lines, offset)
		offset += len(line)
	}
	return t
}

func (t *text) columnsOf(line int) []int {
	starts, seen := t.columns[line]
	if seen {
		return starts
	}
	offset := t.lines[line]
	content, _, _ := strings.Cut(t.content[offset:], "\n")
	if utf8.RuneCountInString(content) < len(content) {
		for rest := []byte(content); len(rest) > 0; {
			size, _, _ := textseg.ScanGraphemeClusters(rest, true)
			starts = append(starts, offset)
			offset += size
			rest = rest[size:]
		}
		starts = append(starts, offset)
	}
	t.columns[line] = starts
	return starts
}

func (t *text) pos(offset int) diag.Pos {
	offset = min(max(offset, 0), len(t.content))
	line := sort.SearchInts(t.lines, offset+1) - 1
	column := offset - t.lines[line]
	if starts := t.columnsOf(line); starts != nil {
		column, _ = slices.BinarySearch(starts, offset)
	}
	return diag.Pos{Line: line + 1, Column: column + 1}
}

func (t *text) offset(p diag.Pos) int {
	line, column := min(max(p.Line, 1), len(t.lines))-1, max(p.Column, 1)-1
	if starts := t.columnsOf(line); starts != nil {
		return starts[min(column, len(starts)-1)]
	}
	return min(t.lines[line]+column, len(t.content))
}

func (t *text) span(start, end int) diag.Range {
	return diag.Range{File: t.name, Start: t.pos(start), End: t.pos(max(start, end))}
}

// sources holds the files of one plan.
type sources struct {
	main   *text
	texts  map[string]*text        // by name
	fields map[ast.Node]*ast.Field // the innermost field around each expression
	root   cue.Value               // what they evaluate to; the zero value until then
}

// place returns the range from start to end, if they lie in one of the files.
func (s *sources) place(start, end token.Pos) (diag.Range, bool) {
	t := s.texts[start.Filename()]
	if t == nil || !start.IsValid() {
		return diag.Range{}, false
	}
	return t.span(start.Offset(), end.Offset()), true
}

// rangeOf returns where n is, or else fallback.
func (s *sources) rangeOf(n ast.Node, fallback diag.Range) diag.Range {
	if n != nil {
		if r, ok := s.place(n.Pos(), n.End()); ok {
			return r
		}
	}
	return fallback
}

func hclRange(r diag.Range) hcl.Range {
	return hcl.Range{
		Filename: r.File,
		Start:    hcl.Pos{Line: r.Start.Line, Column: r.Start.Column},
		End:      hcl.Pos{Line: r.End.Line, Column: r.End.Column},
	}
}
