package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/internal/atomicfile"
	"dzplan/internal/safetext"
	"dzplan/internal/sourcetext"
	"dzplan/internal/userfile"
	"dzplan/lang"
	"dzplan/lang/diag"
)

func newFmt() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Lay out HCL and CUE files in the standard way",
		Long: `Lay out HCL and CUE files in the standard way, and print the names of those that
changed. A directory (by default this one) is searched for *.plan.hcl, *.plan.cue,
*.test.hcl and dzplan.hcl. A file that does not parse is left as it is.

The exit status is 1 if a file does not parse, or under --check if one would change.`,
		Example: `  dzplan fmt
  dzplan fmt --check plans   # in CI`,
		Args: cli.Arguments("[PATH...]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := filesToFormat(args)
			if err != nil {
				return err
			}
			return formatFiles(cli.StreamsOf(cmd), paths, check)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing; name the files that would change")
	return cmd
}

func filesToFormat(args []string) (paths []string, err error) {
	if len(args) == 0 {
		args = []string{"."}
	}
	for _, arg := range args {
		info, err := os.Stat(arg)
		switch ext := sourcetext.Ext(arg); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, cli.Usagef("%s: there is no such file or directory", arg)
		case err != nil:
			return nil, cli.Usagef("%w", err)
		case info.IsDir():
			found, err := cli.FindFiles(arg, isFormattedByDefault)
			if err != nil {
				return nil, err
			}
			paths = append(paths, found...)
		case ext == ".hcl" || ext == ".cue":
			paths = append(paths, filepath.Clean(arg))
		case !cli.IsPlanName(arg): // a JSON plan is passed over, so that `fmt *.plan.*` works
			return nil, cli.Usagef("%s: only .hcl and .cue files can be formatted", arg)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func isFormattedByDefault(path string) bool {
	return cli.IsPlanName(path) && sourcetext.Ext(path) != ".json" || cli.IsTestName(path) ||
		filepath.Base(path) == "dzplan.hcl"
}

// formatFiles goes on after a file that it cannot format.
func formatFiles(streams cli.Streams, paths []string, check bool) error {
	var (
		problems diag.List
		failures []error
		changes  int
	)
	for _, path := range paths {
		data, err := readToFormat(path)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		formatted, diags := lang.Format(path, data)
		problems = append(problems, diags...)
		if diags != nil || bytes.Equal(formatted, data) {
			continue
		}
		if !check {
			if err := replaceFile(path, formatted); err != nil {
				failures = append(failures, fmt.Errorf("%s is left as it was: %w", path, err))
				continue
			}
		}
		changes++
		fmt.Fprintln(streams.Out, safetext.Line(path))
	}
	cli.PrintDiagnostics(streams.Err, problems)
	if check && changes > 0 {
		failures = append(failures, errors.New("the files named are not formatted; run dzplan fmt"))
	}
	if failures == nil && problems != nil {
		return cli.Exit(cli.ExitFailed)
	}
	return errors.Join(failures...)
}

// readToFormat is [userfile.Read] with an error that names the file.
func readToFormat(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return userfile.Read(path)
}

// replaceFile swaps in new content all at once. It keeps the file's permissions,
// and writes through a symbolic link.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	return atomicfile.Create(path, func(f *os.File) error {
		_, err := f.Write(content)
		return errors.Join(err, f.Chmod(info.Mode().Perm()))
	})
}
