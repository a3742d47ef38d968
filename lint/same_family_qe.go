package lint

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var sameFamilyQE = &rule{
	id:       "same-family-qe",
	severity: diag.Error,
	doc:      "A reviewer that may share a model family with an author of what it reviews.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if !n.Traits.Reviews() || p.allowsSameFamily(n) || p.has(modelRange(n)) || p.given.Reach(n) == logic.False {
				continue
			}
			p.checkNamedReviewer(n)
			if n.Routing().Automatic {
				p.checkSomeReviewerIsLeft(n)
			}
		}
	},
}

// allowsSameFamily reports whether a review may fall back on an author's family.
func (p *pass) allowsSameFamily(review *facts.Node) bool {
	return p.options.AllowSameFamily || p.Program.SameFamily == "debt" || review.Text(kind.AttrSameFamily) == "debt"
}

// modelRange is where a stage's model is written, or else the stage.
func modelRange(n *facts.Node) diag.Range {
	if e := n.Attrs[kind.AttrModel]; e != nil {
		return e.Range
	}
	return n.Range
}

func (p *pass) checkNamedReviewer(review *facts.Node) {
	const fix = "give the review a model of another family, leave `model` out so that the run picks one, " +
		"or set same_family = \"debt\""
	declared, _ := facts.Strings(review.Attr(kind.AttrAuthors))
	for _, route := range review.Routing().Named {
		for _, family := range route.Families() {
			if slices.Contains(declared, family) {
				p.report(p.at(modelRange(review), "%s on %s is of family %s, which its `authors` names", review, route,
					family).WithFix(fix))
			}
			for author := range p.given.Authors(review, p.Agents(family)) {
				theirs, _ := author.Agent.Routing().RouteOf(family)
				d := p.at(modelRange(review), "%s on %s may review the work of %s on %s; both are of family %s", review,
					route, author.Agent, theirs, family).
					WithRelated(modelRange(author.Agent), "%s", authorship(author, theirs))
				if author.Patch != nil {
					d = d.WithRelated(author.Patch.Range, "its patch arrives by %s", author.Patch)
				}
				p.report(d.WithFix(fix))
				return
			}
		}
	}
}

// authorship says how an agent comes to be an author.
func authorship(a facts.Author, route ir.Route) string {
	text := fmt.Sprintf("%s may write what is reviewed", a.Agent)
	switch {
	case a.Named:
		text = fmt.Sprintf("%s is an author: the review's `of` includes it", a.Agent)
	case a.Later:
		text = fmt.Sprintf("%s runs after the review, but the next round or item reviews what it wrote", a.Agent)
	}
	switch routing := a.Agent.Routing(); {
	case !slices.Contains(routing.Named, route):
		return text + "; it names no model, so it may use any backend"
	case routing.Named[0] != route:
		return text + ", and may fall back on " + route.String()
	}
	return text
}

func (p *pass) checkSomeReviewerIsLeft(review *facts.Node) {
	if len(p.reviewersLeft(review)) > 0 {
		return
	}
	d := p.at(modelRange(review), "no backend is left for %s: every family is among its authors", review)
	for _, family := range facts.Families(review.Routing().All) {
		if author := p.given.SureAuthor(review, family); author != nil {
			route, _ := author.Routing().RouteOf(family)
			d = d.WithRelated(modelRange(author), "%s on %s is of family %s", author, route, family)
		}
	}
	p.report(d.WithFix("use fewer families for the agents, declare another backend, or set same_family = \"debt\""))
}

// reviewersLeft returns the routes that a review can use in at least one run.
func (p *pass) reviewersLeft(review *facts.Node) []ir.Route {
	declared, _ := facts.Strings(review.Attr(kind.AttrAuthors))
	return slices.DeleteFunc(slices.Clone(review.Routing().All), func(route ir.Route) bool {
		return slices.ContainsFunc(route.Families(), func(family string) bool {
			return slices.Contains(declared, family) || p.given.SureAuthor(review, family) != nil
		})
	})
}
