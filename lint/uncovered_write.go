package lint

import "dzplan/lang/diag"

var uncoveredWrite = &rule{
	id:       "uncovered-write",
	severity: diag.Warning,
	doc:      "A writer that may change paths for which a `fresh` invariant asks for no verdict.",
	run: func(p *pass) {
		for t := range p.invariantChecks() {
			if !t.Fresh || t.scope.Incomplete() {
				continue
			}
			for _, u := range p.given.UncoveredWrites(t.Invariant, t.scope, t.subjects()) {
				// A called plan's invariant is not about its caller's stages, and a report is not work.
				if !t.scope.Encloses(u.Writer.Scope) || p.given.SavesReport(u.Writer) {
					continue
				}
				at := u.Writer.Attrs[u.Writer.WritesAttr()].Range
				p.report(p.at(at, "%s may write paths of %q that no %s covers, so %s may act on them with no verdict",
					u.Writer, u.Glob, t.Object, u.Subject).
					WithRelated(t.Invariant.Range, "invariant %q asks for a verdict only on covered paths", t.Name).
					WithFix("add the paths to the `covers` of a %s that follows %s, or narrow its `writes`",
						t.Object.Kind, u.Writer))
			}
		}
	},
}
