package facts

// This file decides `every A after [fresh] B` as the run does, in two parts.
//
// First, some B must have passed. Each B before A contributes a formula, "this B has passed,
// and counts here", and Reach(A) must imply their disjunction. A check or review counts in its
// own tree, in the trees forked from it, and wherever its workspace's patch has landed.
//
// Second, for `fresh`, every write must have a verdict after it, which is the job of fresh.go.
//
// An apply acts on its patches and not on the tree, so for `fresh` both parts are about those
// (landing.go). Any other stage acts on its tree and on the branches that it reads (branch.go).

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lint/internal/logic"
)

// A Search decides one invariant for each of its subjects.
type Search struct {
	*Reasoner
	fresh    bool
	verdicts Set // the checks and reviews that are a B
	others   Set // the Bs of other kinds
	appliers Set

	judges   Set       // the verdicts that count for a write: also the caller's, as in the run
	coverage []covered // what the Bs cover, without repeats

	passedInside map[*Node]finding // by workspace
	judgedInside map[*Node]Outcome // by workspace
	visiting     map[*Node]bool    // the workspaces whose writers are being looked at
	judgedSoFar  judgedCache
	stepsLeft    int
}

// A finding is evidence, and where that may fall short, the reason.
type finding struct {
	evidence
	miss Miss
}

// Search returns a search for an invariant of a plan. Matching holds the stages of the whole
// graph that surely match its B.
func (r *Reasoner) Search(inv *ir.Invariant, plan *Scope, matching Set) *Search {
	root := r.graph.Root
	judges := matching.Intersect(root.Select(func(n *Node) bool { return n.Traits.Judges }))
	own := matching.Intersect(Span(plan.first, plan.end))
	s := &Search{
		Reasoner: r, fresh: inv.Fresh, verdicts: own.Intersect(judges), others: own.Minus(judges),
		appliers: root.Select((*Node).WritesPatches), judges: judges,
		passedInside: map[*Node]finding{}, judgedInside: map[*Node]Outcome{}, visiting: map[*Node]bool{},
	}
	if inv.Fresh {
		s.coverage = coverageOf(inv, plan)
	}
	return s
}

// Before decides whether the invariant holds wherever a stage starts.
func (s *Search) Before(n *Node) Outcome {
	s.stepsLeft = maxSteps
	g := goal{now: n.Start(), context: s.Reach(n), oldest: s.graph.Root}
	others := s.otherStages(g)
	outcome := s.decide(g, others)
	if outcome.Answer == Proved {
		return outcome
	}
	g.context = s.And(g.context, logic.Not(others.sure))
	if n.Traits.AppliesPatches {
		return outcome.or(s.beforeApply(n, g))
	}
	return outcome.or(s.beforeStage(n, g))
}

func (s *Search) beforeApply(n *Node, g goal) Outcome {
	passed := s.passedOnEach(n, g.now)
	if s.fresh {
		outcome := s.decide(g, passed)
		if outcome.Answer == Refused {
			return outcome
		}
		return outcome.and(s.patchesJudged(n, g))
	}
	s.addFinding(&passed, s.passedIn(g))
	return s.decide(g, passed)
}

func (s *Search) beforeStage(n *Node, g goal) Outcome {
	passed := s.passedIn(g)
	var branches Outcome
	for _, read := range s.branchesReadBy(n) {
		read.evidence = s.both(read.evidence, s.passed(read.apply, n.Scope))
		onBranch := s.passedOnSome(read.apply, g.now)
		onBranch.evidence = s.both(onBranch.evidence, read.evidence)
		if onBranch.possible != logic.False {
			onBranch.evidence = s.either(onBranch.evidence, s.withoutItems(read.apply, n.Scope, (*Node).IsFanout))
		}
		s.addFinding(&passed, onBranch)
		if s.fresh {
			branches = branches.and(s.branchJudged(read, g))
		}
	}
	outcome := branches.and(s.decide(g, passed))
	if !s.fresh || outcome.Answer == Refused {
		return outcome
	}
	return outcome.and(s.treeJudged(g))
}

// A goal is the point of a run for which something is to be shown.
type goal struct {
	now     Moment
	context logic.Formula // what is known then
	oldest  *Scope        // the last of now's tree and its ancestors that matters

	// inSomeRun means that it need only be possible. That is so for one of several patches
	// among which the run will choose.
	inSomeRun bool

	within *Scope     // for one writer: it is looked at in one run of this scope
	later  []sighting // verdicts that saw all that was written by now
}

func (s *Search) decide(g goal, found finding) Outcome {
	switch {
	case s.Proves(g.context, found.sure):
		return Outcome{}
	case s.Proves(g.context, found.possible):
		return leftToRun(found.cause)
	case g.inSomeRun && s.Compatible(g.context, found.possible):
		return leftToRun(ChosenPatch)
	}
	return refused(found.miss)
}

// addFinding widens a finding by another way for the same thing to be so.
func (s *Search) addFinding(to *finding, other finding) {
	to.evidence = s.either(to.evidence, other.evidence)
	to.miss.note(other.miss)
}

func absent() finding { return finding{certain(logic.False), Miss{Reason: Absent}} }

// passed is the evidence that a stage was ok, as seen from a later point in a scope. For a
// stage that each item of a fanout runs, it is possible even if the fanout may have no items.
func (r *Reasoner) passed(n *Node, from *Scope) evidence {
	return r.either(certain(r.Passed(n, from)), r.withoutItems(n, from, joinsAll))
}

// withoutItems is the possibility that a fanout around n, of those that pass a test, has ended
// with no item that succeeded.
func (r *Reasoner) withoutItems(n *Node, from *Scope, test func(fanout *Node) bool) evidence {
	none := logic.False
	for body := n.Scope; !body.Encloses(from); body = body.Parent() {
		if fanout := body.Owner; body.Folded && test(fanout) && r.itemsOf(fanout).shape != constant {
			none = r.Or(none, r.And(r.Passed(fanout, from), logic.Not(r.succeeds(body))))
		}
	}
	return uncertain(none, UnknownItems)
}

func joinsAll(fanout *Node) bool {
	_, all := fanout.Quorum()
	return all
}

// required is passed, with the miss for when nothing requires the stage to be ok.
func (s *Search) required(n *Node, g goal) finding {
	found := finding{evidence: s.passed(n, g.now.Scope)}
	if !s.Proves(g.context, found.possible) {
		found.miss = Miss{Reason: Optional, Stage: n}
	}
	return found
}

// otherStages looks for a passed B that is neither a check nor a review. It counts in every
// tree, and covers every path.
func (s *Search) otherStages(g goal) finding {
	found := absent()
	for n := range s.graph.LatestFirst(g.now.Past.Intersect(s.others)) {
		if s.Proves(g.context, found.sure) {
			break
		}
		if n.containsScope(g.now.Scope) {
			continue
		}
		candidate := s.required(n, g)
		s.excludeDefault(&candidate, n, g)
		if s.fresh {
			s.excludeWritesSince(&candidate, n, g)
		}
		s.addFinding(&found, candidate)
	}
	return found
}

// excludeWritesSince restricts a finding to the runs in which nothing was written since a stage.
func (s *Search) excludeWritesSince(found *finding, since *Node, g goal) {
	paths := since.Covers()
	runCompares := len(since.Bodies) == 0 && since.Scope.Tree == g.now.Scope.Tree
	for write := range s.possibleInterveningWrites(since, g.now, paths) {
		if !s.Compatible(g.context, found.possible) {
			return
		}
		if !s.Compatible(g.context, s.And(found.possible, write.Ran)) || s.Writes(write.Writer).None() {
			continue
		}
		notWritten := certain(logic.Not(write.Ran))
		if runCompares && !s.disturbs(write.Writer, since, paths) {
			notWritten = s.either(notWritten, uncertain(logic.True, UnknownPaths))
		} else {
			found.miss.note(Miss{Stale, since, write.Writer})
		}
		found.evidence = s.both(found.evidence, notWritten)
	}
}

// passedIn looks for a passed check or review that counts in the goal's tree.
func (s *Search) passedIn(g goal) finding {
	found := absent()
	trees := slices.Collect(g.now.Scope.treeAncestry(g.oldest))
	past := g.past()
	for n := range s.graph.LatestFirst(past.Intersect(s.verdicts).Union(past.Intersect(s.appliers))) {
		if s.Proves(g.context, found.sure) {
			break
		}
		switch {
		case !slices.Contains(trees, n.Target()):
		case n.Traits.Judges:
			s.addFinding(&found, s.required(n, g))
		default:
			brought := s.passedOnSome(n, g.now)
			brought.evidence = s.both(brought.evidence, s.landed(n, g.now))
			if brought.miss.Reason == NotInPatch {
				brought.miss = Miss{} // not worth reporting: the patch may not be meant as evidence
			}
			s.addFinding(&found, brought)
		}
	}
	return found
}

// past returns the stages before the goal that may bear on its trees.
func (g goal) past() Set {
	if g.oldest.Owner == nil {
		return g.now.Past
	}
	return g.now.Past.Intersect(g.oldest.Owner.Whole())
}
