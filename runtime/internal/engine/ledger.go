package engine

import (
	"fmt"
	"math"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// The ledger admits calls. What has been spent is in the history, by budget, so
// it holds across resumes; what is here is only the calls now in flight.
//
// A call is reserved in full before it is made. Its cost is not known until it
// ends, so it holds an estimate, and a second paid call starts beside it only
// if its own estimate fits under every cap too. A call alone is admitted while
// any money is left, since otherwise the last cents could never be spent.

// leastEstimate is what a paid call holds until its backend has shown a cost.
const leastEstimate = 0.05

type ledger struct {
	dearest  map[string]float64 // by backend, the costliest call so far
	inFlight map[string]int     // by backend
}

// An account is a budget in force.
type account struct {
	caps
	owner *task // nil for the run's own

	inFlight int
	unpriced int     // paid calls in flight whose cost will not be known
	held     float64 // estimates
}

func (a *account) addr() ir.Address {
	if a.owner == nil {
		return ""
	}
	return a.owner.addr
}

func (e *Engine) openLedger(c caps) {
	e.root.accounts = []*account{{caps: c}}
	e.ledger = ledger{dearest: map[string]float64{}, inFlight: map[string]int{}}
	for _, in := range e.history.Order {
		for _, call := range in.Calls {
			e.ledger.learn(call.Route.Backend, call.Called.Spend)
		}
	}
}

func (l *ledger) learn(backend string, spent run.Spend) {
	usd, _ := spent.Cash()
	l.dearest[backend] = max(l.dearest[backend], usd)
}

// exhausted says which limit of a leaves no room for a call, and how.
func (e *Engine) exhausted(a *account, metered bool) (run.Limit, string) {
	spent := e.history.Spent[a.addr()]
	usd, _ := spent.Cash()
	switch {
	case float64(spent.Calls)+1 > a.calls:
		return run.LimitCalls, fmt.Sprintf("%d of %v calls are spent", spent.Calls, a.calls)
	case float64(spent.Tokens) >= a.tokens:
		return run.LimitTokens, fmt.Sprintf("%d of %.0f tokens are spent", spent.Tokens, a.tokens)
	case metered && usd >= a.usd-1e-9: // sums of cents are not exact
		return run.LimitUSD, fmt.Sprintf("$%.2f of $%.2f is spent", usd, a.usd)
	}
	return "", ""
}

// afford returns what keeps t's budgets from paying for another call, if
// anything does. A container's budget halts the container; the run's pauses it.
func (e *Engine) afford(t *task, metered bool) *wait {
	for _, a := range slices.Backward(t.frame.accounts) {
		limit, detail := e.exhausted(a, metered)
		switch {
		case limit == "":
		case a.inFlight > 0 && limit == run.LimitCalls:
			return &wait{} // one that is refused gives its reservation back
		case a.owner != nil:
			e.haltContainer(a.owner, run.Failf(run.BudgetExhausted, "%s, and %s needs another call", detail, t.addr))
			return &wait{}
		default:
			return t.overBudget(limit, detail)
		}
	}
	return nil
}

func (t *task) overBudget(limit run.Limit, detail string) *wait {
	hold := t.hold(run.BudgetExhausted, detail)
	hold.Limit = limit
	return &wait{hold: hold}
}

// A lease is one call's share of the budgets, from reserving to settling.
type lease struct {
	history.Calling
	estimate float64
	unpriced int
	headroom float64 // the most it may cost before some cap is passed
}

// reserve takes a lease for a call that t can afford, or returns nil if calls
// in flight must end first.
func (e *Engine) reserve(t *task, route ir.Route) *lease {
	if most := e.program.Backend(route.Backend).MaxParallel; most > 0 && e.ledger.inFlight[route.Backend] >= most {
		return nil
	}
	status := e.backends[route.Backend]
	l := &lease{Calling: history.Calling{Route: route, Metered: status.Metered}, headroom: math.Inf(1)}
	if status.Metered {
		if l.estimate = max(leastEstimate, e.ledger.dearest[route.Backend]); !status.Priced {
			l.unpriced = 1
		}
	}
	for _, a := range t.frame.accounts {
		if a.owner != nil {
			l.Budgets = append(l.Budgets, a.addr())
		}
		if !status.Metered || math.IsInf(a.usd, 1) {
			continue
		}
		usd, _ := e.history.Spent[a.addr()].Cash()
		left := a.usd - usd - a.held
		if a.inFlight > 0 && (l.estimate > left || a.unpriced+l.unpriced > 1) {
			return nil
		}
		l.headroom = min(l.headroom, left)
	}
	e.book(t, l, 1)
	e.state(history.Fact{Stage: t.addr, Calling: &l.Calling})
	return l
}

// settleCall closes a lease with what the call really took.
func (e *Engine) settleCall(t *task, l *lease, called *history.Called) {
	e.book(t, l, -1)
	e.ledger.learn(l.Route.Backend, called.Spend)
	e.state(history.Fact{Stage: t.addr, Called: called})
}

func (e *Engine) book(t *task, l *lease, sign int) {
	e.ledger.inFlight[l.Route.Backend] += sign
	for _, a := range t.frame.accounts {
		a.inFlight += sign
		a.unpriced += sign * l.unpriced
		if a.held += float64(sign) * l.estimate; a.inFlight == 0 {
			a.held = 0 // and not what rounding left
		}
	}
}

// price says what one call's usage comes to.
func price(u backend.Usage, b *ir.Backend, metered bool) run.Spend {
	s := run.Spend{Calls: 1, Tokens: u.Input + u.Output}
	switch {
	case u.USD != nil:
		s.Reported = *u.USD
	case b.Price != nil && (s.Tokens > 0 || *b.Price == ir.Price{}):
		s.Estimated = (float64(u.Input)*b.Price.Input + float64(u.Output)*b.Price.Output) / 1e6
	default:
		s.Unpriced = 1
	}
	if !metered {
		return run.Spend{Calls: 1, Tokens: s.Tokens, Subscription: s.Reported + s.Estimated}
	}
	return s
}

// lostCall settles a call that nobody saw the end of.
func lostCall(c history.Calling) *history.Called {
	spend := price(backend.Usage{}, &ir.Backend{}, c.Metered)
	return &history.Called{Spend: spend, Families: c.Route.Families(), Interrupted: true, Lost: true}
}

func spentBy(calls []*history.Call) run.Spend {
	var total run.Spend
	for _, call := range calls {
		if call.Called != nil {
			total = total.Plus(call.Called.Spend)
		}
	}
	return total
}
