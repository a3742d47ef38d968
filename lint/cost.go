package lint

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/limits"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

func callsOf(n *facts.Node) facts.Amount {
	if !n.Traits.CallsModel {
		return facts.Amount{}
	}
	if n.AwaitsPlan() {
		return facts.Amount{Max: n.BudgetOf(func(b *ir.Budget) *ir.Expr { return b.Calls })}
	}
	return facts.Amount{Min: 1, Max: n.Limit(kind.AttrAttempts).Max}
}

func usdOf(n *facts.Node) facts.Amount {
	if n.AwaitsPlan() && n.Traits.CallsModel {
		return facts.Amount{Max: n.BudgetOf(func(b *ir.Budget) *ir.Expr { return b.USD })}
	}
	if limit, known := facts.Number(n.Attr(kind.AttrMaxUSD)); known || !n.Traits.CallsModel {
		return facts.Amount{Max: limit}
	}
	return facts.Amount{Max: math.Inf(1)}
}

// cost leaves the plan's own budget out of the worst case, so that the two can
// be compared. A container's budget caps what is inside it.
func (p *pass) cost() Cost {
	usd := p.bound.Meter(usdOf, func(b *ir.Budget) *ir.Expr { return b.USD })
	clock := p.bound.Clock(cmp.Or(p.options.StageTimeout, limits.Timeout))
	cost := Cost{
		Spend: spend(p.calls.Block(p.Root), clock.Block(p.Root), usd.Block(p.Root).Max), Budget: p.budget(),
		Stages: []StageCost{},
	}

	type sums struct{ instances, calls, seconds, usd facts.Amount }
	var totals []sums
	rows := map[string]int{}
	for _, n := range p.Nodes {
		if !n.Traits.CallsModel {
			continue
		}
		name := n.QualifiedName()
		i, ok := rows[name]
		if !ok {
			i = len(totals)
			rows[name] = i
			totals = append(totals, sums{})
			cost.Stages = append(cost.Stages, StageCost{Name: name, Kind: n.Kind, Routes: []string{}})
		}
		count := p.calls.Instances(n, p.Root)
		sum := &totals[i]
		sum.instances = sum.instances.Plus(count)
		sum.calls = sum.calls.Plus(count.Times(callsOf(n)))
		sum.seconds = sum.seconds.Plus(count.Times(facts.Amount{Max: clock.Stage(n)}))
		sum.usd = sum.usd.Plus(count.Times(usdOf(n)))
		for _, route := range n.Routing().All {
			if row := &cost.Stages[i]; !slices.Contains(row.Routes, route.String()) {
				row.Routes = append(row.Routes, route.String())
			}
		}
	}
	for i, sum := range totals {
		cost.Stages[i].Instances = wholeBound(sum.instances.Max)
		cost.Stages[i].Spend = spend(sum.calls, sum.seconds.Max, sum.usd.Max)
	}
	return cost
}

func spend(calls facts.Amount, seconds, usd float64) Spend {
	var s Spend
	s.Calls.Min = int64(min(calls.Min, maxExact))
	s.Calls.Max = wholeBound(calls.Max)
	s.Seconds.Max = bound(seconds)
	s.USD.Max = bound(math.Round(usd*1e6) / 1e6)
	return s
}

// maxExact is the highest count that a float64, and so JSON, holds exactly.
const maxExact = 1 << 53

func wholeBound(f float64) *int64 {
	if f > maxExact {
		return nil
	}
	return new(int64(f))
}

func bound(f float64) *float64 {
	if math.IsInf(f, 1) {
		return nil
	}
	return &f
}

func known(f float64, ok bool) *float64 {
	if !ok {
		return nil
	}
	return &f
}

func (p *pass) budget() Budget {
	var caps Budget
	if b := p.Program.Plan.Budget; b != nil {
		number := func(e *ir.Expr) *float64 { return known(facts.Number(p.Root.Value(e))) }
		caps = Budget{number(b.Calls), number(b.USD), number(b.Tokens), known(p.Root.Seconds(b.Time))}
	}
	if p.options.Calls != nil {
		caps.Calls = new(float64(*p.options.Calls))
	}
	caps.USD = cmp.Or(p.options.USD, caps.USD)
	caps.Seconds = cmp.Or(known(p.options.Time.Seconds(), p.options.Time > 0), caps.Seconds)
	return caps
}

// A callBudget is a cap on calls, and the calls that are made under it.
type callBudget struct {
	of    string
	at    diag.Range
	limit float64
	calls facts.Amount
}

func (p *pass) callBudgets() iter.Seq[callBudget] {
	return func(yield func(callBudget) bool) {
		if plan, limit := p.Program.Plan, p.budget().Calls; limit != nil {
			at := plan.Range
			if p.options.Calls == nil {
				at = plan.Budget.Calls.Range
			}
			if !yield(callBudget{"the plan", at, *limit, p.calls.Block(p.Root)}) {
				return
			}
		}
		for _, n := range p.Nodes {
			for _, b := range n.Budgets() {
				limit, known := facts.Number(b.Scope.Value(b.Calls))
				if known && p.mayRun(n) && !yield(callBudget{n.String(), b.Calls.Range, limit, p.calls.Inside(n)}) {
					return
				}
			}
		}
	}
}

// enough names a budget that draws no further diagnostic.
func (b callBudget) enough() string {
	if math.IsInf(b.calls.Max, 1) {
		return fmt.Sprintf("%.0f or more", b.calls.Min)
	}
	return fmt.Sprintf("%.0f, which covers the worst case", b.calls.Max)
}

func calls(n float64) string {
	if n == 1 {
		return "1 call"
	}
	return fmt.Sprintf("%.0f calls", n)
}
