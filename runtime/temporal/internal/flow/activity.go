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
	// forever is a job's timeout in Temporal. The worker enforces the stage's own.
	forever = 10 * 365 * 24 * time.Hour

	// When a call has been queued for firstQueueTimeout, the workflow checks that
	// some worker has its backend, and queues it again. Each time adds the job to
	// the history again, so the timeout grows quickly.
	firstQueueTimeout  = 15 * time.Second
	queueTimeoutGrowth = 16
	pingTimeout        = 10 * time.Second
	steerTimeout       = 5 * time.Second
	checkTimeout       = time.Minute
)

var noRetry = &temporal.RetryPolicy{MaximumAttempts: 1} // the engine owns retries, and pays for them

// perform has a worker run a job, at most once.
func (inv *invocation) perform(ctx workflow.Context, p *pendingOrder, job Job) Report {
	options := workflow.ActivityOptions{
		TaskQueue: inv.queues.Commands(), Summary: string(job.Order.Stage), RetryPolicy: noRetry,
		StartToCloseTimeout: forever, HeartbeatTimeout: HeartbeatTimeout, WaitForCancellation: true,
	}
	if p.backend != nil {
		options.TaskQueue = inv.queues.Calls(p.backend)
		options.ScheduleToStartTimeout = firstQueueTimeout
	}
	for inv.payload.reserve(ctx, payloadCost(p.size)) == nil {
		report := Report{Outcome: job.Order.NewOutcome()}
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), Perform, job).Get(ctx, &report)
		timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
		failure := report.Outcome.Failure
		switch {
		case failure != nil && failure.Reason == run.StorageFailed:
			inv.abort(failure)
			if report.NotStarted {
				return Report{Outcome: p.notStarted()}
			}
			report.Outcome.Failure = nil
			report.Outcome.Interrupted = true
			return report
		case report.NotStarted: // its worker was shutting down, so queue it again
		case err == nil:
			return report
		case temporal.IsCanceledError(err): // it was still queued, since a worker always reports
		case timedOut && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START:
			if !inv.hasWorker(ctx, p.backend) {
				return Report{Outcome: effect.Outcome{Result: refusedCall(inv.queues.NoWorkerHint(p.backend))}}
			}
			options.ScheduleToStartTimeout *= queueTimeoutGrowth
		case timedOut: // its worker was lost
			return Report{Outcome: interruptedOutcome()}
		default: // the report could not be stored
			inv.abort(err)
			return Report{Outcome: interruptedOutcome()}
		}
	}
	return Report{Outcome: p.notStarted()}
}

func interruptedOutcome() effect.Outcome {
	return effect.Outcome{Status: effect.Status{Interrupted: true}}
}

// gitActivity has any worker run a git operation that is safe to repeat.
func gitActivity[In, Out any](ctx workflow.Context, name string, request In, result *Out) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	return workflow.ExecuteActivity(ctx, name, request).Get(ctx, result)
}

// hasWorker reports whether any worker has a backend, even if all of them are busy.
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
