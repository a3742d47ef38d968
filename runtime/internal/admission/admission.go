// Package admission is each host's part in a generated plan: it passes a planner's
// reply to the function that the host was given, since the runtime has no compiler.
package admission

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/site"
	"dzplan/runtime/run"
)

// Require refuses a program that has a planner if nothing can admit its plan.
func Require(program *ir.Program, admit run.Admitter) error {
	if admit != nil {
		return nil
	}
	for _, at := range site.All(program) {
		if at.Planner() != "" {
			failure := run.Failf(run.BadUsage,
				"%s.%s runs a generated plan, but this host has no Admit function; pass admit.Plan in its options", at.Kind, at.Qualified)
			failure.Range = at.Range
			return failure
		}
	}
	return nil
}

// A Host has what an admission needs besides the order.
type Host struct {
	Program *ir.Program
	Admit   run.Admitter
	InGit   bool
}

// Call carries out a call with callModel. If it is a planner's, it then submits the reply.
func (h Host) Call(
	ctx context.Context, call *effect.Call, callModel func(*effect.Call) (effect.CallResult, error),
) (effect.CallResult, error) {
	if call.Proposal == nil {
		return callModel(call)
	}
	if err := Require(h.Program, h.Admit); err != nil {
		return effect.CallResult{}, err
	}
	out, err := callModel(call)
	if err != nil || out.Reply != nil && out.Reply.Fault != nil {
		return out, err
	}
	proposal := *call.Proposal
	proposal.Program = h.Program
	proposal.InGit = h.InGit
	if out.Reply != nil {
		proposal.Text = out.Reply.Text
	}
	// The reply is paid for and admission is brief, so an interrupt waits for it.
	out.Admission = new(h.Admit(context.WithoutCancel(ctx), proposal))
	return out, nil
}
