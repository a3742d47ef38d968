package facts

// The run accepts `fresh` if each changed path that some B covers has a passed B at its present
// content. A path's present content is what its last writer left. So it is enough to show, for
// each writer by itself, that every covered path that it may change is seen by a passed B after
// it. A check sees all that was written before it. A review sees only the writers in its diff.
//
// One writer may need several verdicts. Take
//
//	agent "code"  { writes = ["**"] }
//	check "unit"  { covers = ["src/**"] }     # passed if U
//	check "links" { covers = ["**/*.md"] }    # passed if L
//
// The covers split the writer's paths into regions, and each region needs one of its verdicts:
//
//	in src, *.md         U || L
//	in src, not *.md     U
//	not in src, *.md     L
//	neither              nothing: no B covers it
//
// So the rule holds before a stage that requires U && L, and not before one that requires U.

import (
	"iter"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/lint/internal/logic"
)

// maxSteps limits the regions and patches that are looked at for one writer.
const maxSteps = 2000

// covered is some paths, and the Bs that cover them.
type covered struct {
	paths    Paths
	by       Set
	prefixes []string // of paths
}

// mayMeet is a fast first test of whether known paths with these prefixes may be among those covered.
func (c covered) mayMeet(prefixes []string) bool {
	return c.paths.Unknown || slices.ContainsFunc(c.prefixes, func(a string) bool {
		return slices.ContainsFunc(prefixes, func(b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
	})
}

// coverageOf returns the paths for which a `fresh` invariant of a plan asks for a verdict. A B
// counts whether or not it runs.
func coverageOf(inv *ir.Invariant, plan *Scope) []covered {
	var coverage []covered
	index := map[string]int{}
	counts := func(n *Node) bool { return n.Traits.Judges && n.MayMatch(inv.Object, plan) && !n.IsGenerated() }
	for n := range plan.Graph.InOrder(plan.Select(counts)) {
		paths := n.Covers()
		if paths.None() {
			continue
		}
		i := memo(index, paths.key(), 0, func() int {
			coverage = append(coverage, covered{paths: paths, prefixes: prefixes(paths)})
			return len(coverage) - 1
		})
		coverage[i].by = coverage[i].by.With(n.ID)
	}
	return coverage
}

// key is the same for the covers of two stages if they are spelt alike, or are both unknown.
func (p Paths) key() string { return strings.Join(slices.Concat(p.Lists...), "\x00") }

// A sighting is a verdict, and the evidence that it passed on what some writer wrote.
type sighting struct {
	evidence
	verdict *Node
	covers  Paths
}

// A judgedCache remembers the writers that have their verdicts, so that a long chain of stages
// under one invariant does not look at them all again for each stage.
type judgedCache struct {
	context logic.Formula
	tree    *Scope
	past    Set
	writers Set
	outcome Outcome
}

// writersBefore returns the writers of a tree that may have started by a moment.
func (r *Reasoner) writersBefore(now Moment, tree *Scope) Set {
	return r.writersOf(tree).Minus(now.Ahead.Minus(now.Scope.repeatingContainer(tree, nil)))
}

// treeJudged decides whether every write to the goal's trees has its verdicts.
func (s *Search) treeJudged(g goal) Outcome {
	var outcome Outcome
	var judged Set
	cacheable := g.oldest.Owner == nil && g.now.Scope.repeats == 0
	if c := s.judgedSoFar; cacheable && c.tree == g.now.Scope.Tree &&
		len(c.past.Minus(g.now.Past)) == 0 && s.Proves(g.context, c.context) {
		judged = c.writers
		outcome = c.outcome
	}
	for tree := range g.now.Scope.treeAncestry(g.oldest) {
		g.within = tree
		writers := s.writersBefore(g.now, tree).Minus(judged)
		for writer := range s.graph.LatestFirst(writers) {
			if len(s.visiting) == 0 {
				s.stepsLeft = maxSteps
			}
			outcome = outcome.and(s.writerJudged(writer, g))
			if outcome.Answer == Refused {
				return outcome
			}
		}
		judged = judged.Union(writers.Intersect(g.now.Past))
	}
	if cacheable {
		s.judgedSoFar = judgedCache{g.context, g.now.Scope.Tree, g.now.Past, judged, outcome}
	}
	return outcome
}

// writerJudged decides whether what one writer may change has its verdicts.
func (s *Search) writerJudged(writer *Node, g goal) Outcome {
	ran := s.ReachInAnyRound(writer, g.within)
	if !s.Compatible(g.context, ran) {
		return Outcome{}
	}
	mayNotRun := g.inSomeRun && s.Compatible(g.context, logic.Not(ran))
	g.context = s.And(g.context, ran)
	if mayNotRun {
		return s.writeJudged(writer, g).or(leftToRun(ChosenPatch))
	}
	return s.writeJudged(writer, g)
}

// writeJudged is writerJudged for the runs in which the writer starts.
func (s *Search) writeJudged(writer *Node, g goal) Outcome {
	if writer.WritesPatches() && s.bringsItsVerdicts(writer) {
		return Outcome{}
	}
	writes := s.Writes(writer)
	var seen []sighting
	for one := range s.sightings(writer, g) {
		if s.Proves(g.context, one.sure) && one.covers.containWithDirectories(writes) {
			return Outcome{}
		}
		seen = append(seen, one)
	}
	var outcome Outcome
	if writer.WritesPatches() {
		outcome = s.landingJudged(writer, g, seen)
	} else {
		outcome = s.pathsJudged(writer, g, seen)
	}
	if body := writer.Scope.outermostIteration(g.within); body != nil && outcome.Answer != Proved {
		return outcome.or(s.eachIterationJudged(writer, body, g, seen))
	}
	return outcome
}

// eachIterationJudged decides whether each round or item that runs a writer also gets the
// verdicts on it.
func (s *Search) eachIterationJudged(writer *Node, body *Scope, g goal, seen []sighting) Outcome {
	container := body.Owner
	if container.IsFanout() && !joinsAll(container) {
		return refused(Miss{}) // an item may fail between its write and its verdict
	}
	atEnd := goal{
		now: body.End(), context: s.Ended(body), oldest: body.Tree, inSomeRun: g.inSomeRun,
		within: body, later: s.settled(seen, g),
	}
	hasEnded := !container.containsScope(g.now.Scope)
	if hasEnded && container.IsFanout() {
		// What a later condition says of the arbitrary item, as alltrue does, it says of each.
		atEnd.context = s.And(atEnd.context, g.context, s.succeeds(body))
	}
	outcome := s.writerJudged(writer, atEnd)
	if hasEnded {
		return outcome.and(s.decide(g, finding{evidence: s.passed(container, g.now.Scope)}))
	}
	if container.IsFanout() && !container.serial {
		outcome = outcome.and(leftToRun(ParallelItems))
	}
	// The goal's own round or item has not ended.
	if g.now.Ahead.Minus(g.now.Scope.repeatingContainer(body, nil)).Has(writer) {
		return outcome
	}
	g.within = body
	return outcome.and(s.writerJudged(writer, g))
}

// settled returns those sightings that hold at the goal, as constants. They can then be used
// with the variables of any round or item.
func (s *Search) settled(seen []sighting, g goal) []sighting {
	var constants []sighting
	for _, one := range seen {
		switch outcome := s.decide(g, finding{evidence: one.evidence}); outcome.Answer {
		case Proved:
			one.evidence = certain(logic.True)
		case LeftToRun:
			one.evidence = uncertain(logic.True, outcome.Cause)
		case Refused:
			continue
		}
		constants = append(constants, one)
	}
	return constants
}

// sightings yields the verdicts that may have seen a writer's work by the goal, the most
// promising first.
func (s *Search) sightings(writer *Node, g goal) iter.Seq[sighting] {
	return func(yield func(sighting) bool) {
		for _, one := range g.later {
			if !yield(one) {
				return
			}
		}
		// One that comes before the writer is of use only for the writes of earlier rounds.
		useless := writer.Before()
		if body := writer.Scope.outermostIteration(g.within); body != nil {
			useless = useless.Minus(body.Owner.Whole())
		}
		past := g.now.Past.Minus(useless)
		trees := slices.Collect(g.now.Scope.treeAncestry(writer.Target()))
		verdicts := past.Intersect(s.judges)
		for _, some := range []Set{verdicts.Intersect(writer.After()), verdicts.Minus(writer.After())} {
			for verdict := range s.graph.InOrder(some) {
				if slices.Contains(trees, verdict.Scope.Tree) && !yield(s.sightingBy(verdict, writer, g)) {
					return
				}
			}
		}
		for applier := range s.graph.InOrder(past.Intersect(s.appliers)) {
			if applier == writer || !slices.Contains(trees, applier.Target()) {
				continue
			}
			for _, one := range s.checksBroughtBy(applier, writer, g) {
				if !yield(one) {
					return
				}
			}
		}
	}
}

func (s *Search) sightingBy(verdict, writer *Node, g goal) sighting {
	saw := logic.Not(s.ranBetween(writer, verdict, g.now, g.within))
	switch {
	case verdict.Traits.Reviews() && !s.diffStartsBefore(verdict, writer, g.within):
		saw = logic.False
	case verdict.Traits.Checks() && verdict.Scope.Tree != writer.Target():
		saw = logic.True // a fork has no write that came after it
	}
	return sighting{s.both(s.passed(verdict, g.now.Scope), certain(saw)), verdict, verdict.Covers()}
}

// diffStartsBefore reports whether a review's diff surely begins before a writer first runs,
// in one run of a scope.
func (r *Reasoner) diffStartsBefore(review, writer *Node, within *Scope) bool {
	tree := writer.Target()
	if !tree.Encloses(review.Scope) {
		return false
	}
	if len(review.Stage.Of) == 0 {
		return tree == review.Scope.Tree
	}
	if review.hasSince() && tree == review.Scope.Tree {
		return true
	}
	return slices.ContainsFunc(review.Of(), func(named *Node) bool {
		// The diff of one item does not include the writes of another.
		if named.Scope.repeatingContainer(within, (*Node).IsFanout).Has(writer) {
			return false
		}
		return named.Contains(writer) ||
			writer.Before().Has(named) && r.Proves(r.Reach(writer), r.Passed(named, writer.Scope))
	})
}

// pathsJudged decides whether some sightings together account for all that a stage declares in `writes`.
func (s *Search) pathsJudged(writer *Node, g goal, seen []sighting) Outcome {
	writes := s.Writes(writer)
	anyVerdict := certain(logic.False)
	onUnknownPaths := certain(logic.False)
	var known []sighting // one for each list of globs
	index := map[string]int{}
	for _, one := range seen {
		switch {
		case one.covers.Unknown || writes.Unknown && !one.covers.None():
			possible := uncertain(one.possible, UnknownPaths)
			if one.covers.containWithDirectories(writes) {
				possible = one.evidence
			}
			onUnknownPaths = s.either(onUnknownPaths, possible)
		case one.covers.None() || !s.Compatible(g.context, one.possible) || !glob.MayOverlap(writes.Lists[0], one.covers.Lists[0]):
			continue
		default:
			i := memo(index, one.covers.key(), 0, func() int {
				known = append(known, one)
				return len(known) - 1
			})
			known[i].evidence = s.either(known[i].evidence, one.evidence)
		}
		anyVerdict = s.either(anyVerdict, one.evidence)
	}
	partlyJudged := s.decide(g, finding{evidence: anyVerdict}).Answer != Refused

	var outcome Outcome
	written := prefixes(writes)
	for _, c := range s.coverage {
		if !writes.Unknown && !c.mayMeet(written) {
			continue
		}
		part := regionSearch{Search: s, goal: g, writer: writer, covered: c}
		var result Outcome
		switch {
		case writes.Unknown:
			result = part.decideWhole(onUnknownPaths)
		case c.paths.Unknown:
			result = part.split(glob.RegionOf(writes.Lists[0]), onUnknownPaths, known)
		default:
			result = part.split(glob.RegionOf(writes.Lists[0]).Within(c.paths.Lists[0]), onUnknownPaths, known)
		}
		switch {
		case result.Answer != Refused:
		case (writes.Unknown || c.paths.Unknown) && (partlyJudged || !writes.MayOverlap(c.paths)):
			result = leftToRun(UnknownPaths)
		case partlyJudged && len(c.by.Intersect(g.now.Past)) == 0:
			// Only a B that comes later asks for more, such as a smoke test after a deployment.
			result = leftToRun(WrittenFiles)
		default:
			return result
		}
		outcome = outcome.and(result)
	}
	return outcome
}

// A regionSearch looks for the verdicts on what one writer changes within one `covers`.
type regionSearch struct {
	*Search
	goal
	writer  *Node
	covered covered
}

// split decides a region for which there is some evidence already, by dividing it along the
// covers of the remaining sightings.
func (p regionSearch) split(region glob.Region, found evidence, rest []sighting) Outcome {
	if p.Proves(p.context, found.sure) || region.SurelyEmpty() {
		return Outcome{}
	}
	p.stepsLeft--
	if p.stepsLeft < 0 {
		return leftToRun(TooManyCases)
	}
	for i, next := range rest {
		globs := next.covers.Lists[0]
		if inside := region.Within(globs); !inside.SurelyEmpty() {
			outcome := p.split(region.Without(globs), found, rest[i+1:])
			if outcome.Answer == Refused {
				return outcome
			}
			return outcome.and(p.split(inside, p.either(found, next.evidence), rest[i+1:]))
		}
	}
	outcome := p.decide(p.goal, finding{evidence: found})
	switch {
	case outcome.Answer != Refused:
		return outcome
	case region.Empty():
		return leftToRun(DirectoryName)
	}
	return refused(p.blame(found, func(covers Paths) bool {
		return covers.Unknown || !covers.None() && !region.Within(covers.Lists[0]).Empty()
	}))
}

// decideWhole is split for a writer whose paths are unknown.
func (p regionSearch) decideWhole(found evidence) Outcome {
	if outcome := p.decide(p.goal, finding{evidence: found}); outcome.Answer != Refused {
		return outcome
	}
	return refused(p.blame(found, p.Writes(p.writer).MayOverlap))
}

// blame finds the verdict that came closest to seeing the write, among those whose covers matter.
func (p regionSearch) blame(found evidence, matters func(covers Paths) bool) Miss {
	miss := Miss{Reason: Unjudged, Writer: p.writer}
	for n := range p.graph.InOrder(p.covered.by) {
		miss.Stage = n
		break
	}
	unjudged := p.And(p.context, logic.Not(found.possible))
	trees := slices.Collect(p.now.Scope.treeAncestry(p.oldest))
	for n := range p.graph.LatestFirst(p.past().Intersect(p.judges.Union(p.appliers))) {
		switch {
		case !slices.Contains(trees, n.Target()):
		case !n.Traits.Judges:
			miss.note(p.missOfPatches(n, matters))
		case !matters(n.Covers()):
		case !p.Compatible(unjudged, p.Passed(n, p.now.Scope)):
			if !p.writer.Before().Has(n) {
				miss.note(Miss{Reason: Optional, Stage: n})
			}
		case !n.Before().Has(p.writer):
			miss.note(Miss{Stale, n, p.writer})
		case n.Traits.Reviews() && !p.diffStartsBefore(n, p.writer, commonScope(n.Scope, p.writer.Scope)):
			miss.note(Miss{Unreviewed, n, p.writer})
		default: // it follows the writer, but not in every round or item
			miss.note(Miss{Reason: Optional, Stage: n})
		}
	}
	for _, one := range p.later {
		if matters(one.covers) && one.possible != logic.False {
			miss.note(Miss{Reason: Optional, Stage: one.verdict})
		}
	}
	return miss
}

// missOfPatches says why the verdicts that came with an applier's patches did not see the write.
func (p regionSearch) missOfPatches(applier *Node, matters func(covers Paths) bool) Miss {
	for _, workspace := range p.patchesOf(applier).workspaces() {
		for verdict := range p.graph.LatestFirst(workspace.Whole().Intersect(p.judges)) {
			switch {
			case !matters(verdict.Covers()):
			case p.writer.Before().Has(applier):
				return Miss{Stale, applier, p.writer}
			case !workspace.Before().Has(p.writer):
				return Miss{Stale, workspace, p.writer}
			case verdict.Traits.Reviews():
				return Miss{Unreviewed, verdict, p.writer}
			}
		}
	}
	return Miss{}
}
