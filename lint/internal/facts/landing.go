package facts

// This file finds the verdicts on patches. As in the run, those are
//
//   - the verdicts given in the patch's workspace, or brought there by other patches;
//   - the reviews that were shown the patch;
//   - the verdicts given in a tree where the patch has landed and nothing else was written.
//
// Where the run chooses among patches, it is enough that one of them could have its verdicts.
// The run then checks the one that it chose.

import (
	"slices"

	"dzplan/internal/glob"
	"dzplan/lint/internal/logic"
)

// landed is the evidence that an apply or `from` has written its patches by a moment.
func (s *Search) landed(applier *Node, now Moment) evidence {
	if applier.containsScope(now.Scope) {
		return certain(logic.True)
	}
	return s.passed(applier, now.Scope)
}

// passedOnEach looks for a passed verdict on each patch of an applier.
func (s *Search) passedOnEach(applier *Node, now Moment) finding {
	all := finding{evidence: certain(logic.True)}
	on := func(workspace *Node) evidence {
		found := s.passedOn(workspace, now)
		if found.possible != logic.True {
			all.miss.note(Miss{Reason: NotInPatch, Stage: applier})
			all.miss.note(found.miss)
		}
		return found.evidence
	}
	patches := s.patchesOf(applier)
	for _, p := range patches.fixed {
		all.evidence = s.both(all.evidence, s.either(certain(logic.Not(p.included)), on(p.workspace)))
	}
	for _, candidates := range patches.chosen {
		every := len(candidates) > 0
		some := false
		for _, workspace := range candidates {
			found := on(workspace)
			every = every && found.sure == logic.True
			some = some || s.Compatible(s.Ended(workspace.Target()), found.possible)
		}
		all.evidence = s.both(all.evidence, evidence{logic.Bool(every), logic.Bool(some), ChosenPatch})
	}
	return all
}

// passedOnSome is passedOnEach where there must also be a patch.
func (s *Search) passedOnSome(applier *Node, now Moment) finding {
	patches := s.patchesOf(applier)
	some := uncertain(logic.Bool(len(patches.workspaces()) > 0), ChosenPatch)
	for _, p := range patches.fixed {
		some.sure = s.Or(some.sure, p.included)
		some.cause = UnknownItems
	}
	found := s.passedOnEach(applier, now)
	found.evidence = s.both(found.evidence, some)
	return found
}

// passedOn looks for a passed verdict on one workspace's patch.
func (s *Search) passedOn(workspace *Node, now Moment) finding {
	found := memo(s.passedInside, workspace, absent(), func() finding {
		g := s.endOf(workspace)
		inside := s.passedIn(g)
		switch outcome := s.decide(g, inside); outcome.Answer {
		case Proved:
			return finding{evidence: certain(logic.True)}
		case LeftToRun:
			return finding{evidence: evidence{inside.sure, logic.True, outcome.Cause}}
		default:
			return inside
		}
	})
	if found.sure == logic.True {
		return found
	}
	for _, one := range s.sightingsOfPatch(workspace, s.verdicts, now) {
		s.addFinding(&found, finding{one.evidence, Miss{Reason: Optional, Stage: one.verdict}})
	}
	return found
}

// endOf is the moment at which a workspace's patch is taken.
func (s *Search) endOf(workspace *Node) goal {
	body := workspace.Target()
	return goal{now: body.End(), context: s.Ended(body), oldest: body}
}

// sightingsOfPatch returns those of some verdicts that are on a workspace's patch from outside it.
func (s *Search) sightingsOfPatch(workspace *Node, verdicts Set, now Moment) []sighting {
	var seen []sighting
	outside := now.Past.Intersect(verdicts).Minus(workspace.Before()).Minus(workspace.Whole())
	for verdict := range s.graph.InOrder(outside) {
		saw := s.either(s.wasShown(verdict, workspace), s.isOnlyOn(verdict, workspace))
		if saw.possible != logic.False {
			seen = append(seen, sighting{s.both(saw, s.passed(verdict, now.Scope)), verdict, verdict.Covers()})
		}
	}
	return seen
}

// wasShown is the evidence that a review is shown a workspace's patch: by `attach`, or because
// its `of` includes the workspace or an apply that put the patch on a branch.
func (r *Reasoner) wasShown(review, workspace *Node) evidence {
	if !review.Traits.Reviews() {
		return certain(logic.False)
	}
	shown := r.includes(r.attachedPatches(review), workspace)
	for _, named := range review.Of() {
		if named.Contains(workspace) {
			return certain(logic.True)
		}
		for _, n := range r.graph.Nodes[named.ID:named.end] {
			if n.Traits.AppliesPatches && !n.WritesPatches() {
				shown = r.either(shown, r.both(r.includes(r.patchesOf(n), workspace), r.passed(n, review.Scope)))
			}
		}
	}
	return shown
}

// isOnlyOn is the evidence that a verdict is given where a workspace's patch has landed, and
// only patches have. Whether the files there are those of the patch is for the run to tell.
func (s *Search) isOnlyOn(verdict, workspace *Node) evidence {
	found := certain(logic.False)
	tree := verdict.Scope.Tree
	writers := s.writersBefore(verdict.Start(), tree)
	if len(writers.Minus(s.appliers)) > 0 {
		return found
	}
	for applier := range s.graph.InOrder(writers.Intersect(verdict.Before())) {
		if verdict.Traits.Checks() || s.diffStartsBefore(verdict, applier, tree) {
			there := s.both(s.includes(s.patchesOf(applier), workspace), s.landed(applier, verdict.Start()))
			found = s.either(found, uncertain(there.possible, MergedFiles))
		}
	}
	return found
}

// patchesJudged decides whether every write in an applier's patches has its verdicts.
func (s *Search) patchesJudged(applier *Node, g goal) Outcome {
	var outcome Outcome
	patches := s.patchesOf(applier)
	for _, p := range patches.fixed {
		included := g
		included.context = s.And(g.context, p.included)
		outcome = outcome.and(s.patchJudged(p.workspace, included))
		if outcome.Answer == Refused {
			return outcome
		}
	}
	for _, candidates := range patches.chosen {
		outcome = outcome.and(s.choiceJudged(applier, candidates, g))
	}
	return outcome
}

func (s *Search) choiceJudged(applier *Node, candidates []*Node, g goal) Outcome {
	mayLack := func(workspace *Node) bool { return s.judgedInOwnTree(workspace).Answer != Proved }
	if len(candidates) > 0 && !slices.ContainsFunc(candidates, mayLack) {
		return Outcome{}
	}
	// The candidate may be of another round or item than the one that the context describes.
	g.later = s.settled(g.later, g)
	g.context = logic.True
	g.inSomeRun = true
	best := refused(Miss{Reason: NotInPatch, Stage: applier})
	for _, workspace := range candidates {
		best = best.or(s.patchJudged(workspace, g))
		if best.Answer != Refused {
			return leftToRun(ChosenPatch)
		}
	}
	return best
}

// judgedInOwnTree decides whether a workspace cannot end without the verdicts on its patch.
func (s *Search) judgedInOwnTree(workspace *Node) Outcome {
	return memo(s.judgedInside, workspace, refused(Miss{}), func() Outcome {
		return s.visit(workspace, s.endOf(workspace))
	})
}

// patchJudged decides whether every write in one workspace has its verdicts by the goal.
func (s *Search) patchJudged(workspace *Node, g goal) Outcome {
	own := s.judgedInOwnTree(workspace)
	if own.Answer == Proved {
		return own
	}
	inside := s.endOf(workspace)
	inside.context = s.And(inside.context, g.context)
	inside.inSomeRun = g.inSomeRun
	inside.later = slices.Concat(g.later, s.sightingsOfPatch(workspace, s.judges, g.now))
	return s.visit(workspace, inside).or(own)
}

// visit is treeJudged for a workspace.
func (s *Search) visit(workspace *Node, g goal) Outcome {
	s.stepsLeft--
	switch {
	case s.visiting[workspace]: // it starts from its own patch of an earlier round
		return leftToRun(ChosenPatch)
	case s.stepsLeft < 0:
		return leftToRun(TooManyCases)
	}
	s.visiting[workspace] = true
	defer delete(s.visiting, workspace)
	return s.treeJudged(g)
}

// bringsItsVerdicts reports whether an applier's patches surely land just as they passed.
func (s *Search) bringsItsVerdicts(applier *Node) bool {
	mayLack := func(workspace *Node) bool { return s.judgedInOwnTree(workspace).Answer != Proved }
	return !s.mayMerge(applier) && !slices.ContainsFunc(s.patchesOf(applier).workspaces(), mayLack)
}

// landingJudged decides whether what an applier writes has its verdicts: on its patches, or
// among those that saw the applier's work in the tree.
func (s *Search) landingJudged(applier *Node, g goal, seen []sighting) Outcome {
	g.later = seen
	if applier.Scope.outermostIteration(g.within) != nil {
		// The goal's context describes one round or item, and this must hold in each.
		g = goal{now: applier.Start(), context: s.Reach(applier), inSomeRun: g.inSomeRun, later: s.settled(seen, g)}
	}
	outcome := s.patchesJudged(applier, g)
	if s.mayMerge(applier) {
		return outcome.and(leftToRun(MergedFiles))
	}
	return outcome
}

// mayMerge reports whether an applier may join two changes to one file, giving content that no
// verdict on a patch has seen.
func (s *Search) mayMerge(applier *Node) bool {
	patches := s.patchesOf(applier)
	if len(patches.chosen) > 0 || applier.Scope.repeatingContainer(applier.Target(), (*Node).IsFanout) != nil {
		return true
	}
	var earlier Paths
	for _, p := range patches.fixed {
		var writes Paths
		for writer := range s.graph.InOrder(s.writersOf(p.workspace.Target())) {
			writes = writes.Union(s.Writes(writer))
		}
		repeats := p.workspace.Scope.repeats > commonScope(p.workspace.Scope, applier.Scope).repeats
		ofManyItems := repeats && p.workspace.Scope.repeatingContainer(p.workspace.Scope.Tree, (*Node).IsFanout) != nil
		if ofManyItems || writes.mayShare(earlier) || s.mayWriteSinceFork(p.workspace, applier, writes) {
			return true
		}
		earlier = earlier.Union(writes)
	}
	return false
}

// mayWriteSinceFork reports whether some of the paths may be in a different state when a patch
// lands than they were when its workspace was forked.
func (s *Search) mayWriteSinceFork(workspace, applier *Node, paths Paths) bool {
	common := commonScope(workspace.Scope, applier.Scope)
	if applier.Scope.repeats > common.repeats {
		return true // an earlier round may have written them
	}
	shared := common.Tree
	for _, side := range []*Node{workspace, applier} {
		for tree := range side.Scope.treeAncestry(shared) {
			writers := s.writersBefore(side.Start(), tree).Intersect(s.PossibleWriters(tree, paths))
			if tree == shared {
				inOtherItems := writers.Intersect(common.repeatingContainer(tree, func(c *Node) bool { return c.IsFanout() && !c.serial }))
				writers = writers.Minus(workspace.Before().Intersect(applier.Before()))
				// Rounds that contain both run one after another.
				writers = writers.Minus(workspace.After().Intersect(applier.After().Union(applier.Whole())))
				writers = writers.Union(inOtherItems)
			}
			for writer := range s.graph.InOrder(writers) {
				if s.Writes(writer).mayShare(paths) {
					return true
				}
			}
		}
	}
	return false
}

// mayShare reports whether two sets may have a path in common, whatever their unknown parts are.
func (p Paths) mayShare(q Paths) bool {
	if p.None() || q.None() {
		return false
	}
	return p.Unknown || q.Unknown || slices.ContainsFunc(p.Lists, func(a []string) bool {
		return slices.ContainsFunc(q.Lists, func(b []string) bool { return glob.MayOverlap(a, b) })
	})
}

// checksBroughtBy returns the checks that an applier's patches bring, and that saw a writer's
// work because their workspace was forked after it.
func (s *Search) checksBroughtBy(applier, writer *Node, g goal) []sighting {
	var seen []sighting
	add := func(workspace *Node, passed func(check *Node) evidence) {
		if !writer.Target().Encloses(workspace.Scope) || writer == workspace {
			return
		}
		forkedAfter := certain(logic.Not(s.ranBetween(writer, workspace, g.now, g.within)))
		arrived := s.both(forkedAfter, s.landed(applier, g.now))
		for check := range s.graph.InOrder(workspace.Whole().Intersect(s.judges)) {
			if check.Traits.Checks() && check.Scope.Tree == workspace.Target() {
				seen = append(seen, sighting{s.both(arrived, passed(check)), check, check.Covers()})
			}
		}
	}
	patches := s.patchesOf(applier)
	direct := map[*Node]bool{}
	for _, p := range patches.fixed {
		direct[p.workspace] = true
		add(p.workspace, func(check *Node) evidence {
			passed := s.both(certain(p.included), s.passed(check, g.now.Scope))
			return s.either(passed, uncertain(logic.Not(p.included), UnknownItems))
		})
	}
	workspaces := patches.workspaces()
	for contributor := range s.graph.InOrder(s.contributorsTo(applier).Intersect(s.appliers)) {
		workspaces = append(workspaces, s.patchesOf(contributor).workspaces()...)
	}
	for _, workspace := range workspaces {
		if !direct[workspace] {
			add(workspace, func(*Node) evidence { return uncertain(logic.True, ChosenPatch) })
		}
	}
	return seen
}
