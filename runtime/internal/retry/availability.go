package retry

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
)

// Availability says which routes take calls at one moment.
type Availability struct {
	Backends  map[string]backend.Status // by name; an absent one is not installed
	Cooldowns map[history.Quota]backend.Fault
	Now       time.Time
}

// Refusal says why a route takes no call, or returns nil.
func (a Availability) Refusal(route ir.Route) *backend.Fault {
	if status := a.Backends[route.Backend]; !status.Installed {
		return &backend.Fault{Class: backend.NotInstalled, Detail: status.Remedy}
	}
	wholeBackend := history.Quota{Backend: route.Backend}
	oneModel := history.Quota{Backend: route.Backend, Model: route.Model, OneModel: true}
	for _, quota := range []history.Quota{wholeBackend, oneModel} {
		fault, ok := a.Cooldowns[quota]
		if ok && (fault.ResetsAt.IsZero() || a.Now.Before(fault.ResetsAt)) {
			return &fault
		}
	}
	return nil
}

// Explain says why each closed candidate is closed, and when the first opens
// again, if that is known.
func (a Availability) Explain(candidates []*Candidate) (reasons []string, opensAt time.Time) {
	for _, c := range candidates {
		fault := a.Refusal(c.Route)
		if fault == nil {
			continue
		}
		reason := strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", c.Backend, fault.Class, fault.Detail), ": ")
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		if !fault.ResetsAt.IsZero() && (opensAt.IsZero() || fault.ResetsAt.Before(opensAt)) {
			opensAt = fault.ResetsAt
		}
	}
	return reasons, opensAt
}

// ClosesRoute reports whether an error of this class closes its route to the whole run.
func ClosesRoute(class backend.Class) bool {
	return class == backend.NotInstalled || class == backend.Login || class == backend.UsageLimit
}

// Cooldown returns the fact that closes a backend, or one of its models, after it has refused a call.
func Cooldown(route ir.Route, fault backend.Fault, now time.Time) *history.Cooling {
	if fault.ResetsAt.IsZero() && fault.RetryAfter > 0 {
		fault.ResetsAt = now.Add(fault.RetryAfter)
	}
	// A reset time in the past was rounded, or is by another clock.
	if !fault.ResetsAt.IsZero() && !fault.ResetsAt.After(now) {
		fault.ResetsAt = now.Add(time.Minute)
	}
	cooling := &history.Cooling{Backend: route.Backend, Fault: fault}
	if fault.OneModel {
		cooling.Model = route.Model
	}
	return cooling
}
