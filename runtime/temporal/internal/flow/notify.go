package flow

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// Notify is the name of the activity that takes a NotifyRequest and returns its warnings.
const Notify = "dzplan.notify"

// A NotifyRequest asks for `notify` commands to be run in a worker's project.
type NotifyRequest struct {
	Plan      string         `json:"plan"`
	Notifiers []*ir.Notifier `json:"notifiers"`
	Result    run.Result     `json:"result"`
}

// notify has a worker report how the invocation ended, at most once.
func (inv *invocation) notify(ctx workflow.Context, result *run.Result) {
	request := NotifyRequest{Plan: inv.program.Plan.Name, Notifiers: inv.program.NotifiersOn(string(result.Status)), Result: *result}
	if len(request.Notifiers) == 0 {
		return
	}
	request.Result.Evidence = nil // it may be large, and is no part of the event
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ScheduleToStartTimeout: time.Minute, StartToCloseTimeout: forever, HeartbeatTimeout: HeartbeatTimeout, RetryPolicy: noRetry,
	})
	var warnings []run.Warning
	if err := workflow.ExecuteActivity(ctx, Notify, request).Get(ctx, &warnings); err != nil {
		warnings = []run.Warning{{Kind: run.NotifyFailed, Detail: "no worker finished the `notify` commands: " + err.Error()}}
	}
	result.Warnings = append(result.Warnings, warnings...)
}
