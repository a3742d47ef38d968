package cuefront

import (
	"strings"

	"cuelang.org/go/cue/ast"

	"dzplan/lang/syntax"
)

func directive(t *text, offset int, comment string) (syntax.Directive, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(strings.TrimPrefix(comment, "//")), syntax.DirectivePrefix)
	before := strings.TrimRight(t.content[:offset], " \t")
	alone := before == "" || strings.HasSuffix(before, "\n")
	return syntax.Directive{Text: rest, Alone: alone, Range: t.span(offset, offset+len(comment))}, ok
}

// attach stretches each directive that has a line to itself over the CUE that
// follows it. The compiler would look for the next block instead, and in CUE
// that may be written in several places, or be made by a comprehension.
func attach(directives []syntax.Directive, file *ast.File, t *text) {
	ast.Walk(file, func(n ast.Node) bool {
		for len(directives) > 0 && n != file && n.Pos().Offset() >= t.offset(directives[0].Range.End) {
			if d := &directives[0]; d.Alone {
				d.Alone = false
				d.Range.End = t.pos(n.End().Offset())
			}
			directives = directives[1:]
		}
		return len(directives) > 0
	}, nil)
}
