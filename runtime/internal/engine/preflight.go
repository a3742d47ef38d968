package engine

// Before a stage's first call, the host checks for free the backends of every model
// stage that is still to come. A route that fails is tried after the others. If a
// stage is sure to run and has no route left, the run pauses and makes no more calls.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

// preflight is what an invocation has found out about its backends.
type preflight struct {
	enabled bool
	program *ir.Program
	pending bool
	results map[effect.Use]checkResult
	changes int             // counts the stages that have ended and may have fixed a fault
	cleared map[string]bool // the stages, by qualified name, that may make calls
	holds   []run.Hold
	sandbox *ir.Sandbox // in which the checks run, if a model stage is confined

	allClear bool // every route of every stage has passed, so no more forecasts are needed
}

type checkResult struct {
	fault   *backend.Fault
	changes int // as of the check
}

// awaitPreflight returns what the task must wait for before it makes a call, or nil.
func (t *task) awaitPreflight() *wait {
	e := t.engine
	p := &e.preflight
	if !p.enabled || p.allClear {
		return nil
	}
	if !p.pending && p.holds == nil && !p.cleared[t.name] {
		stages := e.forecast()
		if uses := p.unchecked(stages); len(uses) > 0 {
			for _, s := range stages.calls {
				p.sandbox = cmp.Or(p.sandbox, s.sandbox())
			}
			e.orderPreflight(uses)
		} else {
			e.holdBlockedStages(stages)
			p.cleared[t.name] = true
			p.allClear = !slices.ContainsFunc(stages.calls, modelStage.mayHaveFault)
		}
	}
	if i := slices.IndexFunc(p.holds, func(h run.Hold) bool { return h.Stage == t.addr }); i >= 0 {
		return &wait{hold: &p.holds[i]}
	}
	if p.holds != nil || !p.cleared[t.name] {
		return &wait{}
	}
	return nil
}

// mayHaveFault reports whether the stage's routes are not known yet, or one has a fault.
func (s modelStage) mayHaveFault() bool {
	hasFault := func(route ir.Route) bool { return s.routeFault(route, s.access) != nil }
	return len(s.routes) == 0 || slices.ContainsFunc(s.routes, hasFault)
}

// unchecked returns the uses that have not been checked, or whose fault may be fixed by now.
func (p *preflight) unchecked(f *forecast) []effect.Use {
	var uses []effect.Use
	for _, s := range f.calls {
		for _, route := range s.routes {
			use := p.useOf(route, s.access)
			result, checked := p.results[use]
			isStale := result.fault != nil && result.changes < p.changes
			if (!checked || isStale) && s.engine.backends[route.Backend].Installed && !slices.Contains(uses, use) {
				uses = append(uses, use)
			}
		}
	}
	return uses
}

func (e *Engine) orderPreflight(uses []effect.Use) {
	p := &e.preflight
	p.pending = true
	changes := p.changes
	order(e.runTask, &effect.Preflight{Uses: uses}, func(_ effect.Status, found effect.PreflightResult) {
		p.pending = false
		for name, limits := range found.Limits {
			if _, known := e.limits[name]; !known { // this run's own replies are more recent
				e.limits[name] = limits
			}
		}
		for i, use := range uses {
			result := checkResult{changes: changes}
			if i < len(found.Faults) { // a check that could not be made finds nothing
				result.fault = found.Faults[i]
			}
			p.results[use] = result
		}
	})
}

// customDriverFault needs no check, and no earlier stage can fix it.
var customDriverFault = &backend.Fault{
	Class: backend.Rejected, Detail: "the sandbox cannot confine a custom driver; give the stage another backend",
}

// routeFault returns what is known to be wrong with one of the task's routes, or nil.
func (t *task) routeFault(route ir.Route, access backend.Access) *backend.Fault {
	p := &t.engine.preflight
	if b := t.engine.program.Backend(route.Backend); p.enabled && b != nil && b.Protocol == vendors.CustomProtocol && t.sandbox() != nil {
		return customDriverFault
	}
	return p.results[p.useOf(route, access)].fault
}

func (p *preflight) useOf(route ir.Route, access backend.Access) effect.Use {
	use := effect.Use{Backend: route.Backend, Access: access}
	if b := p.program.Backend(route.Backend); b != nil && b.Family == vendors.ByModel {
		use.Model = route.Model
	}
	return use
}

// clear forgets the faults of a route that has answered.
func (p *preflight) clear(route ir.Route) {
	for _, use := range slices.Collect(maps.Keys(p.results)) {
		if use == p.useOf(route, use.Access) && p.results[use].fault != nil && p.results[use].fault.Class != backend.Rejected {
			p.results[use] = checkResult{}
		}
	}
}

// addHolds adds the holds of the stages that have not opened yet.
func (p *preflight) addHolds(holds []run.Hold) []run.Hold {
	for _, hold := range p.holds {
		if !slices.ContainsFunc(holds, func(other run.Hold) bool { return other.Stage == hold.Stage }) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// holdBlockedStages pauses the run for each stage that is sure to have no working
// route, and warns of each that may have none.
func (e *Engine) holdBlockedStages(f *forecast) {
	p := &e.preflight
	for _, s := range f.calls {
		failed := f.failedRoutes(s)
		if len(failed) == 0 {
			continue
		}
		var reasons []string
		chance := noFix
		for _, route := range failed {
			fault := s.routeFault(route, s.access)
			reason := fmt.Sprintf("%s: %s: %s", route.Backend, fault.Class, fault.Detail)
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
			chance = max(chance, f.chanceOfFix(s, route, fault))
		}
		detail := "no route is open (" + strings.Join(reasons, "; ") + ")"
		hold := s.hold(run.RouteUnavailable, detail)
		if chance == unlikelyFix {
			hold.Detail += "; if an earlier stage will log in, resume to go on"
		}
		switch {
		case !f.isSureToRun(s.task), chance == likelyFix, chance == unlikelyFix && e.hasPausedFor(*hold):
			s.notice(s.name + " may not be able to run: " + detail)
		case !slices.ContainsFunc(p.holds, func(h run.Hold) bool { return h.Name == s.name }):
			p.holds = append(p.holds, *hold)
		}
	}
}

// notice records a warning about the whole run, unless it has been given already.
func (s modelStage) notice(detail string) {
	e := s.engine
	if !slices.ContainsFunc(e.history.Warnings, func(old history.Warning) bool { return old.Detail == detail }) {
		e.record(history.Fact{Warned: &run.Warning{Kind: run.BackendNotice, Detail: detail}})
	}
}

// demoteRoutes marks the routes that failed the check or are near a usage limit.
func (c *caller) demoteRoutes() {
	e := c.task.engine
	if !e.preflight.enabled && e.limits == nil {
		return
	}
	access := c.task.expectedAccess()
	for _, candidate := range c.policy.Candidates {
		candidate.Demotion = e.limits[candidate.Backend].Demotion(candidate.Model, e.now)
		// A server that was down may be up by now, and it costs nothing to find out.
		if fault := c.task.routeFault(candidate.Route, access); fault != nil && fault.Class != backend.NotInstalled {
			candidate.Demotion = retry.Demotion{Level: retry.FailedCheck, Why: "failed its check: " + fault.Detail}
		}
	}
}

// explainChoice says why a call does not take the stage's first open route.
func (c *caller) explainChoice(chosen *retry.Candidate) {
	var reasons []string
	for _, passed := range c.policy.PassedOver(chosen, c.task.engine.availability()) {
		reasons = append(reasons, passed.String()+" "+passed.Demotion.Why)
	}
	if len(reasons) > 0 {
		notice := fmt.Sprintf("%s is tried first, because %s", chosen, strings.Join(reasons, ", and "))
		c.task.warnOfReply(&backend.Reply{Notices: []string{notice}})
	}
}

// noteReply takes in what a reply shows of its backend, for the stages to come.
func (e *Engine) noteReply(route ir.Route, reply backend.Reply) {
	if e.limits != nil {
		e.limits[route.Backend] = e.limits[route.Backend].After(route.Model, reply, e.now)
	}
	if reply.Fault == nil {
		e.preflight.clear(route)
	}
}
