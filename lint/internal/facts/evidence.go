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
type MissReason int

// The reasons.
const (
	Absent     MissReason = iota + 1 // no such stage comes first
	NotInPatch                       // a patch that Stage applies carries no evidence
	Optional                         // nothing requires Stage to be ok
	Unreviewed                       // Writer's change is in the subject of no passed review
	Stale                            // Writer may have run since Stage
)

// A Miss is the closest that a search came to finding evidence.
type Miss struct {
	Reason MissReason
	Stage  *Node
	Writer *Node
}

// A Search looks for the evidence that one invariant asks for.
type Search struct {
	*Reasoner
	wanted Set
	fresh  bool

	reviews     *Search // for any fresh review, which a patch may carry
	appliers    Set
	byWorkspace map[*Node]evidence // by workspace
	reviewed    reviewedCache
}

// evidence is the condition under which a wanted stage has passed, and the paths that it
// covers.
type evidence struct {
	holds  logic.Formula
	covers Paths
	review bool // it may come from a review
	miss   Miss // if it may not hold
}

func (ev *evidence) note(miss Miss) {
	// Unreviewed and Stale both mean that the stage passed. Keep the first of those: the search
	// goes backwards, so it is the latest stage.
	if miss.Reason > ev.miss.Reason && ev.miss.Reason < Unreviewed {
		ev.miss = miss
	}
}

// merge adds everything from other to ev, except the formula.
func (ev *evidence) merge(other evidence) {
	ev.note(other.miss)
	if other.holds != logic.False {
		ev.covers = ev.covers.Union(other.covers)
		ev.review = ev.review || other.review
	}
}

// Search returns a search for any of the wanted stages.
func (r *Reasoner) Search(wanted Set, fresh bool) *Search {
	s := &Search{
		Reasoner: r, wanted: wanted, fresh: fresh, appliers: r.graph.Root.Select((*Node).WritesPatches),
		byWorkspace: map[*Node]evidence{},
	}
	if fresh {
		all := *s
		all.wanted = r.graph.Root.Select(func(n *Node) bool { return n.Traits.Reviews() })
		all.byWorkspace = map[*Node]evidence{}
		s.reviews = &all
		all.reviews = &all
	}
	return s
}

// Before reports whether evidence surely precedes a stage, or else why not.
func (s *Search) Before(n *Node) (Miss, bool) {
	context := s.Reach(n)
	var carried evidence
	if n.Traits.AppliesPatches {
		carried = s.carried(n)
	}
	found := s.at(n.Start(), s.graph.Root, s.And(context, logic.Not(carried.holds)))
	carried.note(found.miss)
	return carried.miss, s.Proves(context, s.Or(carried.holds, found.holds))
}

// at collects the evidence that is available at a moment, from the moment's tree and its
// ancestors up to oldest. It stops once context implies that the evidence holds.
func (s *Search) at(now Moment, oldest *Scope, context logic.Formula) evidence {
	found := evidence{miss: Miss{Reason: Absent}}
	trees := slices.Collect(now.Scope.treeAncestry(oldest))
	past := now.Past
	if oldest.Owner != nil {
		past = past.Intersect(oldest.Owner.Whole())
	}
	for n := range s.graph.LatestFirst(past.Intersect(s.wanted).Union(past.Intersect(s.appliers))) {
		if s.Proves(context, found.holds) {
			break
		}
		// A verdict is about one tree's files. Any other stage counts everywhere, but no patch carries it.
		counts := oldest.Owner == nil
		if n.Traits.Judges {
			counts = slices.Contains(trees, n.Scope.Tree)
		}
		var candidates []evidence
		if counts && s.wanted.Has(n) && !n.containsScope(now.Scope) {
			candidates = append(candidates, s.passed(n, now, context))
		}
		if s.appliers.Has(n) && slices.Contains(trees, n.Target()) {
			candidates = append(candidates, s.applied(n, now))
		}
		for _, candidate := range candidates {
			if s.fresh {
				s.keepFresh(&candidate, n, now, oldest, context)
			}
			found.holds = s.Or(found.holds, candidate.holds)
			found.merge(candidate)
		}
	}
	return found
}

func (s *Search) passed(n *Node, now Moment, context logic.Formula) evidence {
	ev := evidence{holds: s.Passed(n, now.Scope), covers: n.Covers(), review: n.Traits.Reviews()}
	if !s.Proves(context, ev.holds) {
		ev.note(Miss{Reason: Optional, Stage: n})
	}
	return ev
}

// applied is the evidence that an apply or `from` has brought into its tree.
func (s *Search) applied(n *Node, now Moment) evidence {
	ev := s.carried(n)
	workspaces := s.patchesOf(n).workspaces()
	if ev.miss.Reason == NotInPatch || len(workspaces) == 0 {
		ev.miss = Miss{} // not worth reporting: the patch may not be meant as evidence
		ev.holds = s.And(ev.holds, logic.Bool(len(workspaces) > 0))
	}
	if !n.containsScope(now.Scope) {
		ev.holds = s.And(ev.holds, s.Passed(n, now.Scope))
	}
	if !s.fresh || ev.holds == logic.False {
		return ev
	}
	// The verdict did not see what was written to this tree after its workspace forked.
	tree := n.Scope.Tree
	writers := s.PossibleWriters(tree, ev.covers).Minus(n.After()).Minus(n.Whole())
	beforeForks := writers
	for _, workspace := range workspaces {
		beforeForks = beforeForks.Intersect(workspace.Before())
	}
	for writer := range s.graph.LatestFirst(writers.Minus(beforeForks)) {
		ran := s.ReachInAnyRound(writer, tree)
		if writer.WritesPatches() {
			ran = s.And(ran, logic.Not(s.carried(writer).holds))
		}
		if s.Writes(writer).MayOverlap(ev.covers) && s.Compatible(s.Reach(n), ran) {
			ev.holds = s.And(ev.holds, logic.Not(ran))
			ev.note(Miss{Stale, workspaces[0], writer})
		}
	}
	return ev
}

// carried returns the evidence that all the patches of an apply or `from` carry.
func (s *Search) carried(applier *Node) evidence {
	var all evidence
	var each []logic.Formula
	take := func(ev evidence) {
		all.merge(ev)
		if ev.holds != logic.True {
			all.note(Miss{Reason: NotInPatch, Stage: applier})
		}
	}
	patches := s.patchesOf(applier)
	for _, p := range patches.fixed {
		ev := s.ofWorkspace(p.workspace)
		take(ev)
		each = append(each, s.If(p.included, ev.holds))
	}
	for _, candidates := range patches.chosen {
		could := false
		for _, workspace := range candidates {
			ev := s.ofWorkspace(workspace)
			take(ev)
			could = could || s.Compatible(s.Ended(workspace.Target()), ev.holds)
		}
		each = append(each, logic.Bool(could))
	}
	all.holds = s.And(each...)
	return all
}

// ofWorkspace is the evidence that a workspace's patch carries.
func (s *Search) ofWorkspace(workspace *Node) evidence {
	return memo(s.byWorkspace, workspace, evidence{}, func() evidence {
		body := workspace.Target()
		ev := s.at(body.End(), body, s.Ended(body))
		if s.Proves(s.Ended(body), ev.holds) {
			ev.holds = logic.True
			ev.miss = Miss{}
		}
		return ev
	})
}

// keepFresh restricts evidence from the stage `since` to the runs in which nothing that it
// covers was written between that stage and now.
func (s *Search) keepFresh(ev *evidence, since *Node, now Moment, oldest *Scope, context logic.Formula) {
	for write := range s.InterveningWrites(since, now, ev.covers) {
		if !s.Compatible(context, ev.holds) {
			return
		}
		if s.Compatible(context, s.And(ev.holds, write.Ran)) {
			ev.holds = s.And(ev.holds, logic.Not(write.Ran))
			ev.note(Miss{Stale, since, write.Writer})
		}
	}
	if ev.review && s.Compatible(context, ev.holds) {
		s.requireReviewed(ev, since, now, oldest, context)
	}
}
