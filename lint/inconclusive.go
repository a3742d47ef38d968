package lint

import (
	"slices"

	"dzplan/internal/kind"
	"dzplan/lang/diag"
)

var inconclusive = &rule{
	id:       "inconclusive",
	severity: diag.Inconclusive,
	doc:      "A route or bound that needs an input which has no default.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			attrs := slices.Concat(routing(n), counts(n))
			if lacksMaxItems(n) {
				attrs = append(attrs, kind.AttrOver)
			}
			for _, attr := range attrs {
				if cause, unknown := p.unknownCause(n, attr); unknown && cause.Input != nil {
					at := n.Attrs[attr].Range
					p.report(p.at(at, "the `%s` of %s cannot be checked without input %q", attr, n, cause.Input.Name).
						WithRelated(cause.Input.Range, "it has no default").
						WithFix("pass --arg %s=VALUE, or give the input a default", cause.Input.Name))
				}
			}
		}
	},
}
