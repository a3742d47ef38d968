package facts

// This file bounds what a loop spends more closely than "each round spends the most".
//
// Every round but the last ends with `until` false, and the conditions on `round` split the
// rounds into ranges. In
//
//	loop "l" {
//	  max   = 5
//	  until = check.tests.ok
//	  exec "setup" { when = round == 1 }
//	  exec "ship"  { when = check.tests.ok }
//	}
//
// the ranges are round 1 and rounds 2 to 5. If the loop goes on, round 1 runs one exec and a later
// round none. The last round may also run ship. So at most two run, and not ten.

import (
	"math"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/lint/internal/logic"
)

// A roundRange is consecutive rounds that no condition on `round` and a constant tells apart.
type roundRange struct {
	count  float64
	within logic.Formula
}

func (r *Reasoner) roundOf(loop *Node) *symbol {
	return r.symbolOf(Source{&ir.Expr{Op: ir.OpRound, Scope: loop.Name}, loop.Bodies[0]})
}

// roundRanges splits the rounds from 1 to most at each number that `round` has been compared with.
func (r *Reasoner) roundRanges(loop *Node, most float64) []roundRange {
	var ranges []roundRange
	first := 1.0
	from := logic.True
	for _, t := range r.roundOf(loop).thresholds {
		if next, ok := t.roundedUp(); ok && first < float64(next) && float64(next) <= most {
			ranges = append(ranges, roundRange{float64(next) - first, r.And(from, logic.Not(t.holds))})
			first = float64(next)
			from = t.holds
		}
	}
	beyond := r.isAtLeast(r.roundOf(loop), int(most)+1)
	return append(ranges, roundRange{most + 1 - first, r.And(from, logic.Not(beyond))})
}

// mostOverRounds returns the most that a loop's rounds can spend together, given the most that
// one round spends where a formula holds. The conditions inside must have been evaluated already.
func (r *Reasoner) mostOverRounds(loop *Node, spend func(logic.Formula) float64) float64 {
	most := loop.Runs().Max
	inAnyRound := spend(logic.True)
	bound := times(inAnyRound, most)
	if bound == 0 || most == 1 || most >= maxWhole || math.IsInf(bound, 1) {
		return bound
	}
	body := loop.Bodies[0]
	goesOn := r.AllDone(body)
	if until := loop.Attrs[kind.AttrUntil]; until != nil {
		goesOn = r.And(goesOn, logic.Not(r.Truth(Source{until, body})))
	}

	var worst, before float64
	for _, rounds := range r.roundRanges(loop, most) {
		last := spend(rounds.within)
		if !r.Compatible(rounds.within, goesOn) {
			worst = max(worst, before+last)
			break
		}
		each := spend(r.And(rounds.within, goesOn))
		worst = max(worst, before+each*(rounds.count-1)+last)
		before += each * rounds.count
	}
	bound = min(bound, worst)

	// A value from outside the loop equals `round` in one round at most.
	round := r.roundOf(loop)
	for _, other := range round.equals {
		if other.depth < round.depth {
			bound = min(bound, inAnyRound+spend(logic.Not(r.equal(round, other)))*(most-1))
		}
	}
	return bound
}
