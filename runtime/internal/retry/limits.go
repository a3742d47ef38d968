package retry

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
)

const (
	nearlyUsed = 0.9

	// defaultReset is how long a limit is remembered if the vendor gives no reset time.
	defaultReset = time.Hour
)

// A Limit is one of an account's usage limits.
type Limit = effect.Limit

// Limits are those of one account.
type Limits []Limit

// Current returns the limits that have not been reset.
func (ls Limits) Current(now time.Time) Limits {
	return slices.DeleteFunc(slices.Clone(ls), func(l Limit) bool { return !l.Until.After(now) })
}

// After returns the limits as a reply from one of the account's models leaves them.
func (ls Limits) After(model string, reply backend.Reply, now time.Time) Limits {
	refused := reply.Fault != nil && reply.Fault.Class == backend.UsageLimit
	ls = slices.DeleteFunc(slices.Clone(ls), func(l Limit) bool {
		if l.Quota == "" {
			return appliesTo(l, model) && (refused || reply.Fault == nil)
		}
		return slices.ContainsFunc(reply.Quotas, func(q backend.Quota) bool { return q.Name == l.Quota })
	})
	until := func(resetsAt time.Time) time.Time {
		if resetsAt.IsZero() {
			return now.Add(defaultReset)
		}
		return resetsAt.UTC()
	}
	for _, q := range reply.Quotas {
		if q.Used > nearlyUsed && q.Name != "" {
			ls = append(ls, Limit{Quota: q.Name, Used: min(q.Used, 1), Until: until(q.ResetsAt)})
		}
	}
	if refused {
		cooling := Cooldown(ir.Route{Model: model}, *reply.Fault, now)
		ls = append(ls, Limit{
			Used: 1, OneModel: cooling.Fault.OneModel, Model: cooling.Model, Until: until(cooling.Fault.ResetsAt),
		})
	}
	return ls.Current(now)
}

func appliesTo(l Limit, model string) bool {
	if l.OneModel {
		return l.Model == model
	}
	// A quota such as "seven_day_opus" is one model's.
	for _, b := range vendors.Backends() {
		for _, alias := range b.ModelAliases {
			if strings.HasSuffix(l.Quota, "_"+alias) {
				return strings.Contains(model, alias)
			}
		}
	}
	return true
}

// Demotion returns the strongest reason that the limits give to try a model later.
func (ls Limits) Demotion(model string, now time.Time) Demotion {
	var worst Demotion
	for _, l := range ls.Current(now) {
		d := Demotion{Level: NearLimit, Why: fmt.Sprintf("has used %.0f%% of its %s quota", l.Used*100, l.Quota)}
		if l.Used >= 1 {
			d = Demotion{Level: AtLimit, Why: "reached its usage limit"}
		}
		d.Why += " (remembered until " + l.Until.UTC().Format("2 Jan 15:04 MST") + ")"
		if appliesTo(l, model) && d.Level > worst.Level {
			worst = d
		}
	}
	return worst
}
