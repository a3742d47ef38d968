package deliver

// The commit hooks run in a temporary repository that has the commit's files checked
// out and staged, and links to the project's ignored files. So they see exactly what
// will be committed, and nothing that they do to those files reaches the commit.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A HookRunner runs a command in a directory.
type HookRunner func(ctx context.Context, dir string, argv []string) (*effect.Exit, error)

// WithHooks returns a Deliverer that runs the commit hooks, unless the runner is nil.
func (dl *Deliverer) WithHooks(runner HookRunner) *Deliverer {
	with := *dl
	with.runHook = runner
	return &with
}

const messageFile = ".git/COMMIT_EDITMSG"

// commitHookArguments has the hooks that precede a commit, in order, each with its arguments.
var commitHookArguments = [][]string{{"pre-commit"}, {"prepare-commit-msg", messageFile, "message"}, {"commit-msg", messageFile}}

// commitHooks returns the project's directory of hooks, and the commit hooks in it.
func (dl *Deliverer) commitHooks(ctx context.Context) (dir string, names []string) {
	dir = dl.project.HooksDir(ctx)
	for _, hook := range commitHookArguments {
		if isExecutable(filepath.Join(dir, hook[0])) {
			names = append(names, hook[0])
		}
	}
	return dir, names
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}

// runHooks returns the commit's message as the hooks leave it.
func (dl *Deliverer) runHooks(ctx context.Context, r *git.Repository, d draft) (message string, err error) {
	if dl.runHook == nil {
		return d.message, nil
	}
	hooksDir, names := dl.commitHooks(ctx)
	if len(names) == 0 {
		return d.message, nil
	}
	dir, err := os.MkdirTemp("", "dzplan-hooks-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, fsutil.RemoveAll(dir)) }()
	scratch := r.In(dir).With("GIT_DIR="+filepath.Join(dir, ".git"), "GIT_WORK_TREE="+dir, "GIT_LFS_SKIP_SMUDGE=1")
	if err := dl.stageDraft(ctx, r, scratch, d); err != nil {
		return "", fmt.Errorf("checking out the commit for its hooks: %w", err)
	}
	for _, hook := range commitHookArguments {
		if !isExecutable(filepath.Join(hooksDir, hook[0])) {
			continue
		}
		argv := append([]string{"git", "-c", "core.hooksPath=" + hooksDir, "hook", "run", hook[0], "--"}, hook[1:]...)
		exit, err := dl.runHook(ctx, dir, argv)
		if err != nil {
			return "", err
		}
		if err := checkHook(ctx, scratch, hook[0], exit, d.tree); err != nil {
			return "", err
		}
	}
	edited, err := os.ReadFile(filepath.Join(dir, messageFile))
	if err == nil && strings.TrimSpace(string(edited)) == "" {
		err = run.Failf(run.HookRefused, "the hooks left the commit's message empty; nothing was changed")
	}
	return string(edited), err
}

// checkHook refuses a hook that failed, or that staged anything: no verdict has seen that content.
func checkHook(ctx context.Context, scratch git.Runner, name string, exit *effect.Exit, tree string) error {
	if exit.Code != 0 {
		log := strings.TrimSpace(exit.Log)
		return run.Failf(run.HookRefused, "the %s hook exited with %d; nothing was changed\n%s", name, exit.Code, log)
	}
	staged, err := scratch.Run(ctx, "diff-index", "--cached", "--name-only", "-z", tree)
	if err != nil || staged == "" {
		return err
	}
	return run.Failf(run.HookRefused, "the %s hook changed %s, and no verdict has seen that; nothing was changed; "+
		"run the hook's formatter in the workspace, before its checks and reviews", name, workdir.JoinLimited(git.Records(staged)))
}

// stageDraft makes the temporary repository, as it would be just before `git commit`.
func (dl *Deliverer) stageDraft(ctx context.Context, r *git.Repository, scratch git.Runner, d draft) error {
	format, err := r.Run(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	if _, err := scratch.Run(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return err
	}
	gitDir := filepath.Join(scratch.Dir, ".git")
	err = errors.Join(
		r.ShareObjects(&git.Repository{GitDir: gitDir}),
		fsutil.CopyFile(filepath.Join(r.CommonDir, "shallow"), filepath.Join(gitDir, "shallow")),
		os.WriteFile(filepath.Join(scratch.Dir, messageFile), []byte(strings.TrimSpace(d.message)+"\n"), 0o666),
	)
	if err != nil {
		return err
	}
	steps := [][]string{{"config", "include.path", filepath.Join(dl.project.CommonDir, "config")}}
	if d.ref != detached {
		steps = append(steps, []string{"symbolic-ref", "HEAD", d.ref})
	}
	if d.parent != "" {
		steps = append(steps, []string{"update-ref", "--no-deref", d.ref, d.parent})
	}
	for _, step := range append(steps, []string{"read-tree", "--reset", "-u", "--no-sparse-checkout", d.tree}) {
		if _, err := scratch.Run(ctx, step...); err != nil {
			return err
		}
	}
	return dl.linkIgnored(ctx, scratch.Dir)
}

// linkIgnored links the project's ignored files into a checkout, since hooks run tools from such as node_modules.
func (dl *Deliverer) linkIgnored(ctx context.Context, dir string) error {
	out, err := dl.project.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return err
	}
	var exclude strings.Builder // a pattern for a directory does not match a link to it
	for _, name := range git.Records(out) {
		name = strings.TrimSuffix(name, "/")
		link := filepath.Join(dir, name)
		if workdir.IsPrivate(name) || fsutil.Exists(link) || !isPlainDirectory(dir, filepath.Dir(name)) {
			continue
		}
		if err := os.Symlink(filepath.Join(dl.project.Dir, name), link); err != nil {
			return err
		}
		fmt.Fprintf(&exclude, "/%s\n", patternEscapes.Replace(name))
	}
	info := filepath.Join(dir, ".git", "info")
	return errors.Join(os.MkdirAll(info, 0o777), os.WriteFile(filepath.Join(info, "exclude"), []byte(exclude.String()), 0o666))
}

var patternEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// isPlainDirectory reports whether name is a directory below root, with no symbolic link on the way.
func isPlainDirectory(root, name string) bool {
	if name == "." {
		return true
	}
	info, err := os.Lstat(filepath.Join(root, name))
	return err == nil && info.IsDir() && isPlainDirectory(root, filepath.Dir(name))
}
