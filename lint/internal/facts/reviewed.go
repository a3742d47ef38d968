package facts

import (
	"slices"

	"dzplan/lint/internal/logic"
)

// A clearance remembers the writers that were proved to be reviewed, so that a long chain of
// stages under one invariant does not check them all again for each stage.
type clearance struct {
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
func (s *Search) requireReviewed(w *warrant, since *Node, now Moment, oldest *Scope, context logic.Formula) {
	given := s.And(context, w.holds)
	trees := slices.Collect(now.Scope.lineage(oldest))
	reviews := s.reviews.wanted.Intersect(now.Past)
	var cleared Set
	if c := s.cleared; c.tree == now.Scope.Tree && now.Scope.repeats == 0 &&
		len(c.past.Minus(now.Past)) == 0 && c.covers.Contain(w.covers) && s.Proves(given, c.given) {
		cleared = c.writers
	}
	var newly []Set
	for _, tree := range trees {
		writers := s.Touching(tree, w.covers).Minus(now.Ahead.Minus(now.Scope.repeater(tree, nil))).Minus(cleared)
		for writer := range s.graph.Each(writers) {
			excused := logic.Bool(!s.Writes(writer).MayOverlap(w.covers))
			excuse := func(f logic.Formula) bool {
				excused = s.Or(excused, f)
				return s.Proves(given, excused)
			}
			proved := excuse(s.reviewedBy(since, writer, now, w.covers)) ||
				excuse(logic.Not(s.Sometime(writer, tree))) || excuse(s.reviewedAway(writer, w.covers))
			for review := range s.graph.InOrder(reviews.Minus(writer.Before())) {
				if proved {
					break
				}
				proved = slices.Contains(trees, review.Scope.Tree) && excuse(s.reviewedBy(review, writer, now, w.covers))
			}
			if proved {
				newly = append(newly, span(writer.ID, writer.ID+1))
				continue
			}
			w.holds = s.And(w.holds, excused)
			w.note(Flaw{Unreviewed, since, writer})
			if !s.Compatible(context, w.holds) {
				return
			}
		}
	}
	if now.Scope.repeats == 0 {
		s.cleared = clearance{given, now.Scope.Tree, w.covers, now.Past, cleared.Union(unionOf(newly).Intersect(now.Past))}
	}
}

// reviewedAway holds where a writer applies only patches that were reviewed in their own
// workspaces.
func (s *Search) reviewedAway(writer *Node, covers Paths) logic.Formula {
	if !writer.Lands() {
		return logic.False
	}
	w := s.reviews.carried(writer)
	once := len(writer.Scope.repeater(writer.Target(), nil)) == 0
	if (once || w.holds == logic.True) && (w.covers.Contain(covers) || w.covers.Contain(s.Writes(writer))) {
		return w.holds
	}
	return logic.False
}

// reviewedBy holds where a review has passed by `now`, and its subject includes everything
// that the writer changed within the paths.
func (r *Reasoner) reviewedBy(review, writer *Node, now Moment, paths Paths) logic.Formula {
	if !review.Traits.Reviews() || !r.opensBefore(review, writer) {
		return logic.False
	}
	if covers := review.Covers(); !covers.Contain(paths) && !covers.Contain(r.Writes(writer)) {
		return logic.False
	}
	seen := r.Passed(review, now.Scope)
	for in := range r.intruders(review, now, writer.Target(), span(writer.ID, writer.ID+1)) {
		seen = r.And(seen, logic.Not(in.Ran))
	}
	return seen
}

// opensBefore reports whether a review's diff surely begins before a writer first runs.
func (r *Reasoner) opensBefore(review, writer *Node) bool {
	tree := writer.Target()
	if !tree.Encloses(review.Scope) {
		return false
	}
	if len(review.Stage.Of) == 0 {
		return tree == review.Scope.Tree
	}
	return slices.ContainsFunc(review.Of(), func(named *Node) bool {
		// The diff of one item does not include the writes of another.
		if named.Scope.repeater(tree, func(c *Node) bool { return c.IsFanout() }).Has(writer) {
			return false
		}
		return named.Contains(writer) || writer.Before().Has(named) && r.Proves(r.Reach(writer), r.Passed(named, writer.Scope))
	})
}
