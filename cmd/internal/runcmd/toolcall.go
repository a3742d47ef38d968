package runcmd

import (
	"dzplan/cmd/internal/cli"
	"dzplan/lint"
	"dzplan/runtime/run"
)

// checkToolCall refuses a new run in which an MCP client would decide what only a person may.
// It judges the program that will run, so an edit of the plan cannot come in between.
func (rn *runner) checkToolCall(s run.Settings) error {
	call := cli.CurrentToolCall()
	if call == nil {
		return nil
	}
	if len(s.Answers) > 0 { // a loop-plan/1 plan has other names for its pauses
		return cli.Usagef("an input names a pause, which only a person can answer; leave it out, and the run will ask")
	}
	if s.Calls == nil {
		return cli.Usagef("a run that an MCP client starts needs a call budget")
	}
	report := lint.Check(rn.plan.Program, lint.Options{Inputs: rn.plan.Inputs, Models: s.Models})
	if own := report.Cost.Budget.Calls; own != nil && float64(*s.Calls) > *own {
		return cli.Usagef("the plan's own call budget is %.0f, and only a person can raise it; ask for at most that", *own)
	}
	for _, d := range report.Dispatches {
		if d.Debt && !d.Never && !call.AllowDebt {
			return cli.Usagef(`%s %s has same_family = "debt", from the plan, an input or dzplan.hcl, and only a person can allow that; `+
				"do without it, or ask the person to start this run, or the server with --allow-debt", d.Kind, d.Name)
		}
	}
	return nil
}
