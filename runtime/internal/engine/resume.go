package engine

import (
	"errors"
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// CheckChanges reports a change that names nothing it could act on, or an
// answer of the wrong type. A host calls it before it touches the run.
func CheckChanges(h *history.History, c run.Changes) error {
	if c.Restore && c.AcceptTree {
		return errors.New("--restore puts missing work back and --accept-tree goes on without it; choose one")
	}
	for _, p := range c.Redo {
		if found, hint := findInstances(h, p, func(*history.Instance) bool { return true }); found == nil {
			return fmt.Errorf("--redo %s: no such stage has run%s", p, hint)
		}
	}
	for _, p := range c.Accept {
		if namesChangedJudge(h, p) || namesMovedTarget(h, p) || NamesProjectFile(h, p, provenance.Of(h).ProjectFileWriters()) {
			continue
		}
		if found, hint := findAcceptable(h, p); found == nil {
			return fmt.Errorf("--accept %s: no such stage has failed, said no or been interrupted, "+
				"and the project has no such file%s", p, hint)
		}
	}
	for _, a := range c.Answers {
		pauses, hint := findInstances(h, a.Pause, isAsking)
		if pauses == nil {
			return fmt.Errorf("--arg %s: no such pause is waiting%s", a.Pause, hint)
		}
		for _, in := range pauses {
			if _, err := values.ParseArg(in.Hold.Answer, a.Text); err != nil {
				return fmt.Errorf("--arg %s: %w", a.Pause, err)
			}
		}
	}
	return nil
}

// findInstances returns the eligible instances that p names or, if there are none, the
// tail of a message that suggests others.
func findInstances(h *history.History, p ir.Pattern, eligible func(*history.Instance) bool) (found []*history.Instance, hint string) {
	var others []string
	for _, in := range h.Order {
		switch {
		case !eligible(in):
		case p.Match(in.Address, in.Name):
			found = append(found, in)
		default:
			others = append(others, in.Name, string(in.Address))
		}
	}
	if found == nil && others != nil {
		hint = "; " + spell.Hint(string(p), others)
	}
	return found, hint
}

// resume closes the calls that the last invocation left open, and makes a person's changes.
func (e *Engine) resume(c run.Changes, conversations map[ir.Address]string) {
	failed := map[ir.Address]bool{}
	if closed := e.history.Closed; closed != nil {
		for _, addr := range closed.FailedStages {
			failed[addr] = true
		}
	}
	e.record(history.Fact{Resumed: &history.Resumed{Digest: e.program.Digest, Changes: c}})

	var redone []ir.Address
	for _, in := range e.history.Order {
		if matchesAny(c.Redo, in) {
			redone = append(redone, in.Address)
		}
	}
	accepted := acceptedBy(e.history, c)
	var retried map[ir.Address]bool
	if c.RetryFailed {
		retried = e.stagesToRetry(accepted)
	}
	var redoneContainers, acceptedContainers []ir.Address // each is met before all that is in it
	for _, in := range e.history.Order {
		if call := in.OpenCall(); call != nil {
			e.record(history.Fact{Stage: in.Address, Called: e.lostCall(call, conversations[in.Address])})
		}
		contains := func(container ir.Address) bool { return container.Contains(in.Address) }
		isContainer := kind.Of(in.Kind).Body != kind.NoBody
		halted := in.Ended != nil && in.Ended.By == in.Address
		switch {
		case matchesAny(c.Redo, in) || slices.ContainsFunc(redoneContainers, contains):
			if isContainer {
				redoneContainers = append(redoneContainers, in.Address)
			}
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{Redo: true, Inside: !matchesAny(c.Redo, in)}})
		case retried[in.Address]:
			// A command keeps its protection against running twice. An apply here landed only in a worktree that is dropped.
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{Redo: true, Inside: !kind.Of(in.Kind).AppliesPatches}})
		case slices.ContainsFunc(AllAccepted(c), func(p ir.Pattern) bool { return acceptsJudgeOf(e.history, in, p) }):
			e.trusting[in.Address] = true
		case accepted[in]:
			if isContainer {
				acceptedContainers = append(acceptedContainers, in.Address)
			}
			e.accept(in)
		case slices.ContainsFunc(acceptedContainers, contains): // its failure stands
		case failed[in.Address] && c.Restore && in.LostWork != nil && in.Ended != nil:
			e.stoppedByLoss = append(e.stoppedByLoss, in)
		case failed[in.Address] && wroteUndeclared(in):
			e.retrying[in.Address] = true
		case failed[in.Address], halted && slices.ContainsFunc(redone, in.Address.Contains):
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{}})
		case isAsking(in):
			for _, a := range e.history.Answers {
				if a.Pause.Match(in.Address, in.Name) {
					e.answers[in.Address] = a
				}
			}
		}
		if c.Restore && in.LostWork != nil {
			e.restoring = append(e.restoring, in)
		}
	}
}

func isAsking(in *history.Instance) bool { return in.Hold != nil && in.Hold.Reason == run.PlanPause }

func matchesAny(patterns []ir.Pattern, in *history.Instance) bool {
	return slices.ContainsFunc(patterns, func(p ir.Pattern) bool { return p.Match(in.Address, in.Name) })
}
