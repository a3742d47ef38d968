package lint

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

const inconclusiveID = "inconclusive"

var inconclusive = &rule{
	id:       inconclusiveID,
	severity: diag.Inconclusive,
	doc:      "A route or bound that needs an input which has no default, or a review that depends on a model of unknown family.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			p.checkUnknownFamily(n)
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

// checkUnknownFamily reports a review that may fail because its model, or an author's, may be of any family.
func (p *pass) checkUnknownFamily(review *facts.Node) {
	stage, route, found := p.reviews.UnknownFamily(review)
	if !found || p.reviews.AllowsSameFamily(review) || stage == review && review.Routing().Automatic {
		return
	}
	if p.reviews.Refusal(review) == nil {
		p.reportUnknownFamily(review.String()+" is independent of its authors", modelRange(review), stage, route)
	}
}

func (p *pass) reportUnknownFamily(claim string, at diag.Range, stage *facts.Node, route ir.Route) {
	d := p.at(at, "cannot tell whether %s: the model of %s may be of any family", claim, route)
	if modelRange(stage) != at {
		d = d.WithRelated(modelRange(stage), "%s may use it", stage)
	}
	d.Rule = inconclusiveID
	d.Severity = diag.Inconclusive
	if route.Model == "" {
		p.report(d.WithFix("name the model, as in \"%s:ID\"", route.Backend))
		return
	}
	p.report(d.WithFix("add families = { %q = \"FAMILY\" } to backend %q", route.Model, route.Backend))
}
