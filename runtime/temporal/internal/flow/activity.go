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
	firstPatience  = 15 * time.Second
	patienceGrowth = 16
	pingTimeout    = 10 * time.Second
)

var once = &temporal.RetryPolicy{MaximumAttempts: 1} // the engine owns retries, and pays for them

// perform has a worker do a job, at most once.
func (s *invocation) perform(ctx workflow.Context, f *flight, job Job) Report {
	options := workflow.ActivityOptions{
		TaskQueue: s.queues.Commands(), Summary: string(job.Order.Stage), RetryPolicy: once,
		StartToCloseTimeout: forever, HeartbeatTimeout: HeartbeatTimeout, WaitForCancellation: true,
	}
	b := f.backend
	if b != nil {
		options.TaskQueue, options.ScheduleToStartTimeout = s.queues.Calls(b), firstPatience
	}
	for s.load.admit(ctx, weigh(f.size)) == nil {
		report := Report{Outcome: job.Order.NewOutcome()}
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), Perform, job).Get(ctx, &report)
		timeout, timedOut := errors.AsType[*temporal.TimeoutError](err)
		switch failure := report.Outcome.Failure; {
		case failure != nil && failure.Reason == run.StorageFailed:
			s.stumble(failure)
			if !report.Unbegun {
				report.Outcome.Failure, report.Outcome.Interrupted = nil, true
				return report
			}
			return Report{Outcome: f.unbegun()}
		case report.Unbegun: // its worker was shutting down
		case err == nil:
			return report
		case temporal.IsCanceledError(err): // in its queue: a worker always reports
		case timedOut && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START:
			if !s.present(ctx, b) {
				return Report{Outcome: effect.Outcome{Result: refusedCall(s.queues.Absent(b))}}
			}
			options.ScheduleToStartTimeout *= patienceGrowth
		default:
			if !timedOut { // the report could not be stored
				s.stumble(err)
			}
			return Report{Outcome: effect.Outcome{Status: effect.Status{Interrupted: true}}}
		}
	}
	return Report{Outcome: f.unbegun()}
}

// present tells a backend whose workers are busy from one that has none.
func (s *invocation) present(ctx workflow.Context, b *ir.Backend) bool {
	if ping := s.pings[b.Name]; ping == nil || ping.IsReady() {
		shared, _ := workflow.NewDisconnectedContext(ctx)
		s.pings[b.Name] = workflow.ExecuteActivity(workflow.WithActivityOptions(shared, workflow.ActivityOptions{
			TaskQueue: s.queues.Presence(b), ScheduleToStartTimeout: pingTimeout, StartToCloseTimeout: pingTimeout,
			RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 2},
		}), Ping)
	}
	return s.pings[b.Name].Get(ctx, nil) == nil
}
