package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print dzplan's version",
		Example: `  dzplan version`,
		Args:    cli.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "dzplan %s (%s, %s, %s/%s)\n",
				cli.Version(), ir.Schema, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
