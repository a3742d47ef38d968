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

// A Runner is a place and an environment in which to run git.
type Runner struct {
	Dir      string
	env      []string
	settings []string // -c arguments
}

// AsUser runs git with the user's settings, but without the variables by which
// a hook or an alias that started us would point it at another repository.
func AsUser(dir string, environ []string) Runner {
	kept := []string{"GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_DIRECTORIES=", "GIT_EXEC_PATH=", "GIT_LFS_"}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !slices.ContainsFunc(kept, func(k string) bool { return strings.HasPrefix(v, k) })
	})
	return Runner{Dir: dir, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

func (g Runner) With(env ...string) Runner {
	return Runner{g.Dir, slices.Concat(g.env, env), g.settings}
}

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
	quiet := []string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=", "-c", "core.safecrlf=false", "-c", "i18n.commitEncoding=UTF-8",
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, g.settings, args)...)
	cmd.Dir, cmd.Env = g.Dir, g.env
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

// RunWithInput runs git on some input and returns its output, less the last newline.
func (g Runner) RunWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var in io.Reader
	if input != "" {
		in = strings.NewReader(input)
	}
	var out strings.Builder
	err := g.Pipe(ctx, in, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g Runner) Run(ctx context.Context, args ...string) (string, error) {
	return g.RunWithInput(ctx, "", args...)
}

// Query runs a command that says "no" or "none" by exiting with 1.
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

// WithIndex has git use a plain index of our own.
func (g Runner) WithIndex(file string) Runner {
	g = g.With("GIT_INDEX_FILE=" + file)
	return g.WithSettings("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
}

// WriteTree stores the index as a tree. A partial clone would otherwise download
// every file that it lacks, only to see that it is there.
func (g Runner) WriteTree(ctx context.Context) (string, error) {
	return g.Run(ctx, "write-tree", "--missing-ok")
}
