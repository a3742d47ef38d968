package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/runcmd"
	"dzplan/examples/fix"
	"dzplan/internal/safetext"
)

func newDemo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Watch a plan fix a small project, with no model or key",
		Long: `Demo puts a small Go project with a failing test into a new git repository, in DIR
or a temporary directory, and runs the example plan "fix" there. The models' replies
are scripted; the edits, the tests and git are real.`,
		Example: `  dzplan demo
  dzplan demo ~/try-dzplan`,
		Args: cli.Arguments("[DIR]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo(cmd, cmp.Or(args...))
		},
	}
}

func demo(cmd *cobra.Command, dir string) error {
	for _, tool := range []string{"go", "git"} {
		if _, err := exec.LookPath(tool); err != nil {
			return cli.Usagef("the demo needs %s, which is not on PATH", tool)
		}
	}
	dzplan := runcmd.ProgramName(cmd.Root().Name())
	dir, err := enterDemo(dir)
	if err != nil {
		return err
	}
	live := []string{
		"run", "fix.plan.hcl", "--arg", "task=Make Median right for unsorted values and for an even number of them.",
	}
	scripted := append(live[:len(live):len(live)], "--arg", "approve=yes", "--mock", "fix.mock.hcl")
	cd := safetext.Line(runcmd.ShellWords("cd", dir))
	cmd.PrintErrf("$ %s\n$ dzplan %s\n\n", cd, runcmd.ShellWords(scripted...))
	if code := cli.Execute(newRoot(), scripted); code != 0 {
		return cli.Exit(code)
	}
	cmd.PrintErrf(`
To see the plan, and the change that it made:
  %s && cat fix.plan.hcl && git diff
To do it again on real models, with dzplan installed and claude and also codex or gemini logged in:
  git stash --include-untracked && %s %s
`, cd, safetext.Line(runcmd.ShellWords(dzplan)), runcmd.ShellWords(live...))
	return nil
}

// enterDemo makes the demo's repository, and makes it the working directory.
func enterDemo(dir string) (string, error) {
	var err error
	if dir == "" {
		dir, err = os.MkdirTemp("", "dzplan-demo-")
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", cli.Usagef("%s is not empty; name a new directory, or none", dir)
	} else {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		err = fix.Write(dir)
	}
	if err == nil {
		err = os.Chdir(dir)
	}
	if err != nil {
		return "", err
	}
	for _, entry := range os.Environ() {
		// Such as GIT_DIR in a hook, these would lead git or go to the user's own project.
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_") && name != "GIT_EXEC_PATH" || name == "GOWORK" {
			os.Unsetenv(name)
		}
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"add", "--all"},
		{"-c", "user.name=dzplan", "-c", "user.email=dzplan@localhost", "commit", "--quiet", "--message", "Add Median"},
	} {
		git := cli.Git(context.Background(), "", args...)
		git.Env = append(git.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1") // no signing
		if out, err := git.CombinedOutput(); err != nil {
			return "", fmt.Errorf("making the demo's repository: %w\n%s", err, out)
		}
	}
	return dir, nil
}
