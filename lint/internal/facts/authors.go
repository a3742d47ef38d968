package facts

import (
	"iter"
	"slices"

	"dzplan/internal/kind"
)

// An Author is an agent whose work may be in a review's subject.
type Author struct {
	Agent *Node
	Named bool  // it is in the review's `of`, or inside a stage that is
	Patch *Node // else the apply or workspace by which its patch arrives, if any
	Later bool  // it comes after the review, but may have run in an earlier round or item

	Within *Scope // its work counts if it ran in the same run of this scope as the review
}

// Of returns the stages that a review names.
func (n *Node) Of() []*Node {
	var of []*Node
	for _, ref := range n.Stage.Of {
		if other := n.Scope.Stage(ref.Name); other != nil {
			of = append(of, other)
		}
	}
	return of
}

// Authors yields the members of `agents` that may be authors of a review: the agents that its
// `of` names, those that may write to its covers during its diff, and those whose patches may
// be applied in that time. Given commands in place of agents, it finds those in the same way.
func (r *Reasoner) Authors(review *Node, agents Set) iter.Seq[Author] {
	return func(yield func(Author) bool) {
		if len(agents) == 0 {
			return
		}
		covers := review.Covers()
		// yieldAll yields the agents of a set that may have run and, with mustTouch, written to
		// covers.
		yieldAll := func(set Set, as Author, mustTouch bool) bool {
			for agent := range r.graph.LatestFirst(set.Intersect(agents)) {
				as.Agent = agent
				as.Within = commonScope(review.Scope, as.Agent.Scope).Tree
				if as.Named && as.Patch == nil {
					as.Within = commonScope(review.Scope, as.Agent.Scope)
				}
				as.Later = review.After().Has(as.Agent)
				mayHaveWritten := !mustTouch || r.Writes(agent).MayOverlap(covers)
				if mayHaveWritten && r.MayBothRun(review, agent, as.Within) && !yield(as) {
					return false
				}
			}
			return true
		}
		for _, named := range review.Of() {
			if !yieldAll(named.Whole(), Author{Named: true}, false) {
				return
			}
			for _, inner := range r.graph.Nodes[named.ID:named.end] {
				if inner.WritesPatches() && !yieldAll(r.contributorsTo(inner), Author{Patch: inner}, false) {
					return
				}
			}
		}
		for tree := range review.subjectTrees() {
			writers := r.PossibleWriters(tree, covers).Intersect(agents)
			if !yieldAll(review.writersInDiff(tree, writers), Author{}, true) {
				return
			}
			for applier := range r.graph.LatestFirst(review.writersInDiff(tree, r.indexOf(tree).appliers)) {
				if r.MayBothRun(review, applier, tree) &&
					!yieldAll(r.contributorsTo(applier), Author{Patch: applier}, true) {
					return
				}
			}
		}
	}
}

// subjectTrees yields the review's own tree and its ancestors, as far back as its diff
// reaches.
func (n *Node) subjectTrees() iter.Seq[*Scope] {
	oldest := n.Scope.Tree
	for _, named := range n.Of() {
		oldest = commonScope(oldest, named.Scope).Tree
	}
	if n.hasSince() {
		oldest = n.Scope.Graph.Root
	}
	return n.Scope.treeAncestry(oldest)
}

func (n *Node) hasSince() bool {
	return n.Attrs[kind.AttrSince] != nil && !n.Attr(kind.AttrSince).IsNull()
}

// treeAncestry yields the scope's tree and each that it was forked from, up to the oldest.
func (s *Scope) treeAncestry(oldest *Scope) iter.Seq[*Scope] {
	return func(yield func(*Scope) bool) {
		for tree := s.Tree; yield(tree) && tree != oldest && tree.Owner != nil; {
			tree = tree.Parent().Tree
		}
	}
}

// writersInDiff returns those of a tree's writers that may run between the start of a
// review's diff and the review.
func (n *Node) writersInDiff(tree *Scope, writers Set) Set {
	if len(writers) == 0 {
		return nil
	}
	writers = writers.Minus(n.After().Minus(n.Scope.repeatingContainer(tree, nil)))
	if len(n.Stage.Of) == 0 || n.hasSince() {
		return writers
	}
	earlier := writers
	for _, named := range n.Of() {
		// The diff begins in the first round, but anew for each item.
		again := named.Scope.repeatingContainer(tree, func(c *Node) bool { return c.IsLoop() || !c.serial })
		earlier = earlier.Intersect(named.Before()).Minus(again)
	}
	return writers.Minus(earlier)
}

// IsSureAuthor reports whether an author's work is in the review's subject in every run.
func (r *Reasoner) IsSureAuthor(review *Node, a Author) bool {
	n := a.Agent
	mayNotWrite := !a.Named && (!n.Flag(kind.AttrMustWrite) || !review.Covers().Contain(r.Writes(n)))
	mayNotBeApplied := a.Patch != nil && !slices.ContainsFunc(r.patchesOf(a.Patch).fixed, func(p patchRef) bool {
		return p.workspace.Contains(n) && r.Proves(r.Reach(review), r.And(p.included, r.Reach(a.Patch)))
	})
	return !mayNotWrite && !mayNotBeApplied && r.AlwaysPassesBefore(n, review)
}

// AlwaysPassesBefore reports whether n has been ok in every run in which a later stage starts.
func (r *Reasoner) AlwaysPassesBefore(n, later *Node) bool {
	return later.Before().Has(n) && r.Proves(r.Reach(later), r.Passed(n, later.Scope))
}

// PatchWriters returns the stages whose work may be in a workspace's patch, or in
// the patches of an apply.
func (r *Reasoner) PatchWriters(n *Node) Set {
	if !n.IsWorkspace() {
		return r.contributorsTo(n)
	}
	return r.withContributors(r.writersOf(n.Target()))
}

// DiffWriters returns the stages whose work may be in a stage's `diff`.
func (r *Reasoner) DiffWriters(n *Node) Set {
	if n.IsWorkspace() {
		return r.PatchWriters(n)
	}
	return r.withContributors(r.writersOf(n.Scope.Tree).Intersect(n.Whole()))
}

// withContributors adds to some writers the stages whose patches they apply.
func (r *Reasoner) withContributors(all Set) Set {
	for writer := range r.graph.InOrder(all) {
		if writer.WritesPatches() {
			all = all.Union(r.contributorsTo(writer))
		}
	}
	return all
}

// EarlierWriters returns the stages that may have changed a path before n rewrites it.
func (r *Reasoner) EarlierWriters(n *Node) Set {
	var all Set
	writes := r.Writes(n)
	tree := n.Scope.Tree
	for writer := range r.graph.InOrder(r.PossibleWriters(tree, writes).Intersect(n.Before())) {
		if !r.Writes(writer).MayOverlap(writes) {
			continue
		}
		all = all.Union(Span(writer.ID, writer.ID+1))
		if writer.WritesPatches() {
			all = all.Union(r.contributorsTo(writer))
		}
	}
	return all
}
