package engine

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/spell"
	"dzplan/internal/values"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/budget"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// CheckChanges reports a change that names nothing it could act on, or an
// answer of the wrong type. A host calls it before it touches the run.
func CheckChanges(h *history.History, c run.Changes) error {
	for _, p := range c.Redo {
		if found, hint := findInstances(h, p, func(*history.Instance) bool { return true }); found == nil {
			return fmt.Errorf("--redo %s: no such stage has run%s", p, hint)
		}
	}
	for _, p := range c.Accept {
		if namesChangedJudge(h, p) || namesMovedTarget(h, p) || NamesProjectFile(h, p, provenance.Of(h).ProjectFileWriters()) {
			continue
		}
		if found, hint := findInstances(h, p, acceptable); found == nil {
			return fmt.Errorf("--accept %s: only an interrupted command, an agent that failed for the files it wrote, "+
				"a commit whose branch moved, or a stage whose backend was changed can be accepted%s", p, hint)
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
func (e *Engine) resume(c run.Changes) {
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
	var redoneContainers []ir.Address // each is met before all that is in it
	for _, in := range e.history.Order {
		if call := in.OpenCall(); call != nil {
			e.record(history.Fact{Stage: in.Address, Called: lostCall(call.Calling)})
		}
		insideRedone := slices.ContainsFunc(redoneContainers, func(a ir.Address) bool { return a.Contains(in.Address) })
		halted := in.Ended != nil && in.Ended.By == in.Address
		switch {
		case matchesAny(c.Redo, in) || insideRedone:
			if kind.Of(in.Kind).Body != kind.NoBody {
				redoneContainers = append(redoneContainers, in.Address)
			}
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{Redo: true}})
		case slices.ContainsFunc(c.Accept, func(p ir.Pattern) bool { return acceptsJudgeOf(e.history, in, p) }):
			e.trusting[in.Address] = true
		case matchesAny(c.Accept, in) && acceptable(in):
			e.record(acceptance(in))
		case failed[in.Address], halted && slices.ContainsFunc(redone, in.Address.Contains):
			e.record(history.Fact{Stage: in.Address, Forgot: &history.Forgot{}})
		case isAsking(in):
			for _, a := range c.Answers {
				if a.Pause.Match(in.Address, in.Name) {
					e.answers[in.Address] = a.Text
				}
			}
		}
	}
}

// lostCall closes a call whose end nobody saw.
func lostCall(c history.Calling) *history.Called {
	spend := budget.Price(backend.Usage{}, nil, c.Metered)
	return &history.Called{Spend: spend, Families: c.Route.Families(), Interrupted: true, Lost: true}
}

// acceptance returns the fact that takes a person's word for a result.
func acceptance(in *history.Instance) history.Fact {
	fact := history.Fact{Stage: in.Address}
	switch {
	case in.Ended == nil:
		fact.Ended = &history.Ended{State: history.OK, Exit: &effect.Exit{}}
	case in.Ended.IfAccepted != "":
		ended := *in.Ended
		ended.State = ended.IfAccepted
		ended.Failure = nil
		ended.IfAccepted = ""
		fact.Ended = &ended
	default: // undeclared files, and no reply worth keeping
		fact.Forgot = &history.Forgot{Accepted: true}
	}
	return fact
}

func acceptable(in *history.Instance) bool {
	ended := in.Ended
	if ended == nil {
		traits := kind.Of(in.Kind)
		return in.StartSeq > 0 && traits.RunsCommand && !traits.Polls
	}
	wroteUndeclared := ended.Failure != nil && ended.Failure.Reason == run.UndeclaredWrite && ended.Before != ""
	return ended.IfAccepted != "" || wroteUndeclared || in.LostWork != nil
}

func isAsking(in *history.Instance) bool { return in.Hold != nil && in.Hold.Reason == run.PlanPause }

func matchesAny(patterns []ir.Pattern, in *history.Instance) bool {
	return slices.ContainsFunc(patterns, func(p ir.Pattern) bool { return p.Match(in.Address, in.Name) })
}
