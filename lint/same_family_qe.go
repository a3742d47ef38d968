package lint

import (
	"fmt"
	"slices"

	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/independence"
)

var sameFamilyQE = &rule{
	id:       "same-family-qe",
	severity: diag.Error,
	doc:      "A review all of whose routes may share a model family with an author of what it reviews.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if !n.Traits.Reviews() || p.has(modelRange(n)) {
				continue
			}
			conflicts := p.reviews.Refusal(n)
			switch {
			case conflicts == nil:
			case n.Routing().Automatic && len(conflicts) == len(n.Routing().All):
				p.reportNoBackendLeft(n, conflicts)
			default:
				p.reportConflicts(n, conflicts)
			}
		}
	},
}

// modelRange is where a stage's model is written, or else the stage.
func modelRange(n *facts.Node) diag.Range {
	if e := n.Attrs[n.ModelAttr()]; e != nil {
		return e.Range
	}
	return n.Range
}

// reportConflicts reports a review's first route, and says in notes why no other is left.
func (p *pass) reportConflicts(review *facts.Node, conflicts []independence.Conflict) {
	d := p.at(modelRange(review), "%s on %s", review, p.describeConflict(review, conflicts[0]))
	for i, c := range conflicts {
		if i > 0 {
			d = d.WithRelated(modelRange(review), "its fallback %s", p.describeConflict(review, c))
		}
		if c.Agent != nil {
			d = d.WithRelated(modelRange(c.Agent), "%s", authorship(c))
		}
		if c.Patch != nil {
			d = d.WithRelated(c.Patch.Range, "its patch arrives by %s", c.Patch)
		}
	}
	p.report(d.WithFix("give the review a model of another family, leave `model` out so that the run picks one, " +
		"or set same_family = \"debt\""))
}

func (p *pass) describeConflict(review *facts.Node, c independence.Conflict) string {
	if c.Agent == nil {
		return fmt.Sprintf("%s is of family %s, which its `authors` names", c.Route, p.reviews.DeclaredFamily(review, c.Route))
	}
	return fmt.Sprintf("%s may review the work of %s on %s; both are of %s",
		c.Route, c.Agent, c.Theirs, p.reviews.Shared(c.Route, c.Theirs))
}

// authorship says how an agent comes to be an author.
func authorship(c independence.Conflict) string {
	text := fmt.Sprintf("%s may write what is reviewed", c.Agent)
	switch {
	case c.Indirect:
		text = fmt.Sprintf("the work of %s reaches the subject in a value, or through a command", c.Agent)
	case c.Named:
		text = fmt.Sprintf("%s is an author: the review's `of` includes it", c.Agent)
	case c.Later:
		text = fmt.Sprintf("%s runs after the review, but the next round or item reviews what it wrote", c.Agent)
	}
	switch routing := c.Agent.Routing(); {
	case !slices.Contains(routing.Named, c.Theirs):
		return text + "; it names no model, so it may use any backend"
	case routing.Named[0] != c.Theirs:
		return text + ", and may fall back on " + c.Theirs.String()
	}
	return text
}

func (p *pass) reportNoBackendLeft(review *facts.Node, conflicts []independence.Conflict) {
	d := p.at(modelRange(review), "no backend is left for %s: every family is among its authors", review)
	noted := map[*facts.Node]bool{}
	for _, c := range conflicts {
		if c.Agent != nil && !noted[c.Agent] {
			noted[c.Agent] = true
			d = d.WithRelated(modelRange(c.Agent), "%s on %s is of %s", c.Agent, c.Theirs, p.reviews.Shared(c.Route, c.Theirs))
		}
	}
	p.report(d.WithFix("use fewer families for the agents, declare another backend, or set same_family = \"debt\""))
}
