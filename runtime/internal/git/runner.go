// Package git runs git and parses its output.
//
// A [Runner] is a directory and an environment in which to run it. A [Repository] is
// a user's checkout, run with the user's configuration. [Objects] is a bare
// repository of dzplan's own, which ignores that configuration.
//
// Everything that a run does with git goes through this package. A few commands
// under cmd, such as doctor and review, also run git directly.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Runner is a directory and an environment in which to run git. It is a value:
// the With methods and In return changed copies.
type Runner struct {
	Dir      string
	env      []string
	settings []string // -c arguments
}

// AsUser runs git with the user's settings, but without the variables by which
// a hook or an alias that started us would point it at another repository.
func AsUser(dir string, environ []string) Runner {
	kept := []string{
		"GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_DIRECTORIES=", "GIT_EXEC_PATH=", "GIT_LFS_",
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		isKept := slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
		return strings.HasPrefix(v, "GIT_") && !isKept
	})
	return Runner{Dir: dir, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

// With adds environment variables, each as "NAME=value".
func (g Runner) With(env ...string) Runner {
	return Runner{g.Dir, slices.Concat(g.env, env), g.settings}
}

// In changes the working directory.
func (g Runner) In(dir string) Runner { return Runner{dir, g.env, g.settings} }

// WithSettings adds configuration, each item as "name=value".
func (g Runner) WithSettings(settings ...string) Runner {
	g.settings = slices.Clone(g.settings)
	for _, s := range settings {
		g.settings = append(g.settings, "-c", s)
	}
	return g
}

func (g Runner) command(ctx context.Context, args ...string) *exec.Cmd {
	overrides := []string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=", "-c", "core.safecrlf=false", "-c",
		"i18n.commitEncoding=UTF-8",
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(overrides, g.settings, args)...)
	cmd.Dir = g.Dir
	cmd.Env = g.env
	detach(cmd)
	return cmd
}

// Pipe runs git between a reader and a writer, either of which may be nil.
func (g Runner) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	err := cmd.Run()
	return commandError(ctx, args[0], stderr.String(), err)
}

func commandError(ctx context.Context, command, stderr string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("dzplan needs git to watch a project's files; install it: %w", err)
	}
	return fmt.Errorf("git %s: %s (%w)", command, strings.TrimSpace(stderr), err)
}

// RunWithInput is Run with a standard input.
func (g Runner) RunWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var in io.Reader
	if input != "" {
		in = strings.NewReader(input)
	}
	var out bytes.Buffer // it grows in fewer steps than a strings.Builder, and a listing can be megabytes
	err := g.Pipe(ctx, in, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Run returns the output of a command, without the last newline.
func (g Runner) Run(ctx context.Context, args ...string) (string, error) {
	return g.RunWithInput(ctx, "", args...)
}

// Query runs a command for which exit status 1 means "no" or "not found", and is not an error.
func (g Runner) Query(ctx context.Context, args ...string) (out string, yes bool, err error) {
	out, err = g.Run(ctx, args...)
	if ExitCode(err) == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

// Resolve returns the id that a revision names, or "" if it names none.
func (g Runner) Resolve(ctx context.Context, revision string) (string, error) {
	if strings.HasPrefix(revision, "-") {
		return "", nil
	}
	id, _, err := g.Query(ctx, "rev-parse", "--quiet", "--verify", revision)
	return id, err
}

// ExitCode returns the exit status in an error from a Runner, or 0 if it has none.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// Records splits the output of a command that was given -z.
func Records(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// Quote writes a path as git's line-based commands read it.
func Quote(path string) string {
	return `"` + pathEscapes.Replace(path) + `"`
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// WithIndex has git use another index file, without the split and sparse formats.
func (g Runner) WithIndex(file string) Runner {
	g = g.With("GIT_INDEX_FILE=" + file)
	return g.WithSettings("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
}

// WriteTree stores the index as a tree. A partial clone would otherwise download
// every file that it lacks, only to see that it is there.
func (g Runner) WriteTree(ctx context.Context) (string, error) {
	return g.Run(ctx, "write-tree", "--missing-ok")
}
