package facts

import (
	"path"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/values"
)

// SavesReport reports whether a stage only stores what checks or reviews said: it is a save or a command
// that is given their text and no other stage's, and whose `writes` names single files.
func (r *Reasoner) SavesReport(n *Node) bool {
	if !n.Traits.CarriesAuthors() || n.Traits.Judges || !n.writesNamedFiles() {
		return false
	}
	readsVerdict := false
	for _, attr := range policy.CommandInputs {
		for s := range r.symbolOf(Source{n.Attrs[attr], n.Scope}).walk(r.earlierRounds) {
			switch {
			case s.node == nil:
			case s.node.Traits.Judges:
				readsVerdict = true
			case policy.SourceOf(s.node.Traits, s.origin.Expr.Field) != policy.Nobody:
				return false
			}
		}
	}
	return readsVerdict
}

// writesNamedFiles reports whether each of a stage's `writes` is the name of one file. Such a
// name has no wildcard, and has an extension, without which it may well be a directory's.
func (n *Node) writesNamedFiles() bool {
	if n.Traits.SavesText {
		return true
	}
	if globs, known := Strings(n.Attr(kind.AttrWrites)); known {
		return !slices.ContainsFunc(globs, func(pattern string) bool { return !isFileName(pattern) })
	}
	writes := withoutConversion(n.Attrs[kind.AttrWrites])
	return writes.Op == ir.OpTuple && !slices.ContainsFunc(writes.Args, func(element *ir.Expr) bool {
		return !isFileName(templateText(withoutConversion(element)))
	})
}

func isFileName(pattern string) bool {
	return !strings.ContainsAny(pattern, "*?[{") && path.Ext(pattern) != ""
}

// templateText returns a string or template with a letter in place of each interpolation.
func templateText(e *ir.Expr) string {
	if text, ok := values.Text(e.Value); ok {
		return text
	}
	if e.Op != ir.OpTemplate {
		return "x"
	}
	var text strings.Builder
	for _, part := range e.Args {
		text.WriteString(templateText(part))
	}
	return text.String()
}

func withoutConversion(e *ir.Expr) *ir.Expr {
	for e.Op == ir.OpConvert {
		e = e.Args[0]
	}
	return e
}
