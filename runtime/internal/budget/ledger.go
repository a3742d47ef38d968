package budget

// A call's cost is not known until it ends, so it reserves an estimate: the
// cost of its backend's most expensive call so far. A second paid call starts
// beside it only if its own estimate fits under every cap too. A call alone is
// admitted while any money is left, or the last cents could never be spent.
//
// For example, with a cap of $1.00, $0.50 spent and an estimate of $0.30, one
// call starts and reserves $0.30. A second would need $0.30 of the $0.20 left,
// so it waits. If the first costs $0.40, the second starts alone, and is told
// that it may spend $0.10.

import (
	"fmt"
	"math"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// minEstimate is what a paid call reserves until its backend has shown a cost.
const minEstimate = 0.05

// An Account is a budget in force.
type Account struct {
	Caps
	Owner ir.Address // the container; "" for the run's own budget

	inFlight int
	unpriced int     // paid calls in flight whose cost will not be known
	reserved float64 // the sum of their estimates
}

// A Ledger keeps track of the calls that are in flight.
type Ledger struct {
	history  *history.History
	maxCost  map[string]float64 // by backend
	inFlight map[string]int     // by backend
}

// NewLedger returns the ledger of a run that has no open call.
func NewLedger(h *history.History) *Ledger {
	l := &Ledger{history: h, maxCost: map[string]float64{}, inFlight: map[string]int{}}
	for _, in := range h.Order {
		for _, call := range in.Calls {
			l.noteCost(call.Route.Backend, call.Called.Spend)
		}
	}
	return l
}

func (l *Ledger) noteCost(backend string, spent run.Spend) {
	usd, _ := spent.Cash()
	l.maxCost[backend] = max(l.maxCost[backend], usd)
}

// A Shortfall is a cap that leaves no room for another call.
type Shortfall struct {
	Owner  ir.Address // of the account
	Limit  run.Limit
	Detail string

	// Temporary means that a call in flight may yet be refused, and so not count.
	Temporary bool
}

// Shortfall returns the innermost cap that forbids another call, or nil. The
// accounts are given outermost first.
func (l *Ledger) Shortfall(accounts []*Account, metered bool) *Shortfall {
	for _, a := range slices.Backward(accounts) {
		spent := l.history.Spent[a.Owner]
		usd, _ := spent.Cash()
		s := &Shortfall{Owner: a.Owner}
		switch {
		case float64(spent.Calls)+1 > a.Calls:
			s.Limit = run.LimitCalls
			s.Detail = fmt.Sprintf("%d of %v calls are spent", spent.Calls, a.Calls)
			s.Temporary = a.inFlight > 0
		case float64(spent.Tokens) >= a.Tokens:
			s.Limit = run.LimitTokens
			s.Detail = fmt.Sprintf("%d of %.0f tokens are spent", spent.Tokens, a.Tokens)
		case metered && usd >= a.USD-1e-9: // sums of cents are not exact
			s.Limit = run.LimitUSD
			s.Detail = fmt.Sprintf("$%.2f of $%.2f is spent", usd, a.USD)
		default:
			continue
		}
		return s
	}
	return nil
}

// A Lease is one call's share of the budgets.
type Lease struct {
	history.Calling
	Headroom float64 // the most that the call may cost before it passes some cap

	accounts []*Account
	estimate float64
	unpriced int
}

// Quote returns the lease for a call that has no Shortfall, or nil if calls in
// flight must end first. The lease takes effect with Reserve.
func (l *Ledger) Quote(accounts []*Account, route ir.Route, b *ir.Backend, status backend.Status) *Lease {
	if b.MaxParallel > 0 && l.inFlight[b.Name] >= b.MaxParallel {
		return nil
	}
	lease := &Lease{
		Calling:  history.Calling{Route: route, Metered: status.Metered},
		Headroom: math.Inf(1),
		accounts: accounts,
	}
	if status.Metered {
		lease.estimate = max(minEstimate, l.maxCost[b.Name])
	}
	if status.Metered && !status.Priced {
		lease.unpriced = 1
	}
	for _, a := range accounts {
		if a.Owner != "" {
			lease.Budgets = append(lease.Budgets, a.Owner)
		}
		if !status.Metered || math.IsInf(a.USD, 1) {
			continue
		}
		usd, _ := l.history.Spent[a.Owner].Cash()
		left := a.USD - usd - a.reserved
		if a.inFlight > 0 && (lease.estimate > left || a.unpriced+lease.unpriced > 1) {
			return nil
		}
		lease.Headroom = min(lease.Headroom, left)
	}
	return lease
}

// Reserve counts a call as in flight.
func (l *Ledger) Reserve(lease *Lease) { l.add(lease, 1) }

// Release ends a reservation, given what the call really cost.
func (l *Ledger) Release(lease *Lease, spent run.Spend) {
	l.add(lease, -1)
	l.noteCost(lease.Route.Backend, spent)
}

func (l *Ledger) add(lease *Lease, sign int) {
	l.inFlight[lease.Route.Backend] += sign
	for _, a := range lease.accounts {
		a.inFlight += sign
		a.unpriced += sign * lease.unpriced
		a.reserved += float64(sign) * lease.estimate
		if a.inFlight == 0 {
			a.reserved = 0 // and not what rounding left
		}
	}
}
