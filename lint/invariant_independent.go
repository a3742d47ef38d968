package lint

import (
	"fmt"
	"iter"

	"dzplan/compiler/ir"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/independence"
)

// An independentCheck tests `A independent of B`.
type independentCheck struct {
	*invariantCheck
	subjects, objects facts.Set
	byRoute           map[ir.Route]facts.Set // those of either side that may share the route's family
}

func (t *invariantCheck) newIndependentCheck() *independentCheck {
	return &independentCheck{t, t.pick(t.Subject, false), t.pick(t.Object, false), map[ir.Route]facts.Set{}}
}

// test reports an object that may share a family with n, unless the run can keep them apart.
func (t *independentCheck) test(n *facts.Node) {
	t.testUnknownFamily(n)
	for _, route := range t.possibleRoutes(n) {
		for c := range t.conflicts(n, route, t.objects) {
			other := c.Agent
			if !t.mayCoincide(n, c) {
				continue
			}
			if t.runKeepsApart(n, other) {
				t.leaveToRun("the run keeps %s and %s on different families", n, other)
				continue
			}
			shared := t.reviews.Shared(route, c.Theirs)
			first, second := distinctNames(n, other, nil)
			t.breach(n, fmt.Sprintf("%s and %s may both be answered by %s", first, second, shared),
				"name models of different families for them, fallbacks included",
				step{other, "may use " + shared}, step{n, "may use " + shared})
			return
		}
	}
}

// testUnknownFamily reports a model of unknown family in n or in an object.
func (t *independentCheck) testUnknownFamily(n *facts.Node) {
	for other := range t.InOrder(t.objects.Minus(n.Whole())) {
		for _, stage := range []*facts.Node{n, other} {
			if route, found := stage.Routing().UnknownFamily(); found && other.Traits.CallsModel && n.Traits.CallsModel {
				t.leaveToRun("the model of %s may be of any family", route)
				t.reportUnknownFamily(fmt.Sprintf("invariant %q holds", t.Name), modelRange(stage), stage, route)
				return
			}
		}
	}
}

// conflicts yields the routes of some other stages that share a family with a route of n.
func (t *independentCheck) conflicts(n *facts.Node, route ir.Route, others facts.Set) iter.Seq[independence.Conflict] {
	alike, ok := t.byRoute[route]
	if !ok {
		alike = t.scope.Select(func(o *facts.Node) bool {
			return (t.subjects.Has(o) || t.objects.Has(o)) && len(t.RoutesLike(t.possibleRoutes(o), route)) > 0
		})
		t.byRoute[route] = alike
	}
	return func(yield func(independence.Conflict) bool) {
		for other := range t.LatestFirst(alike.Intersect(others).Minus(n.Whole())) {
			author := facts.Author{Agent: other, Within: t.scope, Later: n.After().Has(other)}
			for _, theirs := range t.RoutesLike(t.possibleRoutes(other), route) {
				if !yield(t.reviews.ConflictWith(route, author, theirs)) {
					return
				}
			}
		}
	}
}

// mayCoincide reports whether n and the other stage may take the conflict's routes in one run.
func (t *independentCheck) mayCoincide(n *facts.Node, c independence.Conflict) bool {
	r := t.given
	return r.Compatible(r.And(r.Reach(n), r.AnsweredBy(n, c.Route)), c.When)
}

// runKeepsApart reports whether the route of one stage is chosen by that of the other.
func (t *independentCheck) runKeepsApart(n, other *facts.Node) bool {
	return t.reviews.Avoids(n, other) || t.reviews.Avoids(other, n) ||
		t.given.DependsOnRouteOf(n, other) || t.given.DependsOnRouteOf(other, n) ||
		t.canAvoid(n, other, t.objects) || t.canAvoid(other, n, t.subjects)
}

// canAvoid reports whether n follows another stage and always has a route that none of the
// others has used. The run then passes over the routes that would break the invariant.
func (t *independentCheck) canAvoid(n, earlier *facts.Node, others facts.Set) bool {
	if !n.Before().Has(earlier) || n.Traits.Reviews() && t.reviews.AllowsSameFamily(n) {
		return false
	}
	noneLeft := t.reviews.NoRouteLeft(n, t.possibleRoutes(n), func(route ir.Route) iter.Seq[independence.Conflict] {
		return t.conflicts(n, route, others)
	})
	return noneLeft == nil
}
