package engine

// The applies of one tree take turns. An `exclusive` workspace takes the turn for its
// fanout item and keeps it until the item ends, which makes a merge queue: what is
// tested in that workspace is what the item's apply leaves in the tree.

import (
	"slices"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A turn is the right to apply patches to a tree.
type turn struct {
	apply *task   // that is under way
	items []*item // that hold it; there are several if fanouts are nested, and while a resume replays
}

func (t *task) isExclusive() bool { return t.frame.item != nil && t.stage.Flag(kind.AttrExclusive) }

// awaitTurn calls then once the task has the turn, or at once if it needs none.
func (t *task) awaitTurn(then func()) {
	if !t.traits().AppliesPatches && !t.isExclusive() {
		then()
		return
	}
	t.await(func() *wait {
		turn := &t.frame.workspace.turn
		heldByOther := slices.ContainsFunc(turn.items, func(it *item) bool { return !it.addr().Contains(t.addr) })
		if turn.apply != nil || heldByOther {
			return &wait{}
		}
		t.takeTurn()
		then()
		return nil
	})
}

func (t *task) takeTurn() {
	turn := &t.frame.workspace.turn
	it := t.frame.item
	switch {
	case t.traits().AppliesPatches:
		turn.apply = t
	case t.isExclusive() && !slices.Contains(turn.items, it):
		turn.items = append(turn.items, it)
		it.turns = append(it.turns, turn)
	}
}

// releaseTurn gives up an apply's turn.
func (t *task) releaseTurn() {
	if turn := &t.frame.workspace.turn; turn.apply == t {
		turn.apply = nil
		t.engine.scheduler.dirty = true
	}
}

func (it *item) releaseTurns() {
	for _, turn := range it.turns {
		turn.items = slices.DeleteFunc(turn.items, func(other *item) bool { return other == it })
	}
	it.turns = nil
}

// requireSameBase makes sure that a patch from an exclusive workspace lands on what that workspace was forked from.
// It returns a failure if another item has landed since, as when a resume takes up a failed item again.
// Only the host can see a person's commit, so it is given the parent to expect in target, which may be nil.
func (t *task) requireSameBase(patches []history.Patch, target *effect.Target) *run.Failure {
	h := t.engine.history
	for _, p := range patches {
		source := t.engine.tasks[p.Workspace]
		if !source.isExclusive() || !source.frame.item.addr().Contains(t.addr) {
			continue
		}
		own := source.frame.item.addr()
		parent := source.instance().Forked.Head
		for _, f := range h.FactsAfter(source.instance().ForkSeq) {
			landed := f.Ended != nil && f.Ended.Applied != nil && f.Ended.Applied.Mode != history.ModeBranch
			if !landed || h.Instances[f.Stage].Workspace != source.frame.workspace.addr {
				continue
			}
			if !own.Contains(f.Stage) {
				return run.Failf(run.PatchConflict,
					"%s is exclusive, but %s has changed the files since it started; nothing was changed", source.addr, f.Stage)
			}
			if parent != nil && f.Ended.Applied.Commit != "" {
				parent = &f.Ended.Applied.Commit
			}
		}
		if target != nil {
			target.Parent = parent
		}
	}
	return nil
}
