package main

import (
	"errors"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal"
)

func newWorker(c *cluster) *cobra.Command {
	var w temporal.Worker
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Carry out the stages of a task queue's runs",
		Long: `Worker carries out stages until it is signalled. Its backends come from the
dzplan.hcl that it starts beside, and its credentials and secret inputs from its
environment. Whoever can start a workflow on its task queue can run commands as it.`,
		Args: cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if w.Slots < 1 {
				return cli.Usagef("--slots must be at least 1")
			}
			w.Project, err = cli.ProjectRoot(w.Project)
			if err != nil {
				return err
			}
			options := compiler.Options{Project: w.Project}
			if cmd.Flags().Changed("project") {
				options.Dir = w.Project
			}
			project, diags := compiler.Project(options)
			cli.PrintDiagnostics(cmd.ErrOrStderr(), diags)
			if diags.Has(diag.Error) {
				return cli.Exit(cli.ExitUsage)
			}
			w.Backends = project.Backends
			ctx, stop := cli.UntilSignal(cmd.Context())
			defer stop()
			return withExitCode(w.Serve(ctx, c.Options))
		},
	}
	cli.ProjectFlag(cmd, &w.Project)
	cmd.Flags().IntVar(&w.Slots, "slots", 4, "run up to `N` commands, and N calls of each backend, at once")
	cmd.Flags().StringVar(&w.Dir, "dir", "",
		"the `DIR` for checkouts and logs (default: dzplan/workers in the user's cache)")
	return cmd
}

// withExitCode gives a failure the exit status that the run command would.
func withExitCode(err error) error {
	failure, ok := errors.AsType[*run.Failure](err)
	if ok && (failure.Reason == run.BadUsage || failure.Reason == run.RunNotFound) {
		return cli.Usagef("%s", failure.Detail)
	}
	return err
}
