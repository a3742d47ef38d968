package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/lsp"
)

func newLSP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor with diagnostics, completion and more",
		Long: `Serve an editor by the Language Server Protocol, on standard input and output:
diagnostics and formatting for HCL and CUE plans, and for HCL also completion,
hover, go to definition and symbols. It runs nothing that a plan names.

Your editor starts it; docs/editors.md has the set-up.

The exit status is 0 if the editor asked for a shutdown before it left, and otherwise 1.`,
		Example: "  dzplan lsp   # as the command that an editor starts",
		Args:    cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			s := cli.StreamsOf(cmd)
			if cli.IsTerminal(s.In) {
				fmt.Fprintln(s.Err,
					"dzplan lsp is waiting for an editor's messages; see dzplan lsp --help. Ctrl-C ends it.")
			}
			return lsp.Serve(cmd.Context(), s.In, s.Out)
		},
	}
	cmd.Flags().Bool("stdio", false, "changes nothing; some editors pass it")
	return cmd
}
