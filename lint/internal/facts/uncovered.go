package facts

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/lint/internal/logic"
)

// An UncoveredWrite is a writer's glob with paths for which an invariant asks for no verdict.
type UncoveredWrite struct {
	Writer  *Node
	Glob    string
	Subject *Node // a stage that may act on them
}

// UncoveredWrites returns the writes that may reach the subjects of a `fresh` invariant of a
// plan, and that are not all within the covers of its Bs.
func (r *Reasoner) UncoveredWrites(inv *ir.Invariant, plan *Scope, subjects Set) []UncoveredWrite {
	coverage := coverageOf(inv, plan)
	mayCoverAll := func(c covered) bool { return c.paths.Unknown || c.paths.isEverything() }
	if len(coverage) == 0 || slices.ContainsFunc(coverage, mayCoverAll) {
		return nil
	}
	var found []UncoveredWrite
	var seen Set
	for subject := range r.graph.InOrder(subjects) {
		writers := r.writersReaching(subject).Minus(seen)
		for writer := range r.graph.InOrder(writers) {
			if writer.WritesPatches() || r.Reach(writer) == logic.False {
				continue
			}
			if pattern, ok := uncoveredGlob(r.Writes(writer), coverage); ok {
				found = append(found, UncoveredWrite{writer, pattern, subject})
			}
		}
		seen = seen.Union(writers)
	}
	return found
}

// writersReaching returns the writers whose work may be in what a stage acts on.
func (r *Reasoner) writersReaching(n *Node) Set {
	if n.Traits.AppliesPatches {
		return r.contributorsTo(n)
	}
	var writers Set
	for tree := range n.Scope.treeAncestry(r.graph.Root) {
		inTree := r.writersBefore(n.Start(), tree)
		writers = writers.Union(inTree)
		for applier := range r.graph.InOrder(inTree.Intersect(r.indexOf(tree).appliers)) {
			writers = writers.Union(r.contributorsTo(applier))
		}
	}
	for _, read := range r.branchesReadBy(n) {
		writers = writers.Union(r.contributorsTo(read.apply))
	}
	return writers
}

// uncoveredGlob returns the first glob of a stage's `writes` with a path that nothing covers.
func uncoveredGlob(writes Paths, coverage []covered) (string, bool) {
	written := prefixes(writes)
	for _, globs := range writes.Lists {
		region := glob.RegionOf(globs)
		for _, c := range coverage {
			if c.mayMeet(written) && glob.MayOverlap(globs, c.paths.Lists[0]) {
				region = region.Without(c.paths.Lists[0])
			}
		}
		for _, pattern := range globs {
			if !region.Within([]string{pattern}).Empty() {
				return pattern, true
			}
		}
	}
	return "", false
}
