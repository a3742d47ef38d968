package facts

import (
	"slices"

	"dzplan/lint/internal/logic"
)

// A reviewedCache remembers the writers that were proved to be reviewed, so that a long chain of
// stages under one invariant does not check them all again for each stage.
type reviewedCache struct {
	given   logic.Formula
	tree    *Scope
	covers  Paths
	past    Set
	writers Set
}

// requireReviewed restricts evidence from a review to the runs in which every earlier write to
// its covers is in the subject of some review that passed. A writer is accounted for if a
// passed review saw it, if it never ran, or if it only applied patches that were reviewed in
// their own workspaces.
func (s *Search) requireReviewed(ev *evidence, since *Node, now Moment, oldest *Scope, context logic.Formula) {
	given := s.And(context, ev.holds)
	trees := slices.Collect(now.Scope.treeAncestry(oldest))
	reviews := s.reviews.wanted.Intersect(now.Past)
	var reviewed Set
	if c := s.reviewed; c.tree == now.Scope.Tree && now.Scope.repeats == 0 &&
		len(c.past.Minus(now.Past)) == 0 && c.covers.Contain(ev.covers) && s.Proves(given, c.given) {
		reviewed = c.writers
	}
	var newly []Set
	for _, tree := range trees {
		notYetRun := now.Ahead.Minus(now.Scope.repeatingContainer(tree, nil))
		writers := s.PossibleWriters(tree, ev.covers).Minus(notYetRun).Minus(reviewed)
		for writer := range s.graph.LatestFirst(writers) {
			accountedFor := logic.Bool(!s.Writes(writer).MayOverlap(ev.covers))
			addCase := func(f logic.Formula) bool {
				accountedFor = s.Or(accountedFor, f)
				return s.Proves(given, accountedFor)
			}
			proved := addCase(s.reviewedBy(since, writer, now, ev.covers)) ||
				addCase(logic.Not(s.ReachInAnyRound(writer, tree))) || addCase(s.reviewedInWorkspace(writer, ev.covers))
			for review := range s.graph.InOrder(reviews.Minus(writer.Before())) {
				if proved {
					break
				}
				proved = slices.Contains(trees, review.Scope.Tree) &&
					addCase(s.reviewedBy(review, writer, now, ev.covers))
			}
			if proved {
				newly = append(newly, span(writer.ID, writer.ID+1))
				continue
			}
			ev.holds = s.And(ev.holds, accountedFor)
			ev.note(Miss{Unreviewed, since, writer})
			if !s.Compatible(context, ev.holds) {
				return
			}
		}
	}
	if now.Scope.repeats == 0 {
		reviewed = reviewed.Union(unionOf(newly).Intersect(now.Past))
		s.reviewed = reviewedCache{given, now.Scope.Tree, ev.covers, now.Past, reviewed}
	}
}

// reviewedInWorkspace holds where a writer applies only patches that were reviewed in their own
// workspaces.
func (s *Search) reviewedInWorkspace(writer *Node, covers Paths) logic.Formula {
	if !writer.WritesPatches() {
		return logic.False
	}
	ev := s.reviews.carried(writer)
	once := len(writer.Scope.repeatingContainer(writer.Target(), nil)) == 0
	if (once || ev.holds == logic.True) && (ev.covers.Contain(covers) || ev.covers.Contain(s.Writes(writer))) {
		return ev.holds
	}
	return logic.False
}

// reviewedBy holds where a review has passed by `now`, and its subject includes everything
// that the writer changed within the paths.
func (r *Reasoner) reviewedBy(review, writer *Node, now Moment, paths Paths) logic.Formula {
	if !review.Traits.Reviews() || !r.diffStartsBefore(review, writer) {
		return logic.False
	}
	if covers := review.Covers(); !covers.Contain(paths) && !covers.Contain(r.Writes(writer)) {
		return logic.False
	}
	seen := r.Passed(review, now.Scope)
	for write := range r.writesBetween(review, now, writer.Target(), span(writer.ID, writer.ID+1)) {
		seen = r.And(seen, logic.Not(write.Ran))
	}
	return seen
}

// diffStartsBefore reports whether a review's diff surely begins before a writer first runs.
func (r *Reasoner) diffStartsBefore(review, writer *Node) bool {
	tree := writer.Target()
	if !tree.Encloses(review.Scope) {
		return false
	}
	if len(review.Stage.Of) == 0 {
		return tree == review.Scope.Tree
	}
	return slices.ContainsFunc(review.Of(), func(named *Node) bool {
		// The diff of one item does not include the writes of another.
		if named.Scope.repeatingContainer(tree, func(c *Node) bool { return c.IsFanout() }).Has(writer) {
			return false
		}
		return named.Contains(writer) ||
			writer.Before().Has(named) && r.Proves(r.Reach(writer), r.Passed(named, writer.Scope))
	})
}
