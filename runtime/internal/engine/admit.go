package engine

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/policy"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// await puts the task on the waiting list, with its next step.
func (t *task) await(next step) { t.engine.scheduler.add(t, next) }

// advance lets a waiting task take its next step, if it still may.
func (t *task) advance() *wait {
	e := t.engine
	if t.cleansUp() {
		return t.advanceFinally()
	}
	if e.cleanup.unwinding {
		return cmp.Or(t.wait, &wait{})
	}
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
	if w != nil && w.hold != nil {
		t.unlock() // it may wait for days
		t.releaseTurn()
	}
	return w
}

func (t *task) hold(reason run.Reason, detail string) *run.Hold {
	return &run.Hold{Reason: reason, Stage: t.addr, Name: t.name, Detail: detail}
}

// holdUntilResumed returns a wait that nothing in this invocation can end.
func (t *task) holdUntilResumed(hold *run.Hold) *wait {
	t.releaseLease()
	t.next = func() *wait { return &wait{hold: hold} }
	return t.next()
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

// admit queues the task's work for when its workspace exists and no stage with
// an overlapping claim is in its way.
func (t *task) admit(work step) {
	t.claim.guarded = t.guardedPaths()
	t.claims = t.neededClaims()
	t.await(func() *wait {
		w := t.frame.workspace
		switch {
		case !w.restore(), !t.engine.cleanup.unwinding && !t.acquireClaims(): // the holders of claims have then stopped
			return &wait{}
		case w.broken != nil:
			t.fail(w.broken)
		default:
			t.await(work)
		}
		return nil
	})
}

// admitAttempt is admit for work that is one attempt, and has no conditions of its own.
func (t *task) admitAttempt(attempt step) {
	t.admit(func() *wait { return t.beforeAttempt(attempt) })
}

// beforeAttempt does what precedes each attempt of a stage: its services start, its paths are
// locked, the tree is observed, and its rules are checked on that tree.
func (t *task) beforeAttempt(attempt step) *wait {
	if w, ok := t.joinServices(); !ok {
		return w
	}
	return t.onFreshTree(func() *wait {
		if !t.confirmServices() {
			return nil
		}
		if w, ok := t.guard(); !ok {
			return w
		}
		return attempt()
	})
}

// onFreshTree locks the task's paths, observes the tree if that will matter,
// and takes the next step once. If that has to wait, the task goes back to the
// step that it is taking now, since the tree may change meanwhile.
func (t *task) onFreshTree(next step) *wait {
	if t.awaitLock() {
		return nil
	}
	if !t.needsSnapshot() {
		return next()
	}
	current := t.next
	t.observe(t.frame.workspace, func(seen observation) {
		t.before = seen
		t.await(func() *wait {
			t.next = current
			return next()
		})
	}, t.retryOrFail)
	return nil
}

// needsSnapshot reports whether something will need the tree from before the task.
func (t *task) needsSnapshot() bool {
	traits := t.traits()
	if traits.CallsModel || len(t.claim.writes) > 0 && !traits.AppliesPatches {
		return true
	}
	if len(t.uses) > 0 && t.givesFreshVerdict() {
		return true
	}
	if t.stage.Attrs[kind.AttrAttest] != nil || slices.ContainsFunc(t.guardedBy(), func(r *rule) bool { return r.Fresh }) {
		return true
	}
	plan := t.frame.plan
	reviewed := t.engine.reviewed
	if reviewed[plan] == nil {
		reviewed[plan] = reviewedIn(plan.Body, map[string]bool{})
	}
	// A check brings back the tree that it judged.
	return reviewed[plan][t.stage.Name] || !traits.Judges && t.provesFresh()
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
func runEffect[R any](t *task, start func(), e effect.Yielding[R], result func(R) history.Ended) {
	admitEffect(t, func() *wait {
		start()
		orderRepeatable(t, e, func(r R) {
			ended := result(r)
			ended.State = history.OK
			t.end(ended)
		})
		return nil
	})
}

// admitEffect queues the attempt of a stage that is one effect, unless its result is on record.
func admitEffect(t *task, attempt step) {
	if t.replay() {
		return
	}
	t.awaitTurn(func() {
		t.admit(func() *wait {
			if w := t.outOfTime(); w != nil {
				return w
			}
			return t.beforeAttempt(attempt)
		})
	})
}

// recordGiven notes the authors of what a command or an apply is given.
func (t *task) recordGiven(authors policy.Authors) {
	if !authors.None() {
		t.record(history.Fact{Given: &authors})
	}
}
