package retry

import (
	"slices"
	"time"

	"dzplan/runtime/backend"
)

// patience is how long a route may give nothing but transient errors before they cost attempts.
const patience = 5 * time.Minute

// An Outage is a call that ended in a fault.
type Outage struct {
	Fault   backend.Fault
	Worked  bool          // the model got somewhere first
	Timeout time.Duration // of an attempt, with all its waits

	// HasSession means that the route's backend holds the stage's session, which another would get only as text.
	HasSession bool
}

type outageState struct {
	since    time.Time // of the errors since the model last got anywhere
	waits    int       // likewise
	worked   bool      // so there is a conversation to lose
	waiting  bool
	deadline time.Time // of the attempt
}

// WaitOut reports whether the route is to be called again within the same attempt,
// and if so sets when. A stage that has done no work yet takes another open route instead,
// unless its session would have to move.
//
// For example, with one route that answers 529 for a minute, the calls come after
// about 0s, 2s, 8s, 26s and 80s, and all five are one attempt.
func (p *Policy) WaitOut(c *Candidate, o Outage, a Availability) bool {
	if o.Fault.Class != backend.Transient || !p.retries(backend.Transient) {
		return false
	}
	s := &p.outage
	if o.Worked || s.since.IsZero() {
		s.since = a.Now
		s.waits = 0
	}
	s.worked = s.worked || o.Worked
	isAlternative := func(other *Candidate) bool {
		losesSession := o.HasSession && other.Backend != c.Backend
		return other != c && !losesSession && !other.lastResort && other.penalty <= c.penalty && a.Refusal(other.Route) == nil
	}
	s.waits++
	s.deadline = p.AttemptBegan.Add(o.Timeout)
	next := a.Now.Add(p.backoff(s.waits, o.Fault.RetryAfter))
	hasAlternative := !s.worked && p.made < p.Attempts && slices.ContainsFunc(p.Candidates, isAlternative)
	if hasAlternative || a.Now.Sub(s.since) >= patience || !next.Before(s.deadline) {
		return false
	}
	c.NotBefore = next
	s.waiting = true
	return true
}
