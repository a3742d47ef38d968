package facts

import (
	"iter"
	"slices"

	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/lint/internal/logic"
)

// An InterveningWrite is a writer that may run between a stage and a later moment.
type InterveningWrite struct {
	Writer *Node
	Ran    logic.Formula // where it does
}

// writesBetween yields those of a tree's writers that may run after a stage starts
// and before a moment that waits for it.
func (r *Reasoner) writesBetween(since *Node, until Moment, tree *Scope, writers Set) iter.Seq[InterveningWrite] {
	return func(yield func(InterveningWrite) bool) {
		if len(writers) == 0 {
			return
		}
		// In a folded fanout, what is before or after is so only within one item.
		otherItems := since.Scope.repeatingContainer(tree, func(c *Node) bool {
			return c.IsFanout() && (!c.serial || !c.containsScope(until.Scope))
		})
		earlierRounds := until.Scope.repeatingContainer(tree, func(c *Node) bool { return !c.Contains(since) })
		outside := since.Before().Union(Span(since.ID, since.ID+1)).Union(until.Ahead.Minus(earlierRounds))
		if !since.containsScope(until.Scope) {
			outside = outside.Union(since.Whole())
		}
		for w := range r.graph.InOrder(writers.Minus(outside.Minus(otherItems))) {
			within := commonScope(since.Scope, w.Scope)
			if since.containsScope(w.Scope) {
				within = since.Target()
			} else if otherItems.Has(w) {
				within = tree
			}
			if !yield(InterveningWrite{w, r.ReachInAnyRound(w, within)}) {
				return
			}
		}
	}
}

// ranBetween holds where one writer runs after a stage starts and before a moment, in one run of a scope.
func (r *Reasoner) ranBetween(writer, since *Node, until Moment, within *Scope) logic.Formula {
	for write := range r.writesBetween(since, until, within, Span(writer.ID, writer.ID+1)) {
		return write.Ran
	}
	return logic.False
}

// InterveningWrites yields the writers that may change some of the paths between a stage and a moment
// that waits for it. It looks in the stage's tree and in each tree between that and the
// moment's.
//
// If either side's paths are unknown, only a writer that surely comes later counts. The run
// keeps overlapping stages from running together, and such paths usually differ from item to
// item.
func (r *Reasoner) InterveningWrites(since *Node, until Moment, paths Paths) iter.Seq[InterveningWrite] {
	return func(yield func(InterveningWrite) bool) {
		for write := range r.possibleInterveningWrites(since, until, paths) {
			if r.disturbs(write.Writer, since, paths) && !yield(write) {
				return
			}
		}
	}
}

func (r *Reasoner) disturbs(writer, since *Node, paths Paths) bool {
	writes := r.Writes(writer)
	_, _, overlap := writes.Overlap(paths)
	later := since.After().Has(writer) || since.containsScope(writer.Scope)
	return overlap || later && writes.MayOverlap(paths)
}

// possibleInterveningWrites yields a superset of InterveningWrites, with all whose paths are unknown.
func (r *Reasoner) possibleInterveningWrites(since *Node, until Moment, paths Paths) iter.Seq[InterveningWrite] {
	trees := []*Scope{since.Scope.Tree}
	if since.containsScope(until.Scope) {
		trees[0] = since.Target()
	}
	if !since.Traits.Judges && !trees[0].Encloses(until.Scope) {
		trees[0] = commonScope(since.Scope, until.Scope).Tree
	}
	if trees[0].Encloses(until.Scope) {
		trees = slices.Collect(until.Scope.treeAncestry(trees[0]))
	}
	return func(yield func(InterveningWrite) bool) {
		for _, tree := range trees {
			for write := range r.writesBetween(since, until, tree, r.PossibleWriters(tree, paths)) {
				if !yield(write) {
					return
				}
			}
		}
	}
}

// A VerdictRead is a check or review whose verdict a condition reads.
type VerdictRead struct {
	Verdict *Node
	byGrade bool
}

// VerdictReads returns the checks and reviews whose outcome a condition reads,
// directly or through locals, results and outputs.
func (r *Reasoner) VerdictReads(condition Source) []VerdictRead {
	var found []VerdictRead
	for s := range r.symbolOf(condition).walk(nil) {
		if s.node != nil && s.node.Traits.Judges {
			field := s.origin.Expr.Field
			if field == kind.FieldOK || field == kind.FieldExitCode || field == kind.FieldGrade {
				found = append(found, VerdictRead{s.node, field == kind.FieldGrade})
			}
		}
	}
	return found
}

// TrueBecauseOf holds where a condition is true, but would be false if the verdict had said no.
func (r *Reasoner) TrueBecauseOf(condition logic.Formula, on VerdictRead) logic.Formula {
	if on.byGrade {
		return r.And(condition, r.answered(on.Verdict))
	}
	no := logic.Not(r.freeVar(on.Verdict, factYes))
	return r.And(condition, r.OK(on.Verdict), logic.Not(r.Assume(condition, no)))
}

// Superseded holds where a condition also reads a later, passed verdict that takes the place of
// an earlier one after a write. The later one must ask the same question, as when a plan tests
// before and after a change, unless the earlier one came before every writer: that one is a
// baseline, and was never about the change.
func (r *Reasoner) Superseded(earlier, writer *Node, condition Source, now Moment) logic.Formula {
	tree := writer.Target()
	superseded := logic.False
	for _, read := range r.VerdictReads(condition) {
		later := read.Verdict
		if later == earlier || later.Kind != earlier.Kind || later.Scope.Tree != tree {
			continue
		}
		if !later.Covers().Contain(earlier.Covers()) && !later.Covers().Contain(r.Writes(writer)) {
			continue
		}
		if later.Traits.Reviews() && !r.diffStartsBefore(later, writer, tree) {
			continue
		}
		if r.isBaseline(earlier) || r.askTheSame(earlier, later) {
			saw := logic.Not(r.ranBetween(writer, later, now, tree))
			superseded = r.Or(superseded, r.And(r.Passed(later, now.Scope), saw))
		}
	}
	return superseded
}

// isBaseline reports whether no writer can have changed what a verdict covers before it is given.
func (r *Reasoner) isBaseline(verdict *Node) bool {
	covers := verdict.Covers()
	for writer := range r.graph.InOrder(r.writersBefore(verdict.Start(), verdict.Scope.Tree)) {
		if writes := r.Writes(writer); writes.Unknown || writes.MayOverlap(covers) {
			return false
		}
	}
	return true
}

// askTheSame reports whether two verdicts have the same command or prompt.
func (r *Reasoner) askTheSame(a, b *Node) bool {
	for _, attr := range slices.Concat(policy.CommandInputs, []string{kind.AttrDir, kind.AttrPrompt}) {
		x := r.symbolOf(Source{a.Attrs[attr], a.Scope})
		y := r.symbolOf(Source{b.Attrs[attr], b.Scope})
		if r.equal(x, y) != logic.True {
			return false
		}
	}
	return true
}

// LandsOnlyWhatWasShown reports whether a writer only applies patches that a review was shown.
func (r *Reasoner) LandsOnlyWhatWasShown(writer, review *Node) bool {
	if !writer.WritesPatches() {
		return false
	}
	return !slices.ContainsFunc(r.patchesOf(writer).workspaces(), func(workspace *Node) bool {
		return r.wasShown(review, workspace).sure != logic.True
	})
}
