package humanize

import (
	"fmt"
	"strings"

	"dzplan/runtime/run"
)

// Cash writes what calls cost in cash, for a table. It is empty if there were none.
func Cash(s run.Spend) string {
	cash, complete := s.Cash()
	known := USD(cash)
	if s.Estimated > 0 {
		known = "about " + known
	}
	switch {
	case s == run.Spend{}:
		return ""
	case complete:
		return known
	case cash == 0:
		return "unknown"
	}
	return known + " + unknown"
}

// Subscription writes the list price of usage that cost no cash, if any is known.
func Subscription(s run.Spend) string {
	if s.Subscription == 0 {
		return ""
	}
	return USD(s.Subscription)
}

// USD writes an amount, with more digits if it is under a cent.
func USD(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Spend says what calls have consumed, and how well their cost is known.
func Spend(s run.Spend) string {
	parts := []string{Plural(s.Calls, "call")}
	if s.Tokens > 0 {
		parts = append(parts, Plural(int(s.Tokens), "token"))
	}
	if cash, _ := s.Cash(); s.Estimated > 0 {
		parts = append(parts, "about "+USD(cash))
	} else if cash > 0 {
		parts = append(parts, USD(cash))
	}
	switch cash, _ := s.Cash(); {
	case s.Unpriced == 0:
	case s.Unpriced >= s.Calls && cash == 0: // the requests of a call that waited out an outage each count
		parts = append(parts, "cost unknown")
	case s.Unpriced >= s.Calls:
		parts = append(parts, "part of the cost unknown")
	default:
		parts = append(parts, "the cost of "+Plural(s.Unpriced, "call")+" unknown")
	}
	if s.Subscription > 0 {
		parts = append(parts, USD(s.Subscription)+" of subscription usage")
	}
	return strings.Join(parts, ", ")
}

// Budget lists the caps, and is empty if there are none.
func Budget(b run.Budget) string {
	var parts []string
	if b.Calls != nil {
		parts = append(parts, Plural(*b.Calls, "call"))
	}
	if b.Tokens != nil {
		parts = append(parts, Plural(int(*b.Tokens), "token"))
	}
	if b.Time != nil {
		parts = append(parts, Duration(*b.Time))
	}
	if b.USD != nil {
		parts = append(parts, USD(*b.USD))
	}
	return strings.Join(parts, ", ")
}
