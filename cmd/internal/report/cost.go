package report

import (
	"cmp"
	"slices"
	"strings"

	"dzplan/runtime/run"
)

// A cost is the spend of one stage, over all its instances, or of one family.
type cost struct {
	Name string
	run.Spend
	Share float64 // the length of its bar, in per cent
}

func (p *page) addCosts() {
	byStage := map[string]run.Spend{}
	byFamily := map[string]run.Spend{}
	var counted run.Spend
	for s := range p.All() {
		for _, a := range s.Attempts {
			family := cmp.Or(strings.Join(a.Families, " or "), p.familyOf(a.Route), s.Family)
			byStage[s.Name] = byStage[s.Name].Plus(a.Spent)
			byFamily[family] = byFamily[family].Plus(a.Spent)
			counted = counted.Plus(a.Spent)
		}
	}
	// A new plan, or a stage that was done again, can leave calls with no stage.
	if all := p.Spent; all.Calls > counted.Calls {
		const name = "no longer in the plan"
		byStage[name] = run.Spend{
			Calls: all.Calls - counted.Calls, Tokens: all.Tokens - counted.Tokens,
			Unpriced: all.Unpriced - counted.Unpriced,
			Reported: remainder(all.Reported, counted.Reported), Estimated: remainder(all.Estimated, counted.Estimated),
			Subscription: remainder(all.Subscription, counted.Subscription),
		}
		byFamily[name] = byStage[name]
	}
	p.ByStage = rank(byStage)
	p.ByFamily = rank(byFamily)
}

// remainder subtracts, and treats a rounding error as zero.
func remainder(all, counted float64) float64 {
	if rest := all - counted; rest > 1e-9 {
		return rest
	}
	return 0
}

// familyOf returns the family of a route's backend, for a call that no model answered.
func (p *page) familyOf(route string) string {
	name, _, _ := strings.Cut(route, ":")
	if p.Program == nil || p.Program.Backend(name) == nil {
		return ""
	}
	return p.Program.Backend(name).Family
}

// rank sorts spends, the largest first: by list price if every one has a price, and
// otherwise by calls.
func rank(spends map[string]run.Spend) (costs []cost) {
	price := func(s run.Spend) float64 { return s.Reported + s.Estimated + s.Subscription }
	weight := price
	for name, s := range spends {
		costs = append(costs, cost{Name: name, Spend: s})
		if s.Unpriced > 0 || s.Calls > 0 && price(s) == 0 {
			weight = func(s run.Spend) float64 { return float64(s.Calls) }
		}
	}
	slices.SortFunc(costs, func(a, b cost) int {
		return cmp.Or(cmp.Compare(weight(b.Spend), weight(a.Spend)), cmp.Compare(a.Name, b.Name))
	})
	for i, c := range costs {
		if largest := weight(costs[0].Spend); largest > 0 {
			costs[i].Share = 100 * weight(c.Spend) / largest
		}
	}
	return costs
}
