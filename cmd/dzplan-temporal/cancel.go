package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
)

func newCancel(c *cluster) *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a run",
		Long: `Cancel stops a run that is running or paused, and waits until its stages have
stopped. What they have done is kept, and the run can still be resumed.`,
		Args: cli.Arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := cli.UntilSignal(cmd.Context())
			defer stop()
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			h, err := c.dial(ctx, root)
			if err != nil {
				return withExitCode(err)
			}
			v, err := h.Cancel(ctx, args[0])
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Run %s %s\n", args[0], v.Status)
			}
			return withExitCode(err)
		},
	}
	cli.ProjectFlag(cmd, &project)
	return cmd
}
