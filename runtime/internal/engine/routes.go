package engine

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A choice is one route that a stage may take, and how it has fared.
type choice struct {
	ir.Route
	lastResort bool      // an author's family, for a review in debt mode
	strikes    int       // one for a transient fault, two for any other
	notBefore  time.Time // backing off
}

// namedRoutes returns the routes that the plan or --model gives t, if any.
func (e *Engine) namedRoutes(t *task) ([]ir.Route, error) {
	texts := t.args.texts("model")
	for _, o := range e.history.Settings.Models {
		if o.Stage.Match(t.addr, t.name) {
			texts = o.Routes
		}
	}
	var routes []ir.Route
	for _, text := range texts {
		route, err := e.program.Route(text)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// everyRoute returns a route to each backend that could do t's work.
func (e *Engine) everyRoute(t *task) []ir.Route {
	return e.program.EveryRoute(len(t.claim.writes) > 0)
}

// refusal says why a route takes no call now, or returns nil.
func (e *Engine) refusal(route ir.Route) *backend.Fault {
	if status := e.backends[route.Backend]; !status.Installed {
		return &backend.Fault{Class: backend.NotInstalled, Detail: status.Remedy}
	}
	for _, quota := range []history.Quota{{Backend: route.Backend}, {Backend: route.Backend, Model: route.Model, OneModel: true}} {
		if fault, ok := e.history.Cooling[quota]; ok && (fault.ResetsAt.IsZero() || e.now.Before(fault.ResetsAt)) {
			return &fault
		}
	}
	return nil
}

// cool keeps all the run's stages from a backend, or a model, that has refused one.
func (e *Engine) cool(route ir.Route, fault backend.Fault) {
	if fault.ResetsAt.IsZero() && fault.RetryAfter > 0 {
		fault.ResetsAt = e.history.At.Add(fault.RetryAfter)
	}
	// A reset that has passed and yet refuses was rounded, or is by another clock.
	if !fault.ResetsAt.IsZero() && !fault.ResetsAt.After(e.now) {
		fault.ResetsAt = e.history.At.Add(time.Minute)
	}
	cooling := &history.Cooling{Backend: route.Backend, Fault: fault}
	if fault.OneModel {
		cooling.Model = route.Model
	}
	e.state(history.Fact{Cooling: cooling})
}

// choose returns the route for the next call, or nil if none is open. A route
// gets a second chance after a transient fault, and a last resort is taken only
// if nothing else is open; but a last attempt goes to what has failed least.
func (e *Engine) choose(choices []*choice, lastAttempt bool) *choice {
	rank := func(c *choice) int {
		switch {
		case lastAttempt:
			return c.strikes
		case c.lastResort:
			return math.MaxInt32 + c.strikes
		}
		return c.strikes / 2
	}
	var best *choice
	for _, c := range choices {
		if e.refusal(c.Route) == nil && (best == nil || rank(c) < rank(best)) {
			best = c
		}
	}
	return best
}

// unavailable is the wait of a stage whose routes are all closed.
func (e *Engine) unavailable(t *task, choices []*choice, preface string) *wait {
	var reasons []string
	var soonest time.Time
	for _, c := range choices {
		fault := e.refusal(c.Route)
		if fault == nil {
			continue
		}
		reason := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", c.Backend, fault.Class, fault.Detail), ": ")
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		if !fault.ResetsAt.IsZero() && (soonest.IsZero() || fault.ResetsAt.Before(soonest)) {
			soonest = fault.ResetsAt
		}
	}
	if len(reasons) > 0 {
		preface += " (" + strings.Join(reasons, "; ") + ")"
	}
	hold := t.hold(run.RouteUnavailable, preface)
	hold.ResetsAt = soonest
	return &wait{hold: hold, until: soonest, sleeps: e.history.Settings.Wait && !soonest.IsZero()}
}

// backoff is the pause before a route's next call: 2s, 6s, 18s and so on up to
// two minutes, or the vendor's hint. The jitter is a hash, so that parallel
// stages spread out and yet the engine stays deterministic.
func (e *Engine) backoff(t *task, strikes int, hint time.Duration) time.Duration {
	seed := fnv.New32a()
	_, _ = fmt.Fprint(seed, strikes, t.addr, e.history.Settings.ID)
	jitter := float64(seed.Sum32()%1000) / 1000
	if hint > 0 {
		return hint + time.Duration(jitter*float64(time.Second)/2)
	}
	seconds := min(2*math.Pow(3, float64(strikes-1)), 120)
	return time.Duration(seconds * (0.5 + jitter/2) * float64(time.Second))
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

func share(a, b []string) bool {
	return slices.ContainsFunc(a, func(family string) bool { return slices.Contains(b, family) })
}
