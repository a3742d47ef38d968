package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A git is a place and an environment in which to run git.
type git struct {
	dir      string
	env      []string
	settings []string // -c arguments
}

// userGit runs git with the user's settings, but without the variables by which
// a hook or an alias that started us would point it at another repository.
func userGit(dir string, environ []string) git {
	kept := []string{"GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_DIRECTORIES=", "GIT_EXEC_PATH=", "GIT_LFS_"}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !slices.ContainsFunc(kept, func(k string) bool { return strings.HasPrefix(v, k) })
	})
	return git{dir: dir, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

func (g git) with(env ...string) git { return git{g.dir, slices.Concat(g.env, env), g.settings} }

func (g git) in(dir string) git { return git{dir, g.env, g.settings} }

// withSettings adds configuration, each item as "name=value".
func (g git) withSettings(settings ...string) git {
	g.settings = slices.Clone(g.settings)
	for _, s := range settings {
		g.settings = append(g.settings, "-c", s)
	}
	return g
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	quiet := []string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=", "-c", "core.safecrlf=false", "-c", "i18n.commitEncoding=UTF-8",
	}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, g.settings, args)...)
	cmd.Dir, cmd.Env = g.dir, g.env
	detach(cmd)
	return cmd
}

// pipe runs git between a reader and a writer, either of which may be nil.
func (g git) pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	err := cmd.Run()
	return gitError(ctx, args[0], stderr.String(), err)
}

func gitError(ctx context.Context, command, stderr string, err error) error {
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

// feed runs git on some input and returns its output, less the last newline.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var in io.Reader
	if input != "" {
		in = strings.NewReader(input)
	}
	var out strings.Builder
	err := g.pipe(ctx, in, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// ask runs a command that says "no" or "none" by exiting with 1.
func (g git) ask(ctx context.Context, args ...string) (out string, yes bool, err error) {
	out, err = g.run(ctx, args...)
	if exitCode(err) == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

// resolve returns the id that a revision names, or "" if it names none.
func (g git) resolve(ctx context.Context, revision string) (string, error) {
	if strings.HasPrefix(revision, "-") {
		return "", nil
	}
	id, _, err := g.ask(ctx, "rev-parse", "--quiet", "--verify", revision)
	return id, err
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// records splits the output of a command that was given -z.
func records(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// quote writes a path as git's line-based commands read it.
func quote(path string) string {
	return `"` + pathEscapes.Replace(path) + `"`
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// A repository is the git checkout that a workspace lies in.
type repository struct {
	git           // at the top level
	prefix string // from there to the workspace: "" or "a/b/"
	own    string // the git directory of this checkout
	common string // the git directory that all its worktrees share
}

// root returns the workspace's directory.
func (r *repository) root() string { return filepath.Join(r.dir, r.prefix) }

// topLevel returns the top of the git checkout that holds dir.
func topLevel(dir string) (top string, ok bool) {
	dir, err := realPath(dir)
	for err == nil && !exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
	return dir, err == nil
}

// findRepository returns nil if git does not look after root.
func findRepository(root string, environ []string) (*repository, error) {
	top, ok := topLevel(root)
	if !ok {
		return nil, nil
	}
	ctx, g := context.Background(), userGit(root, environ)
	out, err := g.run(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &repository{git: g.in(top)}
	r.own, r.common, _ = strings.Cut(out, "\n")
	if !filepath.IsAbs(r.common) {
		r.common = filepath.Join(root, r.common)
	}
	if root == top {
		return r, nil
	}
	rel, err := filepath.Rel(top, root)
	if err != nil {
		return nil, err
	}
	r.prefix = filepath.ToSlash(rel) + "/"
	// In a directory that the repository ignores, git would show no file at all.
	if _, ignored, err := r.ask(ctx, "check-ignore", "--quiet", "./"+rel); ignored || err != nil {
		return nil, err
	}
	return r, nil
}

// repositoryAt returns the repository in top/.git, which need not exist yet. Git never looks above top.
func repositoryAt(top, prefix string, environ []string) *repository {
	gitDir := filepath.Join(top, ".git")
	g := userGit(top, environ).with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+top)
	return &repository{git: g, prefix: prefix, own: gitDir, common: gitDir}
}
