package engine

import (
	"cmp"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// await puts the task on the waiting list, with its next step.
func (t *task) await(next step) { t.engine.scheduler.add(t, next) }

// advance lets a waiting task take its next step, if it still may.
func (t *task) advance() *wait {
	e := t.engine
	if halted := t.frame.halted(); halted != nil && t.underWay() && t.container == nil {
		t.end(history.Ended{State: history.Failed, Failure: halted.container.halt, By: halted.addr})
		return nil
	}
	if t.cannotStart() && !t.underWay() {
		t.abandon()
		return nil
	}
	if e.interrupted || e.draining && !t.underWay() {
		return &wait{}
	}
	w := t.next()
	if w != nil && w.hold != nil && (t.frame.failedHereOrAbove() || e.stopped != "") {
		t.abandon() // nobody should be kept waiting on a block that has ended
		return nil
	}
	return w
}

func (t *task) hold(reason run.Reason, detail string) *run.Hold {
	return &run.Hold{Reason: reason, Stage: t.addr, Name: t.name, Detail: detail}
}

// announce records what the task waits for, and asks its question if somebody is there.
func (t *task) announce() {
	hold := t.wait.hold
	in := t.instance()
	if in == nil || in.Hold == nil || in.Hold.Reason != hold.Reason || !in.Hold.ResetsAt.Equal(hold.ResetsAt) {
		t.record(history.Fact{Held: hold})
	}
	if hold.Reason == run.PlanPause && t.engine.attended && !t.asked {
		t.asked = true
		t.engine.step.Ask = append(t.engine.step.Ask, *hold)
	}
}

// admit takes the task through all that precedes any stage's work, and then
// queues that work: its workspace exists, no overlapping writer is in its way,
// its invariants hold, and the tree is observed if that will matter.
func (t *task) admit(work step) {
	e := t.engine
	t.await(func() *wait {
		w := t.frame.workspace
		if !w.restore() || !w.acquire(t) {
			return &wait{}
		}
		g := e.guard(t)
		if failure := cmp.Or(w.broken, g.broken); failure != nil {
			t.fail(failure)
			return nil
		}
		if len(g.trees) == 0 && !t.needsSnapshot() {
			t.await(work)
			return nil
		}
		seq := e.history.Seq
		orderRepeatable(t, &effect.Snapshot{Since: g.trees}, func(r effect.SnapshotResult) {
			t.before = observation{tree: r.Tree, seq: seq, step: e.steps}
			if hold := e.stale(t, g, r.Diffs); hold != nil {
				work = func() *wait { return &wait{hold: hold} }
			}
			t.await(work)
		})
		return nil
	})
}

// needsSnapshot reports whether something will need the tree from before the task.
func (t *task) needsSnapshot() bool {
	if len(t.claim.writes) > 0 && !t.traits().AppliesPatches {
		return true
	}
	plan := t.frame.plan
	reviewed := t.engine.reviewed
	if reviewed[plan] == nil {
		reviewed[plan] = reviewedIn(plan.Body, map[string]bool{})
	}
	// Checks and reviews bring back the tree that they judged.
	return reviewed[plan][t.stage.Name] || !t.traits().Judges && t.provesFresh()
}

// reviewedIn adds the names in the `of` of the block's reviews, callees aside.
func reviewedIn(b *ir.Block, names map[string]bool) map[string]bool {
	for _, s := range b.Stages {
		for _, ref := range s.Of {
			names[ref.Name] = true
		}
		if s.Body != nil {
			reviewedIn(s.Body, names)
		}
	}
	return names
}

// runEffect runs a stage that is one effect, safe to repeat. Unless the effect
// fails, the stage ends ok with what result returns.
func runEffect[R any](t *task, started history.Started, e effect.Yielding[R], result func(R) history.Ended) {
	if t.replay() {
		return
	}
	t.admit(func() *wait {
		if w := t.outOfTime(); w != nil {
			return w
		}
		t.startWith(started)
		orderRepeatable(t, e, func(r R) {
			ended := result(r)
			ended.State = history.OK
			t.end(ended)
		})
		return nil
	})
}
