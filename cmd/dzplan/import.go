package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/internal/safetext"
	"dzplan/internal/userfile"
)

func newImport() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "import PLAN",
		Short: "Turn a loop-plan/1 JSON plan into HCL",
		Long: `Import prints a loop-plan/1 plan as the HCL that dzplan runs for it, to be edited
from there on. Both have the same digest. A plan with errors prints them and exits with 1.`,
		Example: `  dzplan import triage.plan.json
  dzplan import triage.plan.json -o triage.plan.hcl`,
		Args: cli.Arguments("PLAN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := translateFile(cmd, args[0])
			if err != nil {
				return err
			}
			if output == "" || output == "-" {
				_, err = cmd.OutOrStdout().Write(text)
				return err
			}
			if err := createFile(output, text); err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "wrote", safetext.Line(output))
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, which must not exist yet")
	return cmd
}

func translateFile(cmd *cobra.Command, path string) ([]byte, error) {
	if err := cli.CheckPlanPath(path); err != nil {
		return nil, err
	}
	if !dzcompat.IsPlanPath(path) {
		return nil, cli.Usagef("%s is not a JSON plan; import reads %s, from a file whose name ends in .json",
			path, dzcompat.Schema)
	}
	data, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	text, diags := dzcompat.Translate(path, data)
	cli.PrintDiagnostics(cmd.ErrOrStderr(), diags)
	if text == nil {
		return nil, cli.Exit(cli.ExitFailed)
	}
	return text, nil
}

// createFile writes a file that is not there yet, and leaves no part of one.
func createFile(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; name another file, or remove it first", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
