package facts

// This file proves `every X after [fresh] S`. Each S before X contributes a formula, "this S
// has passed, and counts here". The invariant holds if Reach(X) implies their disjunction. The
// search takes the latest S first, and stops as soon as it does. The package comment has an
// example.
//
// A check or review counts in its own tree and in the trees forked from it. It also counts for
// its workspace's patch, so an apply or `from` is evidence too if each of its patches carries
// evidence. Where the run chooses the patch, it is enough that one candidate could: the run
// tests the rule again.

import (
	"slices"

	"dzplan/lint/internal/logic"
)

// A MissReason says why a stage is not evidence. A higher one is closer to being evidence.
type Fault int

// The reasons.
const (
	Absent     Fault = iota + 1 // no such stage comes first
	Uncarried                   // a patch that Stage applies carries no evidence
	Optional                    // nothing requires Stage to be ok
	Unreviewed                  // Writer's change is in the subject of no passed review
	Stale                       // Writer may have run since Stage
)

// A Miss is the closest that a search came to finding evidence.
type Flaw struct {
	Fault  Fault
	Stage  *Node
	Writer *Node
}

// A Search looks for the evidence that one invariant asks for.
type Search struct {
	*Reasoner
	wanted Set
	fresh  bool

	reviews *Search // for any fresh review, which a patch may carry
	landers Set
	sealed  map[*Node]warrant // by workspace
	cleared clearance
}

// evidence is the condition under which a wanted stage has passed, and the paths that it
// covers.
type warrant struct {
	holds  logic.Formula
	covers Paths
	review bool // it may come from a review
	flaw   Flaw // if it may not hold
}

func (w *warrant) note(flaw Flaw) {
	// Unreviewed and Stale both mean that the stage passed. Keep the first of those: the search
	// goes backwards, so it is the latest stage.
	if flaw.Fault > w.flaw.Fault && w.flaw.Fault < Unreviewed {
		w.flaw = flaw
	}
}

// absorb merges everything but the formula from other into w.
func (w *warrant) absorb(other warrant) {
	w.note(other.flaw)
	if other.holds != logic.False {
		w.covers = w.covers.Union(other.covers)
		w.review = w.review || other.review
	}
}

// Search returns a search for any of the wanted stages.
func (r *Reasoner) Search(wanted Set, fresh bool) *Search {
	s := &Search{Reasoner: r, wanted: wanted, fresh: fresh, landers: r.graph.Root.Select((*Node).Lands), sealed: map[*Node]warrant{}}
	if fresh {
		all := *s
		all.wanted = r.graph.Root.Select(func(n *Node) bool { return n.Traits.Reviews() })
		all.sealed = map[*Node]warrant{}
		s.reviews = &all
		all.reviews = &all
	}
	return s
}

// Before reports whether evidence surely precedes a stage, or else why not.
func (s *Search) Before(n *Node) (Flaw, bool) {
	context := s.Reach(n)
	var carried warrant
	if n.Traits.AppliesPatches {
		carried = s.carried(n)
	}
	found := s.at(n.Start(), s.graph.Root, s.And(context, logic.Not(carried.holds)))
	carried.note(found.flaw)
	return carried.flaw, s.Proves(context, s.Or(carried.holds, found.holds))
}

// at collects the evidence that is available at a moment, from the moment's tree and its
// ancestors up to oldest. It stops once context implies that the evidence holds.
func (s *Search) at(now Moment, oldest *Scope, context logic.Formula) warrant {
	found := warrant{flaw: Flaw{Fault: Absent}}
	trees := slices.Collect(now.Scope.lineage(oldest))
	past := now.Past
	if oldest.Owner != nil {
		past = past.Intersect(oldest.Owner.Whole())
	}
	for n := range s.graph.Each(past.Intersect(s.wanted).Union(past.Intersect(s.landers))) {
		if s.Proves(context, found.holds) {
			break
		}
		// A verdict is about one tree's files. Any other stage counts everywhere, but no patch carries it.
		counts := oldest.Owner == nil
		if n.Traits.Judges {
			counts = slices.Contains(trees, n.Scope.Tree)
		}
		var offers []warrant
		if counts && s.wanted.Has(n) && !n.holds(now.Scope) {
			offers = append(offers, s.passed(n, now, context))
		}
		if s.landers.Has(n) && slices.Contains(trees, n.Target()) {
			offers = append(offers, s.landed(n, now))
		}
		for _, offer := range offers {
			if s.fresh {
				s.keepFresh(&offer, n, now, oldest, context)
			}
			found.holds = s.Or(found.holds, offer.holds)
			found.absorb(offer)
		}
	}
	return found
}

func (s *Search) passed(n *Node, now Moment, context logic.Formula) warrant {
	w := warrant{holds: s.Passed(n, now.Scope), covers: n.Covers(), review: n.Traits.Reviews()}
	if !s.Proves(context, w.holds) {
		w.note(Flaw{Fault: Optional, Stage: n})
	}
	return w
}

// landed is the evidence that an apply or `from` has brought into its tree.
func (s *Search) landed(n *Node, now Moment) warrant {
	w := s.carried(n)
	workspaces := s.cargoOf(n).workspaces()
	if w.flaw.Fault == Uncarried || len(workspaces) == 0 {
		w.flaw = Flaw{} // not worth reporting: the patch may not be meant as evidence
		w.holds = s.And(w.holds, logic.Bool(len(workspaces) > 0))
	}
	if !n.holds(now.Scope) {
		w.holds = s.And(w.holds, s.Passed(n, now.Scope))
	}
	if !s.fresh || w.holds == logic.False {
		return w
	}
	// The verdict did not see what was written to this tree after its workspace forked.
	tree := n.Scope.Tree
	writers := s.Touching(tree, w.covers).Minus(n.After()).Minus(n.Whole())
	beforeForks := writers
	for _, workspace := range workspaces {
		beforeForks = beforeForks.Intersect(workspace.Before())
	}
	for writer := range s.graph.Each(writers.Minus(beforeForks)) {
		ran := s.Sometime(writer, tree)
		if writer.Lands() {
			ran = s.And(ran, logic.Not(s.carried(writer).holds))
		}
		if s.Writes(writer).MayOverlap(w.covers) && s.Compatible(s.Reach(n), ran) {
			w.holds = s.And(w.holds, logic.Not(ran))
			w.note(Flaw{Stale, workspaces[0], writer})
		}
	}
	return w
}

// carried returns the evidence that all the patches of an apply or `from` carry.
func (s *Search) carried(lander *Node) warrant {
	var all warrant
	var each []logic.Formula
	take := func(w warrant) {
		all.absorb(w)
		if w.holds != logic.True {
			all.note(Flaw{Fault: Uncarried, Stage: lander})
		}
	}
	load := s.cargoOf(lander)
	for _, p := range load.fixed {
		w := s.seal(p.workspace)
		take(w)
		each = append(each, s.If(p.included, w.holds))
	}
	for _, candidates := range load.chosen {
		could := false
		for _, workspace := range candidates {
			w := s.seal(workspace)
			take(w)
			could = could || s.Compatible(s.Ended(workspace.Target()), w.holds)
		}
		each = append(each, logic.Bool(could))
	}
	all.holds = s.And(each...)
	return all
}

// seal is the evidence that a workspace's patch carries.
func (s *Search) seal(workspace *Node) warrant {
	return memo(s.sealed, workspace, warrant{}, func() warrant {
		body := workspace.Target()
		w := s.at(body.End(), body, s.Ended(body))
		if s.Proves(s.Ended(body), w.holds) {
			w.holds = logic.True
			w.flaw = Flaw{}
		}
		return w
	})
}

// keepFresh restricts evidence from the stage `since` to the runs in which nothing that it
// covers was written between that stage and now.
func (s *Search) keepFresh(w *warrant, since *Node, now Moment, oldest *Scope, context logic.Formula) {
	for in := range s.Intruders(since, now, w.covers) {
		if !s.Compatible(context, w.holds) {
			return
		}
		if s.Compatible(context, s.And(w.holds, in.Ran)) {
			w.holds = s.And(w.holds, logic.Not(in.Ran))
			w.note(Flaw{Stale, since, in.Writer})
		}
	}
	if w.review && s.Compatible(context, w.holds) {
		s.requireReviewed(w, since, now, oldest, context)
	}
}
