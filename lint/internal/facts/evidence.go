package facts

// `every X after [fresh] S` holds if, wherever X starts, one of the formulas
// "this S has passed, and counts here" does. They are gathered latest first, and
// the search ends as soon as X's Reach proves their disjunction.
//
// A check or review counts in its own tree and those forked from it. It also
// travels in its workspace's patch, so an apply or `from` is evidence too if
// each of its patches carries some. Where the run picks the patch, it is enough
// that one candidate could: the run tests the rule again.

import (
	"slices"

	"dzplan/lint/internal/logic"
)

// A Fault is why a stage is no evidence. The later ones come closer.
type Fault int

// The faults.
const (
	Absent     Fault = iota + 1 // no such stage comes first
	Uncarried                   // a patch that Stage lands has none
	Optional                    // nothing requires Stage to be ok
	Unreviewed                  // Writer's change is in the subject of no passed review
	Stale                       // Writer may have run since Stage
)

// A Flaw is the nearest that a search came to evidence.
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

// A warrant is evidence, and what it speaks for.
type warrant struct {
	holds  logic.Formula
	covers Paths
	review bool // it may rest on a review
	flaw   Flaw // if it may not hold
}

func (w *warrant) note(flaw Flaw) {
	// Of two that came as far as passing, the later says more, and it is met first.
	if flaw.Fault > w.flaw.Fault && w.flaw.Fault < Unreviewed {
		w.flaw = flaw
	}
}

// absorb takes in all of another warrant but its formula.
func (w *warrant) absorb(other warrant) {
	if w.note(other.flaw); other.holds != logic.False {
		w.covers, w.review = w.covers.Union(other.covers), w.review || other.review
	}
}

// Search returns a search for any of the wanted stages.
func (r *Reasoner) Search(wanted Set, fresh bool) *Search {
	s := &Search{Reasoner: r, wanted: wanted, fresh: fresh, landers: r.graph.Root.Select((*Node).Lands), sealed: map[*Node]warrant{}}
	if fresh {
		all := *s
		all.wanted, all.sealed = r.graph.Root.Select(func(n *Node) bool { return n.Traits.Reviews() }), map[*Node]warrant{}
		s.reviews, all.reviews = &all, &all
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

// at gathers the evidence at a moment, from the trees as far back as the oldest,
// until it is sure to hold wherever context does.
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
		var offers []warrant
		if s.wanted.Has(n) && !n.holds(now.Scope) && (n.Traits.Judges && slices.Contains(trees, n.Scope.Tree) || !n.Traits.Judges && oldest.Owner == nil) {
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
	w, workspaces := s.carried(n), s.cargoOf(n).workspaces()
	if w.flaw.Fault == Uncarried || len(workspaces) == 0 {
		w.flaw = Flaw{} // nobody need have meant it as evidence
		w.holds = s.And(w.holds, logic.Bool(len(workspaces) > 0))
	}
	if !n.holds(now.Scope) {
		w.holds = s.And(w.holds, s.Passed(n, now.Scope))
	}
	if !s.fresh || w.holds == logic.False {
		return w
	}
	// The verdict knows nothing of what was written here after its workspace forked.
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

// carried is the evidence that every patch of an apply or `from` has with it.
func (s *Search) carried(lander *Node) warrant {
	var all warrant
	var each []logic.Formula
	take := func(w warrant) {
		if all.absorb(w); w.holds != logic.True {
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
			w.holds, w.flaw = logic.True, Flaw{}
		}
		return w
	})
}

// keepFresh narrows a warrant that arose at a stage to where it is still fresh.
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
