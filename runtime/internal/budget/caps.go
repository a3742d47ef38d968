// Package budget decides whether a run can afford another model call. It is
// pure: what has been spent comes from the history, so it holds across resumes.
package budget

import (
	"fmt"
	"math"
	"time"

	"dzplan/runtime/run"
)

// NoTimeLimit is the Time of caps that do not limit it.
const NoTimeLimit = time.Duration(math.MaxInt64)

// Caps are a budget's limits. What is not capped is infinite.
type Caps struct {
	Calls, USD, Tokens float64
	Time               time.Duration
}

// Uncapped limits nothing.
var Uncapped = Caps{Calls: math.Inf(1), USD: math.Inf(1), Tokens: math.Inf(1), Time: NoTimeLimit}

// Adjusted returns a plan's caps as a run's settings replace them and its resumes extend them.
func (c Caps) Adjusted(settings run.Settings, extra run.Extra) Caps {
	if settings.Calls != nil {
		c.Calls = float64(*settings.Calls)
	}
	if settings.USD != nil {
		c.USD = *settings.USD
	}
	if settings.Time != nil {
		c.Time = *settings.Time
	}
	c.Calls += float64(extra.Calls)
	c.USD += extra.USD
	c.Tokens += float64(extra.Tokens)
	c.Time += min(extra.Time, NoTimeLimit-c.Time)
	return c
}

// KeySuffix ends the key of a container that has these caps. Keys are stored,
// so a change here makes resumed runs repeat their stages.
func (c Caps) KeySuffix() string {
	return fmt.Sprintf("/%g/%g/%g/%d", c.Calls, c.USD, c.Tokens, int64(c.Time))
}

// Public returns the caps in the form that a view of the run has.
func (c Caps) Public() run.Budget {
	var b run.Budget
	if c.Calls < math.MaxInt32 {
		b.Calls = new(int(c.Calls))
	}
	if !math.IsInf(c.USD, 1) {
		b.USD = &c.USD
	}
	if c.Tokens < math.MaxInt64 {
		b.Tokens = new(int64(c.Tokens))
	}
	if c.Time != NoTimeLimit {
		b.Time = &c.Time
	}
	return b
}
