package main

import (
	"slices"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
)

func newCompile() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "compile PLAN",
		Short: "Print a plan's checked IR as JSON",
		Long: `Print a plan's checked IR as JSON, with the plans it calls and the files it reads.

The digest changes only with the plan's meaning: not with its layout, comments,
order, file name or line ends. A plan with errors prints them and exits with 1.`,
		Example: "  dzplan compile fix.plan.hcl | jq -r .digest",
		Args:    cli.Arguments("PLAN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			plan, err := cli.Request{Root: root}.Load(args[0])
			if err != nil {
				return err
			}
			// The IR does not depend on inputs, so none is missing.
			diags := slices.DeleteFunc(plan.Diagnostics, func(d diag.Diagnostic) bool {
				return d.Severity == diag.Inconclusive
			})
			cli.PrintDiagnostics(cmd.ErrOrStderr(), diags)
			if diags.Has(diag.Error) {
				return cli.Exit(cli.ExitFailed)
			}
			return safetext.WriteIndentedJSON(cmd.OutOrStdout(), plan.Program)
		},
	}
	cli.ProjectFlag(cmd, &project)
	return cmd
}
