package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"dzplan/internal/userfile"
)

// ProjectFlag adds --project to a command.
func ProjectFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "project", "",
		"the project's root `DIR` (default: the git top level, else the working directory)")
}

// ProjectRoot returns the directory that --project names, else the top of the git
// checkout around the working directory, else the working directory. The path
// is absolute and has no symbolic link in it.
func ProjectRoot(flag string) (string, error) {
	if flag != "" {
		if info, err := os.Stat(flag); err != nil || !info.IsDir() {
			return "", Usagef("--project %s: there is no such directory", flag)
		}
		return RealPath(flag)
	}
	start, err := RealPath(".")
	if err != nil {
		return "", fmt.Errorf("finding the working directory: %w", err)
	}
	return userfile.Root(start), nil
}

// RealPath returns the one name of an existing file: absolute, with symbolic
// links followed.
func RealPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Not filepath.Join: dir may end in a link, which ".." must not cancel.
		path = dir + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}
