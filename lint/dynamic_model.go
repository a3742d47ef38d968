package lint

import (
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var dynamicModel = &rule{
	id:       "dynamic-model",
	severity: diag.Error,
	doc:      "A `model` whose possible routes cannot be listed before the run.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			for _, attr := range routing(n) {
				if cause, ok := p.knownOnlyAtRunTime(n, attr); ok {
					const format = "the `%s` of %s is not known until the run, so no review can be shown to be independent"
					fix := "choose among routes that the plan spells out, by a condition or by a value of an enum type"
					if attr == kind.AttrAuthors {
						fix = "list every family that may be an author"
					}
					p.report(withCause(p.at(n.Attrs[attr].Range, format, attr, n), cause).WithFix("%s", fix))
				}
			}
		}
	},
}

// routing returns the attributes that decide which model families take part in a stage.
func routing(n *facts.Node) []string {
	var attrs []string
	if n.Routing().Unknown {
		attrs = append(attrs, n.ModelAttr())
	}
	if n.Attrs[kind.AttrAuthors] != nil {
		attrs = append(attrs, kind.AttrAuthors)
	}
	return attrs
}
