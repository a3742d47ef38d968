package lint

import (
	"maps"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/internal/spell"
	"dzplan/internal/vendors"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

var unknownModel = &rule{
	id:       "unknown-model",
	severity: diag.Error,
	doc:      "A route that names no backend, or a misspelt family.",
	run: func(p *pass) {
		for _, n := range p.Nodes {
			if err := n.Routing().Err; err != nil {
				p.report(p.at(modelRange(n), "%s: %v", n, err).
					WithFix("write the route as BACKEND[:ID[:EFFORT]], and declare a backend of your own with a `backend` block"))
			}
			if n.Attrs[kind.AttrAuthors] != nil {
				p.checkAuthors(n)
			}
		}
		p.checkSelectors(p.Program.Invariants)
		for _, s := range p.Scopes {
			if s.IsTop() {
				p.checkSelectors(s.Plan.Invariants)
			}
		}
	},
}

// checkAuthors reports an author that is a route or a misspelt family, since it would exclude
// no reviewer.
func (p *pass) checkAuthors(review *facts.Node) {
	authors, _ := facts.Strings(review.Attr(kind.AttrAuthors))
	for _, author := range authors {
		if family := familyMeantBy(p.Program, author); family != "" {
			p.report(p.at(review.Attrs[kind.AttrAuthors].Range,
				"%s: the author %q is not a model family, so %s could review its own work", review, author, family).
				WithFix("write %q", family))
		}
	}
}

// checkSelectors reports such a name in an invariant, which would then match no stage and
// always hold.
func (p *pass) checkSelectors(invariants []*ir.Invariant) {
	for _, inv := range invariants {
		for _, test := range slices.Concat(inv.Subject.Tests, inv.Object.Tests) {
			if test.Key != "family" {
				continue
			}
			if family := familyMeantBy(p.Program, test.Value); family != "" {
				p.report(p.at(inv.Range, "invariant %q: %q is not a model family", inv.Name, test.Value).
					WithFix("write %q", family))
			}
		}
	}
}

// familyMeantBy returns the family of which name is a route or a misspelling, or "".
// Any other name may be a family that has no backend here.
func familyMeantBy(program *ir.Program, name string) string {
	var families []string
	for _, b := range program.Backends {
		families = slices.AppendSeq(append(families, b.Family), maps.Values(b.Families))
	}
	slices.Sort(families)
	if policy.ShareFamily(families, []string{name}) {
		return ""
	}
	if route, err := program.Route(name); err == nil && route.Family != vendors.UnknownFamily {
		return vendors.NormalizeFamily(route.Family)
	}
	if _, listed := vendors.FamilyNamed(name); listed {
		return ""
	}
	if near := spell.Closest(name, families); max(len(near)-len(name), len(name)-len(near)) <= 1 {
		return near
	}
	return ""
}
