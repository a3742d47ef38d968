package flow

import (
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// checkOnce is the timeout of a barrier that looks at its files once.
const checkOnce = time.Millisecond

// barrier waits. A worker's checkout does not see what other stages write, so
// the barrier begins again whenever the workspace changes. One that waits for
// files takes up no worker in between.
func (inv *invocation) barrier(ctx workflow.Context, f *pendingOrder, e *effect.Barrier) effect.Outcome {
	workspace, deadline := inv.Workspaces[f.Workspace], workflow.Now(ctx).Add(e.Timeout)
	left := func() time.Duration { return max(deadline.Sub(workflow.Now(ctx)), checkOnce) }
	for {
		look := *e
		look.Timeout = checkOnce
		if len(look.Argv) > 0 {
			look.Timeout = left()
		}
		job := inv.job(f.Header, &look)
		moved := func() bool { return workspace.Tree != job.At.Tree }

		watching, stop := workflow.WithCancel(ctx)
		workflow.Go(watching, func(ctx workflow.Context) {
			if len(look.Argv) > 0 && workflow.Await(ctx, moved) == nil {
				stop()
			}
		})
		report := inv.perform(watching, f, job)
		stop()

		out := report.Outcome
		switch closed := out.Failure != nil && out.Failure.Reason == run.BarrierTimeout; {
		case out.Interrupted && moved() && ctx.Err() == nil && !inv.interrupted:
		case !closed:
			inv.applyReport(ctx, job, report)
			return out
		case !moved() && left() > checkOnce:
			if changed, err := workflow.AwaitWithTimeout(ctx, left(), moved); err != nil {
				return effect.Outcome{Status: effect.Status{Interrupted: true}}
			} else if changed {
				continue
			}
			fallthrough
		case !moved():
			out.Failure.Detail = strings.Replace(out.Failure.Detail, look.Timeout.String(), e.Timeout.String(), 1)
			return out
		}
	}
}
