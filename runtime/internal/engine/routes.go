package engine

import (
	"slices"

	"dzplan/compiler/ir"
)

// namedRoutes returns the routes that --model, or else the plan, gives the task.
func (t *task) namedRoutes(inPlan []string) ([]ir.Route, error) {
	texts := inPlan
	for _, o := range t.engine.history.Settings.Models {
		if o.Stage.Match(t.addr, t.name) {
			texts = o.Routes
		}
	}
	var routes []ir.Route
	for _, text := range texts {
		route, err := t.engine.program.Route(text)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// everyRoute returns a route to each backend that could do the task's work.
func (t *task) everyRoute() []ir.Route {
	return t.engine.program.EveryRoute(len(t.claim.writes) > 0)
}

// noteFamilies tells selectors which families may answer the task.
func (c *caller) noteFamilies() {
	for _, candidate := range c.policy.Candidates {
		c.task.families = append(c.task.families, candidate.Families()...)
	}
}

// answeredBy returns the families that a call counts as. The model that really
// answered decides; but a backend of a family of its own may be a gateway that
// only echoes the id it was asked for, so that family counts as well.
func answeredBy(route ir.Route, observed string) []string {
	family := ir.FamilyOf(observed)
	if family == "" {
		return route.Families()
	}
	if !slices.ContainsFunc(ir.Builtins(), func(b *ir.Backend) bool { return b.Family == route.Family }) {
		return []string{family, route.Family}
	}
	return []string{family}
}
