package engine

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
)

// An observation is a snapshot of the tree that a task was about to start on.
type observation struct {
	tree effect.Tree // empty if none was taken
	seq  history.Seq // the last fact before it was ordered
	step int         // the engine step in which it came back
}

// provenance returns the index of the history as it now stands.
func (e *Engine) provenance() *provenance.Index {
	e.index.Update()
	return e.index
}

// observe takes a snapshot of a workspace, learns the contents of every tree that
// the history names, and calls then. If either effect does not end well, it
// calls otherwise instead.
func (t *task) observe(w *workspaceState, then func(observation), otherwise func(effect.Status)) {
	e := t.engine
	seq := e.history.Seq
	orderIn(w, t, &effect.Snapshot{}, func(status effect.Status, r effect.SnapshotResult) {
		if status.Interrupted || status.Failure != nil {
			otherwise(status)
			return
		}
		e.record(history.Fact{Observed: &history.Observed{Workspace: w.addr, Tree: r.Tree}})
		seen := observation{tree: r.Tree, seq: seq, step: e.steps}
		pairs := e.provenance().ToCompare()
		if len(pairs) == 0 || e.interrupted && !t.cleansUp() {
			then(seen)
			return
		}
		orderIn(w, t, &effect.Compare{Pairs: pairs}, func(status effect.Status, r effect.CompareResult) {
			if status.Interrupted || status.Failure != nil {
				otherwise(status)
				return
			}
			e.record(history.Fact{Compared: r.Comparisons})
			then(seen)
		})
	})
}

// retryOrFail handles an effect that is safe to repeat and did not end well.
func (t *task) retryOrFail(status effect.Status) {
	if status.Interrupted {
		t.await(t.next)
		return
	}
	t.fail(status.Failure)
}

// recordChange notes what changed during a call, command or apply. Since is the
// fact at which its Before was taken, or 0 if that was when it began.
func (t *task) recordChange(change effect.TreeChange, since history.Seq) {
	if change.Before != "" && change.Tree != "" {
		t.record(history.Fact{Measured: &history.Measured{TreeChange: change, Since: since}})
	}
}

// resolveAtStart fixes the revisions that reviews will start from, before any
// stage can move them, and then calls then.
func (e *Engine) resolveAtStart(then func()) {
	var revisions []string
	e.root.eachStage(func(t *task) bool {
		since, known := previewValue(t.frame, t.stage.Attrs[kind.AttrSince])
		switch {
		case !known:
			revisions = append(revisions, "HEAD") // the likeliest, and the one that a commit moves
		case !since.IsNull() && since.Type() == cty.String && since.AsString() != "":
			revisions = append(revisions, since.AsString())
		}
		return true
	})
	if revisions == nil {
		then()
		return
	}
	slices.Sort(revisions)
	order(e.runTask, &effect.Resolve{Revisions: slices.Compact(revisions)}, func(_ effect.Status, r effect.ResolveResult) {
		if len(r.Revisions) > 0 { // any other is tried again by its review
			e.record(history.Fact{Resolved: &history.Resolved{Revisions: r.Revisions, AtStart: true}})
		}
		then()
	})
}

// observedAtEnd reports whether the project has been observed since the last
// order. If it has not, it orders that, so that the result can say what changed.
func (e *Engine) observedAtEnd() bool {
	if e.finalOrder == e.orders.lastID || e.interrupted || e.draining || e.provenance().Base("") == "" {
		return true
	}
	e.sawEnd = false
	e.runTask.observe(e.root.workspace,
		func(observation) {
			e.finalOrder = e.orders.lastID
			e.sawEnd = !e.interrupted
		},
		func(effect.Status) { e.finalOrder = e.orders.lastID })
	return false
}
