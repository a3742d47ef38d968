package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

func newRevert() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "revert ID",
		Short: "Undo what a run's apply stages delivered",
		Long: `Revert undoes all of a run's apply stages, and keeps the edits made since. If one
of those overlaps, it changes nothing and exits with 1.

A commit is undone by a new commit. A branch is deleted, unless it has moved or is
checked out. What a stage wrote in the project without an apply is left alone.`,
		Example: `  dzplan revert fix-3a9c`,
		Args:    cli.Arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			r, err := local.New(root, local.Options{}).Revert(cmd.Context(), args[0])
			if err != nil {
				return usageIfNoSuchRun(err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeRevert(args[0], r))
			return err
		},
	}
	cli.ProjectFlag(cmd, &project)
	return cmd
}

func describeRevert(id string, r *local.Reverted) string {
	switch {
	case len(r.Stages) == 0 && len(r.Already) > 0:
		return fmt.Sprintf("run %s is already reverted\n", id)
	case len(r.Stages) == 0:
		return fmt.Sprintf("nothing to revert: run %s applied no patch, and what stages write directly is left alone\n",
			id)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "reverted run %s\n", id)
	for _, name := range r.Files {
		fmt.Fprintf(&b, "  %s\n", safetext.Line(name))
	}
	if r.Commit != "" {
		fmt.Fprintf(&b, "committed %.12s\n", r.Commit)
	}
	for _, name := range r.Branches {
		fmt.Fprintf(&b, "deleted branch %s\n", name)
	}
	return b.String()
}

func usageIfNoSuchRun(err error) error {
	if f, ok := errors.AsType[*run.Failure](err); ok && (f.Reason == run.RunNotFound || f.Reason == run.BadUsage) {
		return cli.Usagef("%w", err)
	}
	return err
}
