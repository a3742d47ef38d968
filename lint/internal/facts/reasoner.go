package facts

// This file defines the formulas for when a stage starts and how it ends. Their variables are
// what only the run can tell: which verdicts said yes, which allowed failures happened, and
// what values were produced. "X holds where C" means that X returns a formula that is true in
// the runs where C is.
//
// Only a later stage asks about a stage. A failure that is not allowed stops all later stages,
// so the formulas leave such failures out, and for a plain chain of stages they are just True.
// For the same reason, the condition of a gate or `until` is known only to the stages that
// wait for it: it is part of their Reach.
//
// A variable inside a loop describes the current round or, seen from outside the loop, the
// last round. A variable inside a folded fanout describes one arbitrary item. A variable's
// depth is the number of such scopes around it. Quantifying the deeper variables away (Forget)
// turns "in this round" into "in some round".

import (
	"dzplan/internal/kind"
	"dzplan/lang/types"
	"dzplan/lint/internal/logic"
)

// A Reasoner answers the questions that depend on conditions.
type Reasoner struct {
	*logic.Store
	graph     *Graph
	knowledge Knowledge

	stages map[stageFact]logic.Formula
	scopes map[scopeFact]logic.Formula
	symbols
	trees
}

type stageFact struct {
	node *Node
	fact fact
}

type scopeFact struct {
	scope *Scope
	fact  fact
}

type fact int

const (
	factStarts fact = iota
	factSurvives
	factYes
	factRanOut
	factTimedOut
	factSkipped
	factOK
	factDepsDone
	factDone
	factReach
	factSucceeds
)

// Reasoner returns the graph's reasoner for a degree of knowledge.
func (g *Graph) Reasoner(k Knowledge) *Reasoner {
	if g.reasoners[k] == nil {
		g.reasoners[k] = &Reasoner{
			Store: logic.NewStore(), graph: g, knowledge: k,
			stages: map[stageFact]logic.Formula{}, scopes: map[scopeFact]logic.Formula{},
			symbols: newSymbols(), trees: newTrees(),
		}
		g.reasoners[k].Budget = g.budget
		for _, condition := range g.wideConditions() {
			g.reasoners[k].Truth(condition)
		}
	}
	return g.reasoners[k]
}

// memo returns a table's entry, computing it the first time. Until then the entry
// is the placeholder, which ends a cycle in a Partial program.
func memo[K comparable, V any](table map[K]V, key K, placeholder V, compute func() V) V {
	value, ok := table[key]
	if !ok {
		table[key] = placeholder
		value = compute()
		table[key] = value
	}
	return value
}

func (r *Reasoner) about(n *Node, f fact, compute func() logic.Formula) logic.Formula {
	return memo(r.stages, stageFact{n, f}, logic.True, compute)
}

// freeVar returns the variable for something that may or may not happen to n.
func (r *Reasoner) freeVar(n *Node, f fact) logic.Formula {
	return r.about(n, f, func() logic.Formula { return r.Variable(n.Scope.repeats) })
}

// AfterOK holds where every stage in n's `after` is ok.
func (r *Reasoner) AfterOK(n *Node) logic.Formula {
	var all []logic.Formula
	for _, ref := range n.Stage.After {
		if other := n.Scope.Stage(ref.Name); other != nil {
			all = append(all, r.OK(other))
		}
	}
	return r.And(all...)
}

// Starts holds where n is not skipped, given that all it waits for has ended.
func (r *Reasoner) Starts(n *Node) logic.Formula {
	if len(n.Stage.After) == 0 && n.Attrs[kind.AttrWhen] == nil {
		return logic.True
	}
	return r.about(n, factStarts, func() logic.Formula {
		return r.And(r.AfterOK(n), r.Truth(Source{n.Attrs[kind.AttrWhen], n.Scope}))
	})
}

// MaySkip reports whether n may be skipped once all it waits for has ended.
func (r *Reasoner) MaySkip(n *Node) bool {
	return r.Starts(n) != logic.True && !r.Proves(r.And(r.Entered(n.Scope), r.DepsDone(n)), r.Starts(n))
}

// answered holds where n was neither skipped nor failed.
func (r *Reasoner) answered(n *Node) logic.Formula {
	if !n.Flag(kind.AttrAllowFailure) {
		return r.Starts(n)
	}
	return r.And(r.Starts(n), r.freeVar(n, factSurvives))
}

// MaySayNo reports whether the stage may finish without failing and still not be ok.
func (n *Node) MaySayNo() bool {
	return n.Traits.Judges || n.Traits.AsksPerson && (n.Type == nil || n.Type.Kind == types.KindBool)
}

// OK holds where the stage's `ok` is true.
func (r *Reasoner) OK(n *Node) logic.Formula {
	if !n.MaySayNo() {
		return r.answered(n)
	}
	return r.about(n, factOK, func() logic.Formula { return r.And(r.answered(n), r.freeVar(n, factYes)) })
}

// HasValue holds where a field of n has a value.
func (r *Reasoner) HasValue(n *Node, name string) logic.Formula {
	field := n.Definition().Field(name)
	if field == nil {
		return logic.True
	}
	switch field.Given {
	case kind.Always:
		return logic.True
	case kind.IfRan:
		return r.Starts(n)
	case kind.IfOK:
		return r.OK(n)
	case kind.IfAnswered:
		return r.finished(n)
	}
	return logic.False
}

// finished holds where n answered, or is a loop that ran out of rounds and kept its last
// result.
func (r *Reasoner) finished(n *Node) logic.Formula {
	if !n.IsLoop() || !n.Flag(kind.AttrAllowFailure) {
		return r.answered(n)
	}
	return r.Or(r.answered(n), r.And(r.Starts(n), r.freeVar(n, factRanOut)))
}

// succeeds holds where a body completed, given that its container finished.
func (r *Reasoner) succeeds(body *Scope) logic.Formula {
	n := body.Owner
	if !n.IsFanout() {
		return logic.True
	}
	return memo(r.scopes, scopeFact{body, factSucceeds}, logic.True, func() logic.Formula {
		need, all := n.Quorum()
		switch {
		case all && n.Items > 0, need > 0 && (body.Folded || need >= n.Items):
			return logic.True
		case r.empty(n):
			return logic.False
		case all:
			return r.atLeast(r.itemsOf(n), 1)
		}
		return r.Variable(n.Scope.repeats)
	})
}

func (r *Reasoner) itemsOf(fanout *Node) *symbol {
	return r.symbolOf(Source{fanout.Attrs[kind.AttrOver], fanout.Scope})
}

// empty reports whether n is a fanout that surely has no items.
func (r *Reasoner) empty(n *Node) bool {
	return r.knowledge == Defaults && n.IsFanout() && n.Items == 0
}

// done is what is known once n has ended and its block goes on.
func (r *Reasoner) done(n *Node) logic.Formula {
	return r.about(n, factDone, func() logic.Formula {
		known := []logic.Formula{r.DepsDone(n)}
		var successes []logic.Formula
		for _, body := range n.Bodies {
			known = append(known, r.If(r.completed(body), r.AllDone(body)))
			successes = append(successes, r.succeeds(body))
		}
		switch {
		case n.Traits.Asserts:
			known = append(known, r.If(r.answered(n), r.Truth(Source{n.Attrs[kind.AttrRequire], n.Scope})))
			if !n.Flag(kind.AttrAllowFailure) {
				known = append(known, logic.Not(r.FailsOnRefusal(n)))
			}
		case n.IsLoop():
			for _, body := range n.Bodies {
				known = append(known, r.If(r.answered(n), r.Truth(Source{n.Attrs[kind.AttrUntil], body})))
			}
		case n.IsFanout():
			if need, _ := n.Quorum(); need > 0 {
				known = append(known, r.If(r.answered(n), r.Or(successes...)))
			}
		}
		return r.And(known...)
	})
}

// completed holds where a body ran to its end, as seen from its container's block.
func (r *Reasoner) completed(body *Scope) logic.Formula {
	return r.And(r.finished(body.Owner), r.succeeds(body))
}

// AllDone is what is known once all of a block has ended, beyond what was known
// when it began.
func (r *Reasoner) AllDone(s *Scope) logic.Formula {
	return memo(r.scopes, scopeFact{s, factDone}, logic.True, func() logic.Formula {
		var known []logic.Formula
		for _, n := range s.Nodes {
			if done := r.done(n); len(s.layout.dependents[n.index]) == 0 {
				known = append(known, done)
			}
		}
		return r.And(known...)
	})
}

// DepsDone is what is known once all that n waits for has ended, beyond what was known when its
// block began.
func (r *Reasoner) DepsDone(n *Node) logic.Formula {
	needs := n.Scope.layout.needs[n.index]
	if len(needs) == 0 {
		return logic.True
	}
	return r.about(n, factDepsDone, func() logic.Formula {
		known := make([]logic.Formula, len(needs))
		for i, need := range needs {
			known[i] = r.done(n.Scope.Nodes[need])
		}
		return r.And(known...)
	})
}

// Entered holds where the block has begun.
func (r *Reasoner) Entered(s *Scope) logic.Formula {
	switch {
	case s.Owner == nil:
		return logic.True
	case r.empty(s.Owner):
		return logic.False
	}
	return r.Reach(s.Owner)
}

// Ended holds where the block has completed, as its `until`, `result` or outputs see it.
func (r *Reasoner) Ended(s *Scope) logic.Formula { return r.And(r.Entered(s), r.AllDone(s)) }

// WhenEvaluated holds where n's `when` is evaluated.
func (r *Reasoner) WhenEvaluated(n *Node) logic.Formula {
	return r.And(r.Entered(n.Scope), r.DepsDone(n), r.AfterOK(n))
}

// Reach holds where n starts.
func (r *Reasoner) Reach(n *Node) logic.Formula {
	return r.about(n, factReach, func() logic.Formula { return r.And(r.Entered(n.Scope), r.DepsDone(n), r.Starts(n)) })
}

// ReachInAnyRound holds where n starts in any round or item within one run of a scope.
func (r *Reasoner) ReachInAnyRound(n *Node, within *Scope) logic.Formula {
	return r.InAnyRound(r.Reach(n), n, within)
}

// InAnyRound holds where a formula about n does in any round or item within one run of a scope.
func (r *Reasoner) InAnyRound(f logic.Formula, n *Node, within *Scope) logic.Formula {
	if n.Scope.repeats <= within.repeats {
		return f
	}
	return r.Forget(f, within.repeats)
}

// Passed holds where n was ok, as seen from a later point in scope s.
func (r *Reasoner) Passed(n *Node, s *Scope) logic.Formula {
	if n.containsScope(s) {
		return logic.False
	}
	passed := r.OK(n)
	for body := n.Scope; !body.Encloses(s); body = body.Parent() {
		if body.Owner.containsScope(s) {
			return logic.False // an earlier item, which may have failed
		}
		passed = r.And(passed, r.completed(body))
	}
	return passed
}

// MayBothRun reports whether two stages may both start within one run of a scope.
func (r *Reasoner) MayBothRun(a, b *Node, within *Scope) bool {
	return r.Compatible(r.Reach(a), r.ReachInAnyRound(b, within))
}
