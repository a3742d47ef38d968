package flow

import (
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

const (
	// forever is the timeout of a job: the worker holds it to its stage's own.
	forever = 10 * 365 * 24 * time.Hour

	// A call that waits in its queue asks whether any worker has its backend:
	// after firstPatience, and then ever more rarely, since each time puts its job
	// in the history again.
	firstQueueTimeout  = 15 * time.Second
	queueTimeoutGrowth = 16
	pingTimeout        = 10 * time.Second
)

var noRetry = &temporal.RetryPolicy{MaximumAttempts: 1} // the engine owns retries, and pays for them

// perform has a worker do a job, at most once.
func (inv *invocation) perform(ctx workflow.Context, f *pendingOrder, job Job) Report {
	options := workflow.ActivityOptions{
		TaskQueue: inv.queues.Commands(), Summary: string(job.Order.Stage), RetryPolicy: noRetry,
		StartToCloseTimeout: forever, HeartbeatTimeout: HeartbeatTimeout, WaitForCancellation: true,
	}
	b := f.backend
	if b != nil {
		options.TaskQueue, options.ScheduleToStartTimeout = inv.queues.Calls(b), firstQueueTimeout
	}
	for inv.taskPayload.reserve(ctx, payloadCost(f.size)) == nil {
		report := Report{Outcome: job.Order.NewOutcome()}
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), Perform, job).Get(ctx, &report)
		timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
		switch failure := report.Outcome.Failure; {
		case failure != nil && failure.Reason == run.StorageFailed:
			inv.abort(failure)
			if !report.NotStarted {
				report.Outcome.Failure, report.Outcome.Interrupted = nil, true
				return report
			}
			return Report{Outcome: f.notStarted()}
		case report.NotStarted: // its worker was shutting down
		case err == nil:
			return report
		case temporal.IsCanceledError(err): // in its queue: a worker always reports
		case timedOut && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START:
			if !inv.hasWorker(ctx, b) {
				return Report{Outcome: effect.Outcome{Result: refusedCall(inv.queues.NoWorkerHint(b))}}
			}
			options.ScheduleToStartTimeout *= queueTimeoutGrowth
		default:
			if !timedOut { // the report could not be stored
				inv.abort(err)
			}
			return Report{Outcome: effect.Outcome{Status: effect.Status{Interrupted: true}}}
		}
	}
	return Report{Outcome: f.notStarted()}
}

// hasWorker tells a backend whose workers are busy from one that has none.
func (inv *invocation) hasWorker(ctx workflow.Context, b *ir.Backend) bool {
	if ping := inv.pings[b.Name]; ping == nil || ping.IsReady() {
		shared, _ := workflow.NewDisconnectedContext(ctx)
		inv.pings[b.Name] = workflow.ExecuteActivity(workflow.WithActivityOptions(shared, workflow.ActivityOptions{
			TaskQueue: inv.queues.Presence(b), ScheduleToStartTimeout: pingTimeout, StartToCloseTimeout: pingTimeout,
			RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 2},
		}), Ping)
	}
	return inv.pings[b.Name].Get(ctx, nil) == nil
}
