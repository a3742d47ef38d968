package lint

import (
	"errors"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var pathEscape = &rule{
	id:       "path-escape",
	severity: diag.Error,
	doc:      "A glob or path that is absolute or leaves the workspace.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			for _, attr := range n.Definition().Attrs {
				switch e := n.Attrs[attr.Name]; {
				case e == nil:
				case attr.Form == kind.Globs:
					checkGlobs(p, n, attr.Name, e)
				case attr.Name == kind.AttrSkills || attr.Name == kind.AttrAttachFiles:
					paths, _ := facts.Strings(n.Attr(attr.Name))
					for _, path := range paths {
						reportPath(p, n, attr.Name, e, glob.CheckPath(path))
					}
				case attr.Name == kind.AttrDir || attr.Name == kind.AttrPath:
					reportPath(p, n, attr.Name, e, glob.CheckPath(n.Text(attr.Name)))
				}
			}
		}
	},
}

// checkGlobs checks those of the globs that are known. The run checks the rest.
func checkGlobs(p *pass, n *facts.Node, attr string, e *ir.Expr) {
	if e.Op == ir.OpConvert || e.Op == ir.OpTuple { // to point at the element
		for _, element := range e.Args {
			checkGlobs(p, n, attr, element)
		}
		return
	}
	value := n.Scope.Value(e)
	if pattern, ok := textOf(value); ok {
		reportPath(p, n, attr, e, glob.Check(pattern))
	} else if values.IsSequence(value) {
		for _, element := range value.AsValueSlice() {
			if pattern, ok := textOf(element); ok {
				reportPath(p, n, attr, e, glob.Check(pattern))
			}
		}
	}
}

func reportPath(p *pass, n *facts.Node, attr string, e *ir.Expr, err error) {
	if errors.Is(err, glob.ErrEscapes) {
		p.report(p.at(e.Range, "%s of %s: %v", attr, n, err).
			WithFix(`write it from the top of the workspace, without ".."`))
	}
}
