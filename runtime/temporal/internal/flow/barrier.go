package flow

import (
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// checkOnce is the timeout that makes a barrier check its files only once.
const checkOnce = time.Millisecond

// barrier waits for files or for a command to succeed. A worker's checkout does not
// see what other stages write, so the job is started again whenever the workspace
// changes. A barrier for files uses no worker between two checks.
func (inv *invocation) barrier(ctx workflow.Context, p *pendingOrder, e *effect.Barrier) effect.Outcome {
	workspace := inv.Workspaces[p.Workspace]
	deadline := workflow.Now(ctx).Add(e.Timeout)
	remaining := func() time.Duration { return max(deadline.Sub(workflow.Now(ctx)), checkOnce) }
	pollsCommand := len(e.Argv) > 0
	for {
		attempt := *e
		attempt.Timeout = checkOnce
		if pollsCommand {
			attempt.Timeout = remaining()
		}
		job := inv.job(p.Header, &attempt)
		changed := func() bool { return workspace.Tree != job.At.Tree }

		jobCtx, stop := workflow.WithCancel(ctx)
		workflow.Go(jobCtx, func(ctx workflow.Context) {
			if pollsCommand && workflow.Await(ctx, changed) == nil {
				stop()
			}
		})
		report := inv.perform(jobCtx, p, job)
		stop()

		out := report.Outcome
		if out.Interrupted && changed() && ctx.Err() == nil && !inv.interrupted {
			continue
		}
		if out.Failure == nil || out.Failure.Reason != run.BarrierTimeout {
			inv.applyReport(ctx, job, report)
			return out
		}
		again := changed()
		if !again && remaining() > checkOnce {
			var err error
			again, err = workflow.AwaitWithTimeout(ctx, remaining(), changed)
			if err != nil {
				return interruptedOutcome()
			}
		}
		if !again { // report the stage's timeout, not that of the last attempt
			out.Failure.Detail = strings.Replace(out.Failure.Detail, attempt.Timeout.String(), e.Timeout.String(), 1)
			return out
		}
	}
}
