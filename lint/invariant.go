package lint

import (
	"fmt"
	"iter"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var invariant = &rule{
	id:       "invariant",
	severity: diag.Error,
	doc:      "A broken invariant, with the path of stages that breaks it.",
	run: func(p *pass) {
		for t := range p.invariantChecks() {
			t.run()
			if p.explains() {
				p.explain(t.explanation())
			}
		}
	},
}

// invariantChecks yields each invariant of the project, the plan and every call.
func (p *pass) invariantChecks() iter.Seq[*invariantCheck] {
	return func(yield func(*invariantCheck) bool) {
		for _, s := range p.Scopes {
			for _, inv := range s.Invariants() {
				own := slices.Contains(s.Plan.Invariants, inv)
				if !yield(&invariantCheck{pass: p, Invariant: inv, scope: s, own: own}) {
					return
				}
			}
		}
	}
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

	refusal  string // why the invariant is broken, if it is
	deferral string // what only the run can tell, if anything
}

func (t *invariantCheck) run() {
	subjects := t.subjects()
	if t.own && (t.Form == ir.FormAfter || t.Form == ir.FormIndependent) {
		t.warnIfNoMatch(t.Subject)
		t.warnIfNoMatch(t.Object)
	}
	if t.Form == ir.FormAtMost {
		t.atMost(subjects)
		return
	}
	if t.Form == ir.FormBeside {
		subjects = subjects.Union(t.callsThatMayHold(t.Subject))
	}
	t.leaveToAdmission()
	test := t.test()
	for n := range t.InOrder(subjects) {
		reach := t.given.Reach(n)
		if t.breaches < maxBreaches && reach != logic.False && !t.reported[t.finding(n.Range)] {
			test(n)
		}
	}
}

// subjects returns the stages that the invariant is about. The run checks `every` before each
// of them, so there a tagged container and the stages in it are all subjects.
func (t *invariantCheck) subjects() facts.Set {
	if t.Form == ir.FormAfter || t.Form == ir.FormIndependent {
		return t.pick(t.Subject, false)
	}
	return t.pickOutermost(t.Subject)
}

// test returns the test of one subject.
func (t *invariantCheck) test() func(*facts.Node) {
	switch t.Form {
	case ir.FormAfter:
		objects := t.pickIn(t.Root, t.Object, true).Minus(t.services) // a service may never start
		servicesWrite := slices.ContainsFunc(slices.Collect(t.InOrder(t.services)), func(n *facts.Node) bool {
			return !t.given.Writes(n).None()
		})
		search := t.given.Search(t.Invariant, t.scope, objects)
		warn := t.approvalWarning(objects, search)
		return func(n *facts.Node) {
			t.after(n, search)
			t.deferForLifetimes(n, servicesWrite)
			warn(n)
		}
	case ir.FormBeside:
		objects := t.pickOutermost(t.Object).Union(t.callsThatMayHold(t.Object))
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
	return t.pickIn(t.scope, selector, surely)
}

func (t *invariantCheck) pickIn(scope *facts.Scope, selector ir.Selector, surely bool) facts.Set {
	return scope.Select(func(n *facts.Node) bool {
		if surely && n.IsGenerated() {
			return false // what a planner wrote satisfies no invariant
		}
		ofKind := selector.Kind == "stage" || selector.Kind == string(n.Kind) || n.Traits.SavesText // see kind.FormerKindIn
		return ofKind && t.matches(selector, n, n.SelectorTraits(t.scope), surely)
	})
}

// pickOutermost is pick without the stages that match only by the tags of a container that is
// itself picked, since the container already stands for them.
func (t *invariantCheck) pickOutermost(selector ir.Selector) facts.Set {
	picked := t.pick(selector, false)
	return t.scope.Select(func(n *facts.Node) bool {
		if !picked.Has(n) {
			return false
		}
		for s := n.Scope; s != t.scope; s = s.Parent() {
			if picked.Has(s.Owner) {
				traits := n.SelectorTraits(t.scope)
				traits.Inherited = nil
				return t.matches(selector, n, traits, false)
			}
		}
		return true
	})
}

// matches tries each possible combination of route and written paths separately.
func (t *invariantCheck) matches(selector ir.Selector, n *facts.Node, traits ir.Traits, surely bool) bool {
	families := [][]string{nil}
	writes := [][]string{nil}
	if n.AwaitsPlan() {
		return selector.Matches(traits) // its limits are about the stages inside it
	}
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
			traits.Writes = glob.WithLikelyDirectories(paths)
			if surely && !selector.SurelyMatches(traits) || !surely && selector.Matches(traits) {
				return !surely
			}
		}
	}
	return surely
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
	if len(t.callsThatMayHold(selector)) > 0 {
		return
	}
	d := t.at(t.Invariant.Range, "invariant %q: %s matches no stage", t.Name, selector).
		WithFix("check the selector's kind, names and tags")
	d.Severity = diag.Warning
	t.report(d)
}
