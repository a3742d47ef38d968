package facts

import (
	"math"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// An Amount is a best and a worst case. The best is a run that completes with
// each stage succeeding at once. A worst case without a bound is +Inf.
type Amount struct{ Min, Max float64 }

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Min + b.Min, a.Max + b.Max} }

// Times multiplies two amounts. Zero times infinity is zero.
func (a Amount) Times(b Amount) Amount { return Amount{times(a.Min, b.Min), times(a.Max, b.Max)} }

func times(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

// Limit returns a count attribute as an amount: from 1 to infinity, if it is not known.
func (n *Node) Limit(attr string) Amount {
	if count, known := n.Count(attr); known {
		return Amount{count, count}
	}
	return Amount{1, math.Inf(1)}
}

// Runs returns how often each body of a container runs, each time the container does.
func (n *Node) Runs() Amount {
	switch {
	case n.IsLoop() && n.Attrs[kind.AttrUntil] != nil:
		return Amount{1, n.Limit(kind.AttrMax).Max}
	case n.IsLoop():
		return n.Limit(kind.AttrMax)
	case !n.IsFanout() || !n.Bodies[0].Folded:
		return Amount{1, 1}
	case n.Items >= 0:
		return Amount{float64(n.Items), float64(n.Items)}
	}
	need, _ := n.Quorum()
	return Amount{float64(need), min(n.Limit(kind.AttrMaxItems).Max, n.ItemsByType())}
}

// A Budget is an [ir.Budget] and the scope in which it is evaluated.
type Budget struct {
	*ir.Budget
	Scope *Scope
}

// Budgets returns the budgets that hold for all of a container: its own, and its callee's.
func (n *Node) Budgets() []Budget {
	var budgets []Budget
	if n.Budget != nil {
		budgets = append(budgets, Budget{n.Budget, n.Scope})
	}
	if n.Callee != nil && n.Callee.Budget != nil && len(n.Bodies) > 0 {
		budgets = append(budgets, Budget{n.Callee.Budget, n.Bodies[0]})
	}
	return budgets
}

// A Meter adds up something that stages spend, such as calls.
type Meter struct {
	r      *Reasoner
	own    func(*Node) Amount
	cap    func(*ir.Budget) *ir.Expr
	blocks map[assumedBlock]Amount
	stops  Set // the gates that may end the run early
	sure   Set // the stages that come before all of those

	assumedStages int // how many have been added up under an assumption
}

// An assumedBlock is a block in the runs where a formula holds.
type assumedBlock struct {
	scope   *Scope
	assumed logic.Formula
}

// maxAssumedStages limits the work on nested loops, whose cases multiply. Past it, a meter
// ignores assumptions, which only raises the worst case.
const maxAssumedStages = 1 << 18

// Meter returns a meter. `own` says what one instance of a stage spends, without the stages
// inside it. If budgets cap that quantity, `limit` picks the cap from a budget.
func (r *Reasoner) Meter(own func(*Node) Amount, limit func(*ir.Budget) *ir.Expr) *Meter {
	m := &Meter{r: r, own: own, cap: limit, blocks: map[assumedBlock]Amount{}, sure: Span(0, len(r.graph.Nodes))}
	m.stops = r.graph.Root.Select(func(n *Node) bool { return n.Traits.Asserts && n.Stage.Text(kind.AttrStop) != "" })
	for gate := range r.graph.InOrder(m.stops) {
		m.sure = m.sure.Intersect(gate.Before())
	}
	return m
}

// Inside returns what a container's bodies spend, before its budgets cap that.
func (m *Meter) Inside(n *Node) Amount { return m.inside(n, logic.True) }

func (m *Meter) inside(n *Node, assumed logic.Formula) Amount {
	var sum Amount
	for _, body := range n.Bodies {
		plain := m.Block(body)
		if plain.Max == 0 {
			continue
		}
		// What is assumed about one round or item says nothing about the others.
		outer := assumed
		if body.repeats > n.Scope.repeats {
			outer = m.r.Forget(assumed, n.Scope.repeats)
		}
		spend := func(f logic.Formula) float64 { return m.block(body, m.r.And(outer, f)).Max }
		amount := Amount{plain.Min, spend(logic.True)}.Times(m.runs(n))
		if n.IsLoop() {
			amount.Max = m.r.mostOverRounds(n, spend)
			amount.Min = min(amount.Min, amount.Max)
		}
		sum = sum.Plus(amount)
	}
	return sum
}

func (m *Meter) runs(n *Node) Amount {
	runs := n.Runs()
	if runs.Min > 1 && len(m.stops.Intersect(n.Whole())) > 0 {
		runs.Min = 1
	}
	return runs
}

func (m *Meter) stage(n *Node, assumed logic.Formula) Amount {
	inside := m.inside(n, assumed)
	for _, b := range n.Budgets() {
		if m.cap == nil {
			break
		}
		if limit, known := Number(b.Scope.Value(m.cap(b.Budget))); known {
			inside = Amount{min(inside.Min, limit), min(inside.Max, limit)}
		}
	}
	amount := inside.Plus(m.own(n))
	if !m.sure.Has(n) {
		amount.Min = 0
	}
	return amount
}

// A conditionalCost is what the stages that start under one condition spend.
type conditionalCost struct {
	starts logic.Formula
	Amount
}

// Block returns what one run of a block spends.
func (m *Meter) Block(s *Scope) Amount { return m.block(s, logic.True) }

// block is Block, but its worst case is that of the runs in which a formula holds.
func (m *Meter) block(s *Scope, assumed logic.Formula) Amount {
	if m.assumedStages > maxAssumedStages {
		assumed = logic.True
	}
	return memo(m.blocks, assumedBlock{s, assumed}, Amount{}, func() Amount {
		if assumed != logic.True {
			m.assumedStages += len(s.Nodes)
		}
		costs := []conditionalCost{{starts: logic.True}}
		index := map[logic.Formula]int{logic.True: 0}
		for _, n := range s.Nodes {
			if amount := m.stage(n, assumed); amount.Max > 0 && m.r.Compatible(m.r.Reach(n), assumed) {
				i := memo(index, m.r.Starts(n), 0, func() int {
					costs = append(costs, conditionalCost{starts: m.r.Starts(n)})
					return len(costs) - 1
				})
				costs[i].Amount = costs[i].Plus(amount)
			}
		}
		if len(costs) == 1 {
			return costs[0].Amount
		}
		entered := m.r.And(m.r.Entered(s), assumed)
		return Amount{m.extremeSum(costs, m.completes(s), false), m.extremeSum(costs, entered, true)}
	})
}

// completes is what holds in the best case of a block.
func (m *Meter) completes(s *Scope) logic.Formula {
	r := m.r
	if len(m.stops) > 0 {
		return r.Entered(s)
	}
	ended := r.Ended(s)
	if s.Owner != nil && !s.Owner.Flag(kind.AttrAllowFailure) {
		ended = r.And(ended, r.Truth(Source{s.Owner.Attrs[kind.AttrUntil], s}))
	}
	if ended == logic.False {
		return r.Entered(s)
	}
	return ended
}

// maxCases limits the combinations of conditions that are tried for one block.
const maxCases = 1 << 10

// extremeSum returns the largest or smallest sum of the costs, by trying each combination of
// their conditions. So `when = x` and `when = !x` are never both counted. Past maxCases, each
// remaining cost counts in the worst case and not in the best.
func (m *Meter) extremeSum(costs []conditionalCost, context logic.Formula, most bool) float64 {
	r, cases := m.r, 1
	var from func(costs []conditionalCost, context logic.Formula) float64
	from = func(costs []conditionalCost, context logic.Formula) (sum float64) {
		for i, s := range costs {
			amount := s.Min
			if most {
				amount = s.Max
			}
			switch {
			case amount == 0 || !r.Compatible(context, s.starts):
			case r.Proves(context, s.starts):
				sum += amount
			case cases < maxCases && len(costs) < maxCases/16:
				cases++
				with := amount + from(costs[i+1:], r.And(context, s.starts))
				without := from(costs[i+1:], r.And(context, logic.Not(s.starts)))
				if most {
					return sum + max(with, without)
				}
				return sum + min(with, without)
			case most:
				sum += amount
			}
		}
		return sum
	}
	return from(costs, context)
}

// Instances returns how often a stage runs in one run of a scope around it.
func (m *Meter) Instances(n *Node, within *Scope) Amount {
	reach := m.r.Reach(n)
	if reach == logic.False {
		return Amount{}
	}
	count := Amount{1, 1}
	for ; n != within.Owner; n = n.Scope.Owner {
		starts := m.r.Starts(n)
		if !m.sure.Has(n) || starts != logic.True && !m.r.Proves(m.completes(n.Scope), starts) {
			count.Min = 0
		}
		if owner := n.Scope.Owner; owner != within.Owner {
			runs := m.runs(owner)
			if owner.IsLoop() {
				runs.Max = m.roundsWhere(owner, reach)
				runs.Min = min(runs.Min, runs.Max)
			}
			count = count.Times(runs)
		}
	}
	return count
}

// roundsWhere returns in how many of a loop's rounds a formula can hold.
func (m *Meter) roundsWhere(loop *Node, f logic.Formula) float64 {
	f = m.r.Forget(f, loop.Bodies[0].repeats)
	return m.r.mostOverRounds(loop, func(assumed logic.Formula) float64 {
		if m.r.Compatible(f, assumed) {
			return 1
		}
		return 0
	})
}
