package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/runcmd"
	"dzplan/cmd/internal/showcmd"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

func newRuns() *cobra.Command {
	cmd := showcmd.NewRuns(showcmd.Local)
	cmd.AddCommand(newRunsExport(), newRunsImport())
	return cmd
}

func newRunsExport() *cobra.Command {
	var project string
	var opts local.ExportOptions
	cmd := &cobra.Command{
		Use:   "export ID FILE",
		Short: "Write a run to an archive, to resume it elsewhere",
		Long: `Export writes all that a resume needs to one file: the run's journal, plan, logs,
patches and snapshots. The snapshots hold every file of the project that git does
not ignore. The run stays here too. With - as FILE, it writes to stdout.`,
		Example: `  dzplan runs export fix-3a9c fix.tar.gz`,
		Args:    cli.Arguments("ID", "FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			id := args[0]
			file := args[1]
			host := local.New(root, local.Options{})
			if file == "-" && cli.IsTerminal(cmd.OutOrStdout()) {
				return cli.Usagef("cannot write an archive to a terminal; name a file")
			} else if file == "-" {
				return cli.WithExitCode(host.Export(cmd.Context(), id, cmd.OutOrStdout(), opts))
			}
			if what := whyNotReplace(file); what != "" {
				return cli.Usagef("%s %s; name the archive, such as %s.tar.gz, or - for stdout", file, what, id)
			}
			err = atomicfile.Create(file, func(f *os.File) error { return host.Export(cmd.Context(), id, f, opts) })
			if err != nil {
				return cli.WithExitCode(err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "exported run %s to %s\n", id, file)
			return err
		},
	}
	cli.ProjectFlag(cmd, &project)
	cmd.Flags().BoolVar(&opts.AllowSecrets, "allow-secrets", false, "export even if a snapshot has a credential that is not committed")
	return cmd
}

// whyNotReplace returns "" if an export may write the file: it is absent, empty or gzipped, as an earlier export is.
func whyNotReplace(file string) string {
	info, err := os.Stat(file)
	switch {
	case err != nil: // writing it reports anything but absence
		return ""
	case !info.Mode().IsRegular():
		return "is not a regular file"
	case info.Size() == 0:
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return "exists and cannot be read"
	}
	defer f.Close()
	if _, err := gzip.NewReader(f); err != nil {
		return "exists and is not an archive"
	}
	return ""
}

func newRunsImport() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add an exported run to this project",
		Long: `Import adds the run in an archive to this project, under its own id. It changes none
of the project's files; resume with --restore to put the run's work into them. With
- as FILE, it reads stdin.

Resuming runs the commands of the archive's plan, so import only what you trust.`,
		Example: `  dzplan runs import fix.tar.gz && dzplan resume fix-3a9c --restore`,
		Args:    cli.Arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := cli.ProjectRoot(project)
			if err != nil {
				return err
			}
			in := cmd.InOrStdin()
			if args[0] != "-" {
				f, err := os.Open(args[0])
				if err != nil {
					return cli.Usagef("%w", err)
				}
				defer f.Close()
				in = f
			}
			id, err := local.New(root, local.Options{}).Import(cmd.Context(), in)
			if f, ok := errors.AsType[*run.Failure](err); ok && f.Reason == run.RunExists {
				return fmt.Errorf("%w, and import never replaces a run; resume it, or remove it with `clean --force` first", err)
			} else if err != nil {
				return cli.WithExitCode(fmt.Errorf("%s: %w", args[0], err))
			}
			show := runcmd.ShellWords(runcmd.ProgramName(cmd.Root().Name()), "show", id, "--project", root)
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "imported run %s\n  %s\n", id, show)
			return err
		},
	}
	cli.ProjectFlag(cmd, &project)
	return cmd
}
