package engine

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/internal/vendors"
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
		if lacking := t.lackingOn(route); len(lacking) > 0 {
			return nil, fmt.Errorf("%s does not support %s; use another route", route, shortList(lacking))
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// everyRoute returns a route to each backend that could do the task's work.
func (t *task) everyRoute() []ir.Route {
	return slices.DeleteFunc(t.engine.program.EveryRoute(len(t.claim.writes) > 0), func(route ir.Route) bool {
		return len(t.lackingOn(route)) > 0
	})
}

// lackingOn returns the features that the task asks for and a route cannot give.
func (t *task) lackingOn(route ir.Route) []vendors.Feature {
	asked := policy.FeaturesAsked(func(name string) cty.Value { return t.attrs[name] })
	return policy.Lacking(t.engine.program.Backend(route.Backend).Protocol, asked)
}

// noteFamilies tells selectors which families may answer the task.
func (c *caller) noteFamilies() {
	for _, candidate := range c.policy.Candidates {
		c.task.families = append(c.task.families, candidate.Families()...)
	}
}

// answeredBy returns the families that a call counts as; the first is the stage's
// `family`. Among the built-in families, the model that really answered decides.
// Any other backend may be a gateway that only echoes the id it was asked for, so
// its own family counts as well.
func answeredBy(route ir.Route, observed string) []string {
	isBuiltin := func(family string) bool {
		return slices.ContainsFunc(ir.Builtins(), func(b *ir.Backend) bool { return b.Family == family })
	}
	family := ir.FamilyOf(observed)
	switch {
	case family == "":
		return route.Families()
	case isBuiltin(family) && isBuiltin(route.Family):
		return []string{family}
	case isBuiltin(family):
		return []string{family, route.Family}
	case policy.ShareFamily([]string{family}, []string{route.Family}):
		return []string{route.Family}
	}
	return []string{route.Family, family}
}
