package cuefront

// CUE's passes recurse over the tree, so a small file such as `a+a+a+...` can
// overflow the stack, which ends the process. prescan therefore estimates the
// tree's depth from the tokens first. For each open bracket it counts the
// operators, labels and clauses since the last comma, plus the suffixes since the
// last operator. So `a + b + c.d` has the depth 3 at d, and a comma resets it.

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue/scanner"
	"cuelang.org/go/cue/token"

	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
)

// A frame is the inside of a pair of brackets.
type frame struct {
	base, operators, suffixes int
	interpolation             bool // a string goes on after it
}

func (f *frame) depth() int { return f.base + f.operators + f.suffixes }

// prescan refuses a text that nests too deeply or has a malformed token, and gathers its directives.
func prescan(t *text) (directives []syntax.Directive, diags diag.List) {
	var s scanner.Scanner
	onError := func(pos token.Pos, format string, args []any) {
		d := diag.Errorf(ruleid.Syntax, t.span(pos.Offset(), pos.Offset()+1), "%s", fmt.Sprintf(format, args...))
		diags = append(diags, d.WithFix(syntaxFix))
	}
	s.Init(token.NewFile(t.name, -1, len(t.content)), []byte(t.content), onError, scanner.ScanComments)

	frames := []frame{{}}
	for previous := token.COMMA; diags == nil; {
		pos, tok, literal := s.Scan()
		switch f := &frames[len(frames)-1]; tok {
		case token.EOF:
			return directives, diags
		case token.COMMENT:
			if d, ok := directive(t, pos.Offset(), literal); ok {
				directives = append(directives, d)
			}
			continue
		case token.COMMA:
			f.operators = 0
			f.suffixes = 0
		case token.PERIOD:
			f.suffixes++
		case token.LBRACE, token.LBRACK, token.LPAREN:
			inner := frame{interpolation: previous == token.INTERPOLATION}
			inner.base = f.depth()
			if inner.interpolation {
				inner.base++
			} else if previous != token.COLON { // `a: {` is one level
				f.suffixes++
				inner.base++
			}
			frames = append(frames, inner)
		case token.RBRACE, token.RBRACK, token.RPAREN:
			if f.interpolation && strings.HasSuffix(s.ResumeInterpolation(), "(") {
				tok = token.INTERPOLATION
			}
			frames = frames[:max(len(frames)-1, 1)]
		default:
			if tok.IsOperator() || tok == token.FOR || tok == token.IF || tok == token.LET {
				f.operators++
				f.suffixes = 0
			}
		}
		previous = tok
		if frames[len(frames)-1].depth() > syntax.MaxNesting {
			return nil, diag.List{tooDeep(t.span(pos.Offset(), pos.Offset()+1))}
		}
	}
	return nil, diags[:1]
}

func tooDeep(at diag.Range) diag.Diagnostic {
	return diag.Errorf(ruleid.Syntax, at, "nesting is deeper than the limit of %d levels", syntax.MaxNesting).
		WithFix("move parts into hidden fields or locals; each label, bracket and operator is a level")
}
