package facts

import (
	"maps"
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lint/internal/logic"
)

// A branchRead is an apply whose change is not in a stage's tree, and the evidence that the
// stage reads its branch or commit.
type branchRead struct {
	evidence
	apply *Node
}

// branchesReadBy follows a stage's attributes back to such applies, also through what
// commands print.
func (r *Reasoner) branchesReadBy(n *Node) []branchRead {
	if !r.graph.hasApply || n.Traits.Asserts {
		return nil
	}
	t := branchTracer{Reasoner: r, tree: n.Scope.Tree, seen: map[*symbol]evidence{}, reads: map[*Node]evidence{}}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		attr := n.Definition().Attr(name)
		if attr != nil && attr.Phase != kind.Inside && attr.Phase != kind.ForEachItem && kind.InKey(attr) {
			t.trace(r.symbolOf(Source{n.Attrs[name], n.Scope}), certain(logic.True))
		}
	}
	var reads []branchRead
	for _, apply := range slices.SortedFunc(maps.Keys(t.reads), func(a, b *Node) int { return a.ID - b.ID }) {
		reads = append(reads, branchRead{t.reads[apply], apply})
	}
	return reads
}

type branchTracer struct {
	*Reasoner
	tree  *Scope // of the stage that reads
	seen  map[*symbol]evidence
	reads map[*Node]evidence
}

// trace visits a symbol, given the evidence that its value is part of what the stage reads.
func (t branchTracer) trace(s *symbol, read evidence) {
	if before, ok := t.seen[s]; ok {
		read = t.either(before, read)
		if t.Proves(read.sure, before.sure) && t.Proves(read.possible, before.possible) {
			return
		}
	}
	t.seen[s] = read
	perhaps := uncertain(read.possible, ChosenPatch)
	switch {
	case s.shape == boolean:
	case s.shape == choice:
		t.trace(s.parts[0], t.both(read, certain(s.formula)))
		t.trace(s.parts[1], t.both(read, certain(logic.Not(s.formula))))
	case s.shape == list:
		for i, part := range s.parts {
			t.trace(part, t.both(read, certain(s.guards[i])))
		}
	case s.node != nil:
		t.field(s.node, s.origin.Expr.Field, read)
	case s.counts == nil:
		for _, part := range s.parts {
			if s.shape == opaque && (part.shape == list || part.shape == object) {
				t.trace(part, perhaps) // it may pick some of the elements
			} else {
				t.trace(part, read)
			}
		}
		for _, earlier := range t.earlierRounds(s) {
			t.trace(earlier, perhaps)
		}
	}
}

func (t branchTracer) field(n *Node, name string, read evidence) {
	source := policy.SourceOf(n.Traits, name)
	switch {
	case source == policy.CommandInput:
		for _, attr := range policy.CommandInputs {
			t.trace(t.symbolOf(Source{n.Attrs[attr], n.Scope}), read)
		}
	case source == policy.PatchFiles && n.Traits.AppliesPatches && (!n.WritesPatches() || n.Scope.Tree != t.tree):
		if before, ok := t.reads[n]; ok {
			read = t.either(before, read)
		}
		t.reads[n] = read
	}
}

// branchJudged decides whether the patches on a branch have their verdicts wherever it is read.
func (s *Search) branchJudged(read branchRead, g goal) Outcome {
	var outcome Outcome
	if !s.Proves(s.And(g.context, read.possible), read.sure) {
		outcome = leftToRun(read.cause)
	}
	g.context = s.And(g.context, read.sure)
	if g.context == logic.False {
		return outcome
	}
	outcome = outcome.and(s.decide(g, s.passedOnEach(read.apply, g.now)))
	if outcome.Answer == Refused {
		return outcome
	}
	return outcome.and(s.patchesJudged(read.apply, g))
}
