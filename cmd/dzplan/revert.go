package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/runcmd"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
)

func newRevert() *cobra.Command {
	var project string
	var all bool
	cmd := &cobra.Command{
		Use:   "revert ID",
		Short: "Undo what a run's apply stages delivered",
		Long: `Revert undoes all of a run's apply stages, and keeps the edits made since. If one
of those overlaps, it changes nothing and exits with 1.

A commit is undone by a new commit. A branch is deleted, unless it has moved or is
checked out. If the change is on another branch or in the stash, and not here,
revert says so and exits with 1.

What a stage wrote in the project without an apply is undone only with --all. That
also brings back uncommitted work of yours that a stage discarded.`,
		Example: `  dzplan revert fix-3a9c
  dzplan revert --all fix-3a9c`,
		Args: cli.Arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			host := local.New(root, local.Options{})
			revert := host.Revert
			if all {
				revert = host.RevertAll
			}
			r, err := revert(cmd.Context(), args[0])
			if err != nil {
				return cli.WithExitCode(err)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeRevert(args[0], project, r, all))
			return err
		},
	}
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().BoolVar(&all, "all", false, "also undo what stages wrote directly in the project")
	return cmd
}

func describeRevert(id, project string, r *local.Reverted, all bool) string {
	var b strings.Builder
	list := func(names []string) {
		for _, name := range names {
			fmt.Fprintf(&b, "  %s\n", safetext.Line(name))
		}
	}
	switch {
	case len(r.Stages) > 0:
		fmt.Fprintf(&b, "reverted run %s\n", id)
	case len(r.Absent) > 0:
		fmt.Fprintf(&b, "nothing to revert: the change of run %s is no longer in the project\n", id)
	case len(r.Already) > 0:
		fmt.Fprintf(&b, "run %s is already reverted\n", id)
	case all:
		fmt.Fprintf(&b, "nothing to revert: no stage of run %s is known to have changed the project\n", id)
	default:
		fmt.Fprintf(&b, "nothing to revert: run %s applied no patch\n", id)
	}
	list(r.Files)
	if r.Commit != "" {
		fmt.Fprintf(&b, "committed %.12s\n", r.Commit)
	}
	for _, name := range r.Branches {
		fmt.Fprintf(&b, "deleted branch %s\n", name)
	}
	if r.Saved != "" {
		fmt.Fprintf(&b, "saved what was undone in %s\n", safetext.Line(r.Saved))
	}
	for _, name := range r.Elsewhere {
		fmt.Fprintf(&b, "the branch %s still has the change; revert there too if you want it gone\n", safetext.Line(name))
	}
	if len(r.Direct) > 0 {
		command := []string{"dzplan", "revert", "--all", id}
		if project != "" {
			command = append(command, "--project", project)
		}
		fmt.Fprintf(&b, "stages wrote these directly; `%s` undoes that\n", safetext.Line(runcmd.ShellWords(command...)))
		list(r.Direct)
	}
	if len(r.Left) > 0 {
		b.WriteString("left these alone, since git ignored them or the change may be yours\n")
		list(r.Left)
	}
	return b.String()
}
