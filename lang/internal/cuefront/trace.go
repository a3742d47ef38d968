package cuefront

// This file maps offsets in a string's value back to the CUE source. The two differ
// by quotes, escapes, the indentation of a multi-line string, and the holes that
// \(x) or + fill.
//
// The source is split into pieces of known text, with holes between them, and the
// pieces are matched against the value. The first must begin the value and the last
// must end it; each other one is placed at its first match. For example,
//
//	"Fix \(what) in ${input.dir}"
//
// has the pieces "Fix " and " in ${input.dir}". In the value "Fix bugs in ${input.dir}",
// an offset within a piece maps to its exact character, and one within "bugs" maps
// to the whole hole.

import (
	"sort"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"dzplan/lang/diag"
)

// A locator says where the bytes from start to end of a string's value were written.
type locator func(start, end int) diag.Range

// A run is a stretch of a value that was written in one way.
type run struct {
	offset     int  // in the value
	start, end int  // in the file
	verbatim   bool // byte for byte
}

// A piece is known text, and the hole after it unless it is the last.
type piece struct {
	text []byte
	runs []run // with offsets in text
	hole ast.Expr
}

// trace returns the placer for s. If written does not explain s, everything is placed at whole.
func (l *lowering) trace(s string, written ast.Expr, whole diag.Range) locator {
	var runs []run
	if written != nil && l.texts[written.Pos().Filename()] != nil {
		c := splitter{pieces: []piece{{}}}
		c.expr(written)
		runs = align(s, c.pieces)
	}
	if len(runs) == 0 {
		return func(int, int) diag.Range { return whole }
	}
	runAt := func(offset int) run {
		return runs[max(sort.Search(len(runs), func(i int) bool { return runs[i].offset > offset })-1, 0)]
	}
	return func(start, end int) diag.Range {
		first, last := runAt(start), runAt(max(end-1, start))
		from := first.start
		to := last.end
		if first.verbatim {
			from += start - first.offset
		}
		if last.verbatim {
			to = last.start + end - last.offset
		}
		return l.texts[whole.File].span(from, to)
	}
}

// align returns the runs of s, or nil if the pieces do not fit it.
func align(s string, pieces []piece) (runs []run) {
	done := 0
	for i, p := range pieces {
		rest := s[done:]
		text := string(p.text)
		found := strings.Index(rest, text)
		if i > 0 && p.hole == nil && strings.HasSuffix(rest, text) {
			found = len(rest) - len(text)
		}
		if found < 0 || i == 0 && found > 0 {
			return nil
		}
		for _, r := range p.runs {
			r.offset += done + found
			runs = append(runs, r)
		}
		done += found + len(text)
		if p.hole != nil {
			runs = append(runs, run{offset: done, start: p.hole.Pos().Offset(), end: p.hole.End().Offset()})
		}
	}
	if done != len(s) {
		return nil
	}
	return runs
}

type splitter struct{ pieces []piece }

func isConcatenation(e ast.Expr) bool {
	sum, ok := e.(*ast.BinaryExpr)
	return ok && sum.Op == token.ADD
}

func (c *splitter) expr(e ast.Expr) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		c.expr(e.X)
		return
	case *ast.BasicLit:
		if e.Kind == token.STRING {
			c.quoted([]ast.Expr{e})
			return
		}
	case *ast.Interpolation:
		c.quoted(e.Elts)
		return
	case *ast.BinaryExpr:
		if isConcatenation(e) {
			c.expr(e.X)
			c.expr(e.Y)
			return
		}
	}
	c.hole(e)
}

func (c *splitter) hole(e ast.Expr) {
	c.pieces[len(c.pieces)-1].hole = e
	c.pieces = append(c.pieces, piece{})
}

func (c *splitter) add(text string, start, end int) {
	p := &c.pieces[len(c.pieces)-1]
	if text != "" {
		p.runs = append(p.runs, run{offset: len(p.text), start: start, end: end, verbatim: len(text) == end-start})
		p.text = append(p.text, text...)
	}
}

// quoting is how one string is written.
type quoting struct {
	escape string // a backslash, and as many # as stand before the quotes
	indent string // of a multi-line string's closing quotes
}

// quoted cuts a string, whose parts are literal fragments with expressions between them.
func (c *splitter) quoted(parts []ast.Expr) {
	opening := parts[0].(*ast.BasicLit).Value
	closing := parts[len(parts)-1].(*ast.BasicLit).Value
	hashes := len(opening) - len(strings.TrimLeft(opening, "#"))
	q := quoting{escape: `\` + opening[:hashes]}
	head, tail := hashes+len(`"`), hashes+len(`"`)
	if lastLine := strings.LastIndexByte(closing, '\n'); lastLine >= 0 && strings.HasPrefix(opening[hashes:], `"""`) {
		head, tail = hashes+len("\"\"\"\n"), len(closing)-lastLine
		q.indent = strings.TrimRight(closing[lastLine+1:], `"#`)
		if strings.HasPrefix(opening[min(head, len(opening)):], q.indent) {
			head += len(q.indent)
		}
	}
	for i, part := range parts {
		if i%2 == 1 {
			c.hole(part)
			continue
		}
		fragment := part.(*ast.BasicLit)
		from := len(")")
		to := len(fragment.Value) - len(q.escape+"(")
		if i == 0 {
			from = head
		}
		if i == len(parts)-1 {
			to = len(fragment.Value) - tail
		}
		if from < to {
			c.fragment(fragment.Value[from:to], fragment.Pos().Offset()+from, q)
		}
	}
}

// fragment cuts text without quotes or holes, which is at an offset in the file.
func (c *splitter) fragment(raw string, offset int, q quoting) {
	for raw != "" {
		size := 1
		text := raw[:1]
		if code, escaped := strings.CutPrefix(raw, q.escape); escaped && code != "" {
			code = code[:min(escapeLength(code), len(code))]
			size = len(q.escape) + len(code)
			text, _ = literal.Unquote(`"\` + code + `"`) // "" for an escaped line end
		} else if raw[0] != '\n' {
			size = strings.IndexAny(raw[1:], "\\\n") + 1
			if size == 0 {
				size = len(raw)
			}
			text = raw[:size]
		}
		c.add(text, offset, offset+size)
		if raw[size-1] == '\n' && strings.HasPrefix(raw[size:], q.indent) {
			size += len(q.indent)
		}
		raw = raw[size:]
		offset += size
	}
}

func escapeLength(code string) int {
	switch code[0] {
	case 'u':
		return len("u0000")
	case 'U':
		return len("U00000000")
	}
	return 1
}
