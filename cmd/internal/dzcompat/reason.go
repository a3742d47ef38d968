package dzcompat

import (
	"fmt"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/loopplan"
	"dzplan/runtime/run"
)

// The format's reasons for which dzplan has another word, or none.
const (
	TraceEmitRequired        run.Reason = "trace-emit-required"
	ModelUnroutable          run.Reason = "plan-model-unroutable"
	PathEscapesRoot          run.Reason = "artifact-path-escapes-root"
	SameFamilyRefused        run.Reason = "same-family-qe-refused"
	ReservationUnsatisfiable run.Reason = "reservation-unsatisfiable"
	ProbeFailed              run.Reason = "probe-failed"
	ForeignRunRefused        run.Reason = "foreign-run-refused"
	ResumeModelUnavailable   run.Reason = "resume-model-unavailable"
	BudgetExtensionExhausted run.Reason = "budget-extension-exhausted"
	WallExtensionExhausted   run.Reason = "wall-extension-exhausted"
	DispatchTimeout          run.Reason = "dispatch-timeout"
	DispatchDead             run.Reason = "dispatch-dead"
	PromptOverCeiling        run.Reason = "prompt-over-ceiling"
	VerdictUnparseable       run.Reason = "gate-verdict-unparseable"
)

// Refusal translates the reason for which a run was refused. Invalid is true if the
// cause is the command line or the plan's text.
func Refusal(reason run.Reason, resuming bool) (_ run.Reason, invalid bool) {
	switch {
	case reason == run.PlanInvalid, reason == run.BadUsage:
		return run.PlanInvalid, true
	case reason == run.NoRouteInstalled && resuming:
		return ResumeModelUnavailable, false
	case reason == run.NoRouteInstalled:
		return ProbeFailed, false
	case reason == run.RunNotFound, reason == run.JournalDamaged:
		return ForeignRunRefused, false
	}
	return reason, false
}

// Failure translates why a run failed. A reason that the format lacks is kept.
func (p *Plan) Failure(v *run.View, f run.Failure) run.Failure {
	if f.Reason == run.JoinUnmet {
		for s := range p.agents(v) {
			if s.Failure != nil && f.Stage.Contains(s.Address) {
				f.Reason = s.Failure.Reason // of the first branch that failed
				break
			}
		}
	}
	switch check := p.failedCheck(f); check.Requirement {
	case loopplan.DeliversFiles:
		f.Reason = run.DeliverableNotLanded
	case loopplan.CrossFamily:
		f.Reason = SameFamilyRefused
	case loopplan.Passes:
		gate := p.latest(v, check.Agent)
		reply := strings.TrimSpace(gate.Text)
		f.Reason = run.GateFailed
		f.Detail = fmt.Sprintf("the verdict of %s is FAIL", p.stages[gate.Name].ID)
		if loopplan.Verdict(gate.Text) == loopplan.Unreadable {
			f.Reason = VerdictUnparseable
			f.Detail = fmt.Sprintf(`the reply of %s must have one line "GATE: PASS" or "GATE: FAIL", and end with it`,
				p.stages[gate.Name].ID)
		}
		lines := strings.Split(reply, "\n")
		for _, line := range lines[max(0, len(lines)-8):] {
			f.Detail += fmt.Sprintf("\n%.300s", line)
		}
	}
	switch f.Reason {
	case run.Timeout:
		f.Reason = DispatchTimeout
	case run.CallFailed, run.InvalidOutput, run.RouteUnavailable:
		f.Reason = DispatchDead
	case run.ContextExhausted:
		f.Reason = PromptOverCeiling
	case run.PathEscape:
		f.Reason = PathEscapesRoot
	default:
	}
	return f
}

// failedCheck returns the check that caused a failure, or the zero Check.
func (p *Plan) failedCheck(f run.Failure) loopplan.Check {
	if f.Reason != run.GateFailed && f.Reason != run.NotConverged && f.Reason != run.BarrierTimeout {
		return loopplan.Check{}
	}
	return p.checks[string(f.Stage[strings.LastIndexByte(string(f.Stage), '.')+1:])]
}

// Redo returns the agent to ask again when a run is resumed: one whose reply
// failed a check, and would only fail it again.
func (p *Plan) Redo(v *run.View) []ir.Pattern {
	if v.Result == nil || v.Result.Failure == nil {
		return nil
	}
	if agent := p.latest(v, p.failedCheck(*v.Result.Failure).Agent); agent != nil {
		return []ir.Pattern{ir.Pattern(agent.Address)}
	}
	return nil
}

// Pause returns the format's state for a hold and, if a pause step is waiting,
// the name of the argument that answers it.
func (p *Plan) Pause(h run.Hold) (state, resumeArg string) {
	state, row := p.pause(h)
	if row == nil {
		return state, ""
	}
	return state, row.ResumeArg
}

func (p *Plan) pause(h run.Hold) (state string, row *loopplan.Pause) {
	switch {
	case h.Reason == run.BudgetExhausted && h.Limit == run.LimitTime:
		return "AWAITING_WALL_CLOCK", nil
	case h.Reason == run.BudgetExhausted:
		return "AWAITING_BUDGET", nil
	}
	for _, b := range p.Boundaries {
		if b.Pause != nil && b.Step.Stage == h.Name {
			return b.Pause.State, b.Pause
		}
	}
	return string(h.Stage), nil
}
