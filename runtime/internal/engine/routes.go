package engine

import (
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/policy"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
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
	routes := t.engine.program.EveryRoute(len(t.claim.writes) > 0)
	if g := t.frame.generated; g != nil {
		routes = slices.Clone(g.limits.Routes)
	}
	return slices.DeleteFunc(routes, func(route ir.Route) bool { return len(t.lackingOn(route)) > 0 })
}

// lackingOn returns the features that the task asks for and a route cannot give.
func (t *task) lackingOn(route ir.Route) []vendors.Feature {
	asked := policy.FeaturesAsked(t.traits(), func(name string) cty.Value { return t.attrs[name] })
	return policy.Lacking(t.engine.program.Backend(route.Backend).Protocol, asked)
}

// reserveRoutes returns the installed backends of several vendors, if none of a review's
// own routes is installed and logged in.
func (t *task) reserveRoutes(own []ir.Route) []ir.Route {
	e := t.engine
	// A script counts every backend as installed, so there only a test's list of them leads here.
	mocked := e.history.Settings.Mocked
	isMissing := func(route ir.Route) bool {
		if t.routeFault(route, t.expectedAccess()) != nil {
			return true
		}
		fault := e.availability().Refusal(route)
		return fault != nil && (fault.Class == backend.NotInstalled || fault.Class == backend.Login && !mocked)
	}
	switch {
	case slices.ContainsFunc(own, func(route ir.Route) bool { return !isMissing(route) }):
		return nil
	case len(own) == 0 && mocked:
		return nil
	case t.frame.limitsFamilies: // lint did not count these routes
		return nil
	}
	return slices.DeleteFunc(e.reservesThatAreSetUp(), func(route ir.Route) bool {
		return isMissing(route) || len(t.lackingOn(route)) > 0
	})
}

// reservesThatAreSetUp returns the backends of several vendors that have a model or a
// credential of their own. One with neither may send the work to a free service, and
// one with only the key of another installed backend adds no family.
func (e *Engine) reservesThatAreSetUp() []ir.Route {
	return slices.DeleteFunc(e.program.ReserveRoutes(), func(reserve ir.Route) bool {
		credential := e.backends[reserve.Backend].Credential
		sharesIt := func(route ir.Route) bool {
			return e.backends[route.Backend].Installed && e.backends[route.Backend].Credential == credential
		}
		hasOwn := credential != "" && !slices.ContainsFunc(e.program.EveryRoute(false), sharesIt)
		return !hasOwn && reserve.Model == "" && !e.history.Settings.Mocked
	})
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
// its own family counts as well, unless it has none of its own.
func (e *Engine) answeredBy(route ir.Route, observed string) []string {
	if b := e.program.Backend(route.Backend); b != nil && b.Family == vendors.ByModel {
		answered := b.Route(observed)
		if observed == "" || answered.Family == vendors.UnknownFamily && !vendors.Contradicts(observed, route.Model) {
			return route.Families()
		}
		return answered.Families()
	}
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
