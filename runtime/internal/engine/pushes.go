package engine

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// notePushes reports where a call pushed to. It returns the stage's result,
// which is a failure under an `every` rule, since the push bypassed that rule's check.
func (t *task) notePushes(destinations []string, ended history.Ended) history.Ended {
	if len(destinations) == 0 {
		return ended
	}
	list := shortList(destinations)
	t.record(history.Fact{Warned: &run.Warning{Stage: t.addr, Kind: run.Pushed, Detail: list}})
	i := slices.IndexFunc(t.frame.rules, func(r *rule) bool { return r.Form == ir.FormAfter })
	if i < 0 || ended.State == history.Failed {
		return ended
	}
	ended.IfAccepted = ended.State
	ended.State = history.Failed
	ended.Failure = run.Failf(run.InvariantBroken,
		"invariant %q: there was a push to %s while it ran; "+
			"put the agent in a sandbox, or accept the stage if the push was yours", t.frame.rules[i].Name, list)
	return ended
}

func (t *task) hasPushed() bool {
	return slices.ContainsFunc(t.engine.history.Warnings, func(w history.Warning) bool {
		return w.Stage == t.addr && w.Kind == run.Pushed
	})
}
