// Package retry decides which route a stage calls next, and when, from how its
// calls have gone so far. It is pure, and its jitter is a hash.
//
// Each route has a penalty: one for a transient error, two for any other. The
// next call takes the first open route with the lowest penalty, halved and
// rounded down. With the routes [a, b] and five attempts, two transient errors
// on a give the calls a, a, b: a keeps its place after one, and loses it after two.
// The last attempt goes to the route that has failed least.
package retry

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// A Policy follows the calls that one stage makes in one invocation.
type Policy struct {
	Attempts int      // the most calls
	RetryOn  []string // classes of error; nil for the default
	Seed     string   // for jitter; it differs from stage to stage

	Candidates []*Candidate

	// Failure and Class say why the last call gave no result.
	Failure *run.Failure
	Class   backend.Class

	Correction  string // what was wrong with the last reply
	ContextFull bool   // a conversation has filled its context, so the next one continues its work

	// AttemptBegan is when the latest attempt's first call was made.
	AttemptBegan time.Time

	made   int
	outage outageState
}

// A Candidate is one route that a stage may take.
type Candidate struct {
	ir.Route
	NotBefore   time.Time // the end of its backoff
	Demotion    Demotion
	MayBeAuthor bool // for a review: its model may turn out to be of an author's family

	lastResort bool
	penalty    int
}

// Add appends routes, in order of preference.
func (p *Policy) Add(routes []ir.Route) {
	for _, route := range routes {
		p.Candidates = append(p.Candidates, &Candidate{Route: route})
	}
}

// AddLastResorts appends routes that are taken only if no other is open.
func (p *Policy) AddLastResorts(routes []ir.Route) {
	for _, route := range routes {
		p.Candidates = append(p.Candidates, &Candidate{Route: route, lastResort: true})
	}
}

// Count takes an attempt, or goes on with one whose last call was waited out.
func (p *Policy) Count(now time.Time) {
	p.made++
	if !p.outage.waiting || !now.Before(p.outage.deadline) {
		p.AttemptBegan = now
	}
	p.outage.waiting = false
}

// Refund returns the attempt of a call that was refused or interrupted.
func (p *Policy) Refund() { p.made-- }

// Exhausted reports whether no attempt is left.
func (p *Policy) Exhausted() bool { return p.made >= p.Attempts }

// Next returns the route for the next call, or nil if there is none.
func (p *Policy) Next(a Availability) *Candidate {
	if p.Exhausted() {
		return nil
	}
	var best *Candidate
	for _, c := range p.Candidates {
		if a.Refusal(c.Route) == nil && (best == nil || p.rank(c) < p.rank(best)) {
			best = c
		}
	}
	if best == nil {
		return nil
	}
	return p.leastDemoted(best, a)
}

func (p *Policy) rank(c *Candidate) int {
	switch {
	case p.made > 0 && p.made == p.Attempts-1:
		return c.penalty
	case c.lastResort:
		return math.MaxInt32 + c.penalty
	}
	return c.penalty / 2
}

// optional holds the classes of error that RetryOn chooses among.
var optional = []backend.Class{backend.Transient, backend.Failed, backend.BadOutput, backend.Timeout, backend.Rejected}

func (p *Policy) retries(class backend.Class) bool {
	if p.RetryOn != nil && slices.Contains(optional, class) {
		return slices.Contains(p.RetryOn, string(class))
	}
	return class != backend.Timeout && class != backend.Rejected
}

// Failed takes in the error of a call on a route.
func (p *Policy) Failed(c *Candidate, fault backend.Fault, now time.Time) {
	reason := run.CallFailed
	switch fault.Class {
	case backend.NotInstalled, backend.Login, backend.UsageLimit:
		// A cooldown closes the route, for all stages.
	case backend.Transient:
		c.penalty++
		c.NotBefore = now.Add(p.backoff(c.penalty, fault.RetryAfter))
	case backend.BadOutput:
		reason = run.InvalidOutput
		p.Correction = fault.Detail
	case backend.ContextFull:
		reason = run.ContextExhausted
		if p.ContextFull {
			p.drop(c)
		}
		p.ContextFull = true
	case backend.Timeout:
		reason = run.Timeout
		c.penalty += 2
	case backend.TurnLimit:
		p.Candidates = nil
	case backend.OverCap:
		reason = run.BudgetExhausted
	default:
		c.penalty += 2
	}
	if !p.retries(fault.Class) {
		p.drop(c)
	}
	p.Failure = run.Failf(reason, "%s: %s", c.Route, fault.Detail)
	p.Class = fault.Class
}

// Reject gives up on a route whose reply the stage cannot use.
func (p *Policy) Reject(c *Candidate, why *run.Failure) {
	p.Failure = why
	p.Class = backend.Rejected
	p.drop(c)
}

func (p *Policy) drop(c *Candidate) {
	p.Candidates = slices.DeleteFunc(p.Candidates, func(other *Candidate) bool { return other == c })
}

// Final reports whether a stage that has no Next route should fail with
// Failure. Otherwise a later invocation could do better, so the stage waits.
func (p *Policy) Final(a Availability) bool {
	if p.Failure == nil || ClosesRoute(p.Class) {
		return false
	}
	atLimit := func(c *Candidate) bool {
		fault := a.Refusal(c.Route)
		return fault != nil && fault.Class == backend.UsageLimit
	}
	return p.Exhausted() || !slices.ContainsFunc(p.Candidates, atLimit)
}

// backoff is the delay before a route's next call: 2s, 6s, 18s and so on up to
// two minutes, or the vendor's hint. Jitter spreads parallel stages out.
func (p *Policy) backoff(penalty int, hint time.Duration) time.Duration {
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, penalty, p.Seed)
	jitter := float64(hash.Sum32()%1000) / 1000
	if hint > 0 {
		return hint + time.Duration(jitter*float64(time.Second)/2)
	}
	seconds := min(2*math.Pow(3, float64(penalty-1)), 120)
	return time.Duration(seconds * (0.5 + jitter/2) * float64(time.Second))
}
