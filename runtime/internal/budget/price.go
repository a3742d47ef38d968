package budget

import (
	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Price returns what one call's usage comes to. The backend's price may be nil.
func Price(u backend.Usage, price *ir.Price, metered bool) run.Spend {
	s := run.Spend{Calls: 1, Tokens: u.Input + u.Output}
	switch {
	case u.USD != nil:
		s.Reported = *u.USD
	case price != nil && (s.Tokens > 0 || *price == ir.Price{}):
		s.Estimated = (float64(u.Input)*price.Input + float64(u.Output)*price.Output) / 1e6
	default:
		s.Unpriced = 1
	}
	if !metered {
		return run.Spend{Calls: 1, Tokens: s.Tokens, Subscription: s.Reported + s.Estimated}
	}
	return s
}

// Total returns what the calls that have ended spent.
func Total(calls []*history.Call) run.Spend {
	var total run.Spend
	for _, call := range calls {
		if call.Called != nil {
			total = total.Plus(call.Called.Spend)
		}
	}
	return total
}
