package lint

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var invariant = &rule{
	id:       "invariant",
	severity: diag.Error,
	doc:      "A broken invariant, with the path of stages that breaks it.",
	run: func(p *pass) {
		for _, inv := range p.Program.Invariants {
			(&invariantCheck{pass: p, Invariant: inv, scope: p.Root}).run()
		}
		for _, s := range p.Scopes {
			if !s.IsTop() {
				continue
			}
			for _, inv := range s.Plan.Invariants {
				(&invariantCheck{pass: p, Invariant: inv, scope: s, own: true}).run()
			}
		}
	},
}

const (
	maxBreaches = 50 // reported for one invariant
	maxSteps    = 12 // of a path, shown in a diagnostic
)

// An invariantCheck tests one invariant on the stages of a plan and its callees.
type invariantCheck struct {
	*pass
	*ir.Invariant
	scope    *facts.Scope
	own      bool // the plan states it, and not the project
	breaches int
}

func (t *invariantCheck) run() {
	subjects := t.pick(t.Subject, false)
	if t.own && (t.Form == ir.FormAfter || t.Form == ir.FormIndependent) {
		t.warnIfNoMatch(t.Subject)
		t.warnIfNoMatch(t.Object)
	}
	if t.Form == ir.FormAtMost {
		t.atMost(subjects)
		return
	}
	test := t.test()
	for n := range t.InOrder(subjects) {
		reach := t.given.Reach(n)
		if t.breaches < maxBreaches && reach != logic.False && !t.reported[t.finding(n.Range)] {
			test(n)
		}
	}
}

// test returns the test of one subject.
func (t *invariantCheck) test() func(*facts.Node) {
	switch t.Form {
	case ir.FormAfter:
		search := t.given.Search(t.pick(t.Object, true), t.Fresh)
		return func(n *facts.Node) { t.after(n, search) }
	case ir.FormBeside:
		objects := t.pick(t.Object, false)
		return func(n *facts.Node) { t.beside(n, objects) }
	case ir.FormIndependent:
		return t.newIndependentCheck().test
	default:
		return func(n *facts.Node) {
			t.breach(n, fmt.Sprintf("%s may run", n),
				"remove the stage, or change it so that the selector does not match it", steps(facts.Path(nil, n))...)
		}
	}
}

// pick returns the stages that a selector may match or, if surely is set, always matches.
func (t *invariantCheck) pick(selector ir.Selector, surely bool) facts.Set {
	return t.scope.Select(func(n *facts.Node) bool {
		if selector.Kind != "stage" && selector.Kind != string(n.Kind) {
			return false
		}
		traits := ir.Traits{Stage: n.Stage}
		if selector.Asks("name") {
			traits.Name = n.NameWithin(t.scope)
		}
		// Match each possible combination of route and written paths separately.
		families := [][]string{nil}
		writes := [][]string{nil}
		if routes := t.routes(selector, n); len(routes) > 0 {
			families = nil
			for _, route := range routes {
				families = append(families, route.Families())
			}
		}
		if selector.Asks("writes") && !n.IsWorkspace() {
			writes = t.given.Writes(n).Outcomes(n.WritesPatches())
		}
		for _, family := range families {
			for _, paths := range writes {
				traits.Families = family
				traits.Writes = paths
				if selector.Matches(traits) != surely {
					return !surely
				}
			}
		}
		return surely
	})
}

// routes returns the stage's possible routes, if the selector tests the family.
func (t *invariantCheck) routes(selector ir.Selector, n *facts.Node) []ir.Route {
	if !selector.Asks("family") {
		return nil
	}
	return t.possibleRoutes(n)
}

// possibleRoutes returns every route that may answer for a stage.
func (p *pass) possibleRoutes(n *facts.Node) []ir.Route {
	routing := n.Routing()
	switch {
	case !n.Traits.Reviews():
		return routing.All
	case p.reviews.AllowsSameFamily(n):
		return slices.Concat(routing.All, p.EveryRoute(n))
	}
	left := p.reviews.RoutesLeft(n)
	if len(left) == 0 && !routing.Automatic {
		return routing.All // same-family-qe reports it
	}
	return left
}

func (t *invariantCheck) warnIfNoMatch(selector ir.Selector) {
	routeUnknown := func(n *facts.Node) bool { return selector.Asks("family") && n.Routing().Unknown }
	if t.Program.Partial || len(t.pick(selector, false)) > 0 || len(t.scope.Select(routeUnknown)) > 0 {
		return
	}
	d := t.at(t.Invariant.Range, "invariant %q: %s matches no stage", t.Name, selector).
		WithFix("check the selector's kind, names and tags")
	d.Severity = diag.Warning
	t.report(d)
}
