package engine

import (
	"slices"
	"strings"

	"dzplan/internal/kind"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

func (t *task) userWorkLostFailure(lost []effect.FileChange, undeclared []effect.FileName) *run.Failure {
	names := make([]effect.FileName, len(lost))
	for i, f := range lost {
		names[i] = f.Path
	}
	failure := run.Failf(run.UserWorkLost, "your uncommitted work was discarded while it ran: %s", shortList(names))
	if t.engine.sharedCheckout {
		failure.Detail += "; `dzplan revert --all " + t.engine.history.Settings.ID + "` restores it"
	}
	others := slices.DeleteFunc(slices.Clone(undeclared), func(name effect.FileName) bool { return slices.Contains(names, name) })
	if len(others) > 0 {
		failure.Detail += "; these also changed outside its `writes`: " + shortList(others)
	}
	return failure
}

// failIfStillLost ends a stage whose earlier call discarded a person's work that is
// still gone, since another call could only fail too. It reports whether it did.
func (t *task) failIfStillLost() bool {
	in := t.instance()
	if in == nil || in.LostWork == nil {
		return false
	}
	ended := *in.LostWork
	ended.Lost = t.engine.provenance().StillLost(ended.Lost, t.before.tree)
	if len(ended.Lost) == 0 {
		return false
	}
	if in.Key != t.key || in.RedoSeq > in.Calls[len(in.Calls)-1].Seq { // the earlier reply is no longer wanted
		ended = history.Ended{State: history.Failed, Before: ended.Before, Lost: ended.Lost, AlsoLost: ended.AlsoLost}
	}
	ended.Failure = t.userWorkLostFailure(ended.Lost, nil)
	t.start()
	t.end(ended)
	return true
}

// restoreUserWork puts back a person's work that the stages in e.restoring discarded, and then calls then.
func (e *Engine) restoreUserWork(then func()) {
	if len(e.restoring) == 0 {
		then()
		return
	}
	e.runTask.observe(e.root.workspace, func(seen observation) {
		e.putBack(e.changesToRestore(seen.tree), func() {
			e.recordRestored()
			then()
		})
	}, e.stopAfter)
}

// changesToRestore returns the changes that undo the losses which a tree still has.
func (e *Engine) changesToRestore(tree effect.Tree) []effect.FileChange {
	var changes []effect.FileChange
	for _, in := range e.restoring {
		for _, lost := range e.provenance().StillLost(in.LostWork.Discarded(), tree) {
			if !hasPath(changes, lost.Path) {
				changes = append(changes, effect.FileChange{Path: lost.Path, Before: lost.After, After: lost.Before})
			}
		}
	}
	return changes
}

func hasPath(changes []effect.FileChange, path effect.FileName) bool {
	return slices.ContainsFunc(changes, func(c effect.FileChange) bool { return c.Path == path })
}

func (e *Engine) putBack(changes []effect.FileChange, then func()) {
	if len(changes) == 0 {
		then()
		return
	}
	restore := &effect.Restore{Missing: effect.VerifyResult{Files: changes}, UserWork: true}
	order(e.runTask, restore, func(status effect.Status, r effect.RestoreResult) {
		switch {
		case status.Interrupted || status.Failure != nil:
			e.stopAfter(status)
		case len(r.Problems) > 0:
			detail := strings.Join(r.Problems, "; ")
			e.result = &frameResult{failure: run.Failf(run.HostFailed, "cannot restore your uncommitted work: %s", detail)}
		default:
			e.runTask.observe(e.root.workspace, func(observation) { then() }, e.stopAfter)
		}
	})
}

// recordRestored notes that a person's work is back. It keeps an agent's reply if it can,
// since another call would cost money and might discard the same work.
func (e *Engine) recordRestored() {
	for _, in := range e.restoring {
		restored := &history.Restored{}
		for _, c := range in.LostWork.Discarded() {
			restored.UserFiles = append(restored.UserFiles, c.Path)
		}
		e.record(history.Fact{Stage: in.Address, Restored: restored})
	}
	for _, in := range e.stoppedByLoss {
		fact := history.Fact{Stage: in.Address, Ended: resultWithoutLoss(in)}
		if fact.Ended == nil {
			fact.Forgot = &history.Forgot{}
		}
		e.record(fact)
	}
}

// resultWithoutLoss returns the result of a stage whose loss was undone, or nil if it must run again.
func resultWithoutLoss(in *history.Instance) *history.Ended {
	ended := *in.Ended
	isLost := func(path effect.FileName) bool { return hasPath(ended.Discarded(), path) }
	ended.Files = slices.DeleteFunc(slices.Clone(ended.Files), isLost)
	ended.Undeclared = slices.DeleteFunc(slices.Clone(ended.Undeclared), isLost)
	didNothingElse := len(in.Writes) > 0 && len(ended.Files) == 0
	if ended.IfAccepted != history.OK || didNothingElse || kind.Of(in.Kind).Judges {
		return nil
	}
	if len(ended.Undeclared) > 0 {
		failure := undeclaredWriteFailure(in.Writes, ended.Undeclared)
		failure.Stage = in.Address
		failure.Range = ended.Failure.Range
		ended.Failure = failure
		return &ended
	}
	ended.State = history.OK
	ended.Failure = nil
	ended.IfAccepted = ""
	return &ended
}

// warnOfAllowedLosses names a person's discarded work if the run's own failure does not.
func (e *Engine) warnOfAllowedLosses(failure *run.Failure) {
	for _, in := range e.history.Order {
		if in.LostWork == nil || in.Ended == nil || failure != nil && failure.Stage == in.Address {
			continue
		}
		isSame := func(w history.Warning) bool { return w.Kind == run.DiscardedWork && w.Stage == in.Address }
		if !slices.ContainsFunc(e.history.Warnings, isSame) {
			warning := &run.Warning{Stage: in.Address, Kind: run.DiscardedWork, Detail: in.LostWork.Failure.Detail}
			e.record(history.Fact{Stage: in.Address, Warned: warning})
		}
	}
}
