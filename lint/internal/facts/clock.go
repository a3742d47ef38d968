package facts

import (
	"math"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/lint/internal/logic"
)

// Seconds returns a duration that an expression is known to be.
func (s *Scope) Seconds(e *ir.Expr) (float64, bool) {
	v := s.Value(e)
	if !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
		return 0, false
	}
	d, err := time.ParseDuration(v.AsString())
	return d.Seconds(), err == nil
}

// A Clock bounds the time that stages spend in calls, commands and barriers.
type Clock struct {
	r        *Reasoner
	timeout  float64 // of a call or command that sets none
	services []*Node
	queued   bool // the run may hold back stages that could run together
}

// Clock returns a clock for a default timeout.
func (r *Reasoner) Clock(timeout time.Duration) Clock {
	c := Clock{r: r, timeout: timeout.Seconds()}
	for _, b := range r.graph.Program.Backends {
		c.queued = c.queued || b.MaxParallel > 0
	}
	for _, n := range r.graph.Nodes {
		c.queued = c.queued || n.paths(n.WritesAttr()).Unknown || n.paths(kind.AttrCovers).Unknown
		if n.Traits.Background {
			c.services = append(c.services, n)
		}
	}
	return c
}

// Block returns the longest that one run of a block can take.
func (c Clock) Block(s *Scope) float64 {
	var longest float64
	ends := make([]float64, len(s.Nodes))
	for i, n := range s.Nodes {
		if c.queued {
			ends[i] = longest
		}
		for _, need := range s.layout.earlier[i] {
			ends[i] = max(ends[i], ends[need])
		}
		ends[i] += c.Stage(n)
		longest = max(longest, ends[i])
	}
	return longest
}

// Stage returns the longest that one instance of a stage can take.
func (c Clock) Stage(n *Node) float64 {
	if c.r.Reach(n) == logic.False {
		return 0
	}
	seconds := c.ownTime(n)
	if n.Bodies != nil || n.Traits.Asserts && len(n.Stage.Uses) == 0 {
		return seconds
	}
	for _, service := range c.services {
		if service.MayRunDuring(n) { // it may have to start again
			seconds += c.ownTime(service)
		}
	}
	return seconds
}

// cleanupTime returns how long the `finally` stages in a container can take after its time is up.
func (c Clock) cleanupTime(n *Node) float64 {
	var seconds float64
	for _, body := range n.Bodies {
		for _, inner := range body.Nodes {
			if inner.Traits.CleansUp {
				seconds += c.ownTime(inner)
			}
			seconds += c.cleanupTime(inner)
		}
	}
	return seconds
}

func (c Clock) ownTime(n *Node) float64 {
	timeout, known := n.Scope.Seconds(n.Attrs[kind.AttrTimeout])
	if !known {
		timeout = math.Inf(1)
	}
	switch n.Traits.Time {
	case kind.NoTime:
		return 0
	case kind.OfBody:
		for _, b := range n.Budgets() {
			if limit, known := b.Scope.Seconds(b.Time); known {
				timeout = min(timeout, limit)
			}
		}
		if n.AwaitsPlan() {
			return timeout
		}
		return min(timeout+c.cleanupTime(n), c.inside(n))
	case kind.UpToTimeout:
		if n.Attr(kind.AttrTimeout).IsNull() {
			timeout = c.timeout
			if n.Traits.Background {
				timeout = min(timeout, limits.ReadyTimeout.Seconds())
			}
		}
		if n.Traits.CallsModel || !n.Attr(kind.AttrAttempts).IsNull() {
			return timeout * n.Limit(kind.AttrAttempts).Max
		}
		return timeout
	}
	return math.Inf(1) // nothing bounds a kind whose Time is not handled above
}

func (c Clock) inside(n *Node) float64 {
	var sum, longest float64
	for _, body := range n.Bodies {
		seconds := c.Block(body)
		sum = sum + seconds
		longest = max(longest, seconds)
	}
	runs := n.Runs().Max
	if !n.IsFanout() || c.queued || n.Attrs[kind.AttrNeeds] != nil {
		return times(sum, runs)
	}
	waves := math.Ceil(runs * float64(len(n.Bodies)) / n.Limit(kind.AttrParallel).Min)
	return min(times(sum, runs), times(longest, waves))
}
