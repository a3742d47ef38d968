package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/safetext"
	"dzplan/runtime/local"
)

func newClean() *cobra.Command {
	var project string
	var opts local.CleanOptions
	cmd := &cobra.Command{
		Use:   "clean [ID...]",
		Short: "Remove completed runs, but no unapplied work",
		Long: `Clean removes completed runs with their logs, patches, worktrees and snapshots.
A run that is removed can no longer be shown or reverted.

It keeps a run, and says why, if the run can be resumed, has a worktree with edits
or commits, has a patch that was never applied or a commit that is on no branch,
holds uncommitted work of yours that a stage discarded, is half reverted, or is
owed a review. A run that is running is kept even with --force.

It first runs the finally stages of a run that was killed and, with --force, those
of a run that is paused.`,
		Example: `  dzplan clean --dry-run
  dzplan clean --force fix-3a9c`,
		Args: cli.Arguments("[ID...]"),
		RunE: func(cmd *cobra.Command, ids []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			opts.IDs = ids
			all, err := local.New(root, local.Options{}).Clean(cmd.Context(), opts)
			report := describeClean(all, opts)
			if err == nil && len(all) == 0 {
				report = "no runs to clean\n"
			}
			_, printErr := io.WriteString(cmd.OutOrStdout(), report)
			return cmp.Or(cli.WithExitCode(err), printErr)
		},
	}
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().BoolVar(&opts.Force, "force", false, "also remove resumable runs and unapplied work")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "say what would be removed, and remove nothing")
	return cmd
}

func describeClean(all []local.Cleaned, opts local.CleanOptions) string {
	removed, kept := "removed", "kept"
	if opts.DryRun {
		removed = "would remove"
		kept = "would keep"
	}
	var b strings.Builder
	anyKept := false
	for _, c := range all {
		for _, stage := range c.Finally {
			fmt.Fprintf(&b, "ran the clean-up %s of %s\n", safetext.Line(string(stage)), c.ID)
		}
		switch {
		case !c.Removed:
			anyKept = true
			fmt.Fprintf(&b, "%s %s, because\n", kept, c.ID)
		case len(c.Reasons) > 0:
			fmt.Fprintf(&b, "%s %s, although\n", removed, c.ID)
		default:
			fmt.Fprintf(&b, "%s %s\n", removed, c.ID)
		}
		for _, reason := range c.Reasons {
			fmt.Fprintf(&b, "  %s\n", safetext.Line(reason))
		}
		for _, name := range c.Worktrees {
			fmt.Fprintf(&b, "%s the untouched worktree of %s in %s\n", removed, safetext.Line(string(name)), c.ID)
		}
	}
	if anyKept && !opts.Force {
		b.WriteString("To remove a run with all that it holds: dzplan clean --force ID\n")
	}
	return b.String()
}
