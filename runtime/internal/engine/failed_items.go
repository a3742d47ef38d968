package engine

// --retry-failed is a redo of the stages in each failed item. The items that those held
// back have no results, so they simply run once they are ready.

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// HasFailedItems reports whether --retry-failed has anything to do.
func HasFailedItems(program *ir.Program, h *history.History) bool {
	e := New(program, h)
	e.now = h.At
	return len(e.failedItems()) > 0
}

// failedItems returns the items that --retry-failed starts afresh, as found by a replay.
func (e *Engine) failedItems() []*item {
	scratch := e.replayOnCopy()
	if scratch == nil {
		return nil
	}
	return scratch.root.failedItems()
}

// failedItems leaves out the failures that the run has built on: those in an item that
// succeeded, and in a loop's earlier rounds.
func (f *frame) failedItems() (items []*item) {
	for _, s := range f.block.Stages {
		t := f.task(s.Name)
		if t == nil || t.container == nil {
			continue
		}
		frames := t.container.frames
		if t.traits().Body == kind.Repeated {
			frames = frames[max(len(frames)-1, 0):]
		}
		for _, inner := range frames {
			if t.traits().Body == kind.PerItem {
				items = append(items, inner.item.failedItems()...)
			} else {
				items = append(items, inner.failedItems()...)
			}
		}
	}
	return items
}

// failedItems returns the item if it failed, unless that was only for failed items inside it.
func (it *item) failedItems() []*item {
	if it.ended && it.failure == nil {
		return nil
	}
	inside := it.frame.failedItems()
	failure := it.lastFailure()
	if failure == nil || failure.Reason == run.JoinUnmet && len(inside) > 0 {
		return inside
	}
	return []*item{it}
}

// lastFailure also finds a failure that a replay does not reach, such as that of a
// stage which an invariant kept from starting.
func (it *item) lastFailure() *run.Failure {
	if it.ended {
		return it.failure
	}
	for _, s := range it.frame.block.Stages {
		t := it.frame.task(s.Name)
		in := t.instance()
		isCurrent := t.ended == nil && t.needs == 0 && in != nil && in.Ended != nil && in.EndSeq > t.depSeq
		if isCurrent && in.Ended.State == history.Failed && in.Ended.By == "" && !s.Flag(kind.AttrAllowFailure) {
			return in.Ended.Failure
		}
	}
	return nil
}

// stagesToRetry returns the instances that --retry-failed runs again. An item in which a
// person has just accepted a stage goes on from there instead.
func (e *Engine) stagesToRetry(accepted map[*history.Instance]bool) map[ir.Address]bool {
	stages := map[ir.Address]bool{}
	for _, it := range e.failedItems() {
		isAccepted := false
		for in := range accepted {
			isAccepted = isAccepted || it.addr().Contains(in.Address) || in.Address.Contains(it.addr())
		}
		if !isAccepted {
			it.addStagesToRetry(stages)
		}
	}
	return stages
}

// addStagesToRetry adds the item's stages, except those that had ended when its last patch landed.
func (it *item) addStagesToRetry(stages map[ir.Address]bool) {
	var instances []*history.Instance
	var landed []ir.Address
	var landedAt history.Seq
	it.frame.eachStage(func(t *task) bool {
		in := t.instance()
		if in == nil {
			return true
		}
		instances = append(instances, in)
		if it.hasLanded(in) {
			landed = append(landed, in.Address)
			landedAt = max(landedAt, in.Done.Seq)
		}
		return true
	})
	for _, in := range instances {
		endedBefore := in.Ended != nil && in.EndSeq <= landedAt && !slices.Contains(it.failedStages, in.Address)
		if !endedBefore && !slices.ContainsFunc(landed, in.Address.Contains) {
			stages[in.Address] = true
		}
	}
}

// hasLanded reports whether an instance has applied a patch anywhere but in one of the item's own workspaces.
func (it *item) hasLanded(in *history.Instance) bool {
	if in.Done == nil || in.Done.Ended.Applied == nil {
		return false
	}
	return in.Done.Ended.Applied.Mode == history.ModeBranch || !it.addr().Contains(in.Workspace)
}
