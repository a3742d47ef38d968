package runcmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/runtime/run"
)

// ExitStillRunning is the exit status of a wait whose time is up, as of timeout(1).
const ExitStillRunning = 124

func newWait(connect Connect) *cobra.Command {
	f := &flags{}
	var limit cli.Duration
	cmd := &cobra.Command{
		Use:   "wait [ID]",
		Short: "Wait until a run stops, and report as it would",
		Long: `Wait returns when a run has completed, failed, paused or been stopped, and its notify
commands have ended. It has the output and the exit status of the run itself. Stopping it
leaves the run alone. Without an ID it takes the run that was last active.

` + exitCodes + `
It is 124 if the run is still going when --timeout has passed.`,
		Example: `  dzplan run fix.plan.hcl --arg task=x --detach --run-id fix
  dzplan wait fix --json`,
		Args: cli.Arguments("[ID]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				id, err := rn.namedOrLatest(args)
				if err != nil {
					return nil, err
				}
				return rn.waitFor(ctx, id, time.Duration(limit))
			})
		},
	}
	f.registerControl(cmd, "end stdout with the result as one line of JSON")
	f.set.Var(&limit, "timeout", "give up after `DURATION` (default: never)")
	return cmd
}

func (rn *runner) waitFor(ctx context.Context, id string, limit time.Duration) (*run.Result, error) {
	rn.id = id
	waiting := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	v, err := rn.host.Wait(waiting, id)
	if ctx.Err() != nil {
		rn.console.print("Stopped waiting; run " + id + " is not affected.")
		return nil, reported{cli.InterruptedExit(ctx)}
	}
	if err != nil {
		return nil, err
	}
	rn.adopt(v)
	rn.view = func() *run.View { return v }
	if err := rn.dialect.adapt(v.Program); err != nil {
		return nil, err
	}
	if v.Result != nil && v.Status != run.Running {
		return v.Result, nil
	}
	cli.MarkOpenCallsUnpriced(v)
	result := &run.Result{ID: id, Status: v.Status, Spent: v.Spent, Debts: v.Debts, Mocked: rn.mocked}
	if v.Status == run.Running {
		return nil, rn.reportRunning(result, ExitStillRunning)
	}
	result.Failure = run.Failf(run.Signalled, "the run's process was killed")
	return result, nil
}
