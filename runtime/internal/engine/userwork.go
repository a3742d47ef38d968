package engine

import (
	"slices"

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
	others := slices.DeleteFunc(undeclared, func(name effect.FileName) bool { return slices.Contains(names, name) })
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
		ended = history.Ended{State: history.Failed, Before: ended.Before, Lost: ended.Lost}
	}
	ended.Failure = t.userWorkLostFailure(ended.Lost, nil)
	t.start()
	t.end(ended)
	return true
}
