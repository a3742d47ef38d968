package flow

import (
	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
)

// preflight has one worker of each backend check it. It uses the presence queue, so
// that a busy worker answers too. A check that gets no answer finds nothing.
func (inv *invocation) preflight(ctx workflow.Context, e *effect.Preflight) effect.Outcome {
	var checks []workflow.Future
	for _, use := range e.Uses {
		checks = append(checks, workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			TaskQueue: inv.queues.Presence(inv.program.Backend(use.Backend)), RetryPolicy: noRetry,
			ScheduleToStartTimeout: pingTimeout, StartToCloseTimeout: checkTimeout,
		}), Check, use))
	}
	result := &effect.PreflightResult{Faults: make([]*backend.Fault, len(checks)), Limits: map[string][]effect.Limit{}}
	for i, check := range checks {
		var report CheckReport
		if check.Get(ctx, &report) == nil {
			result.Faults[i] = report.Fault
			result.Limits[e.Uses[i].Backend] = report.Limits
		}
	}
	return effect.Outcome{Result: result}
}
