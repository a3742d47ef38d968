package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/fsutil"
)

// A Repository is the git checkout that a workspace lies in.
type Repository struct {
	Runner           // at the top level
	Prefix    string // from there to the workspace: "" or "a/b/"
	GitDir    string // the git directory of this checkout
	CommonDir string // the git directory that all its worktrees share
}

// Root returns the workspace's directory.
func (r *Repository) Root() string { return filepath.Join(r.Dir, r.Prefix) }

// topLevel returns the top of the git checkout that holds dir.
func topLevel(dir string) (top string, ok bool) {
	dir, err := fsutil.RealPath(dir)
	for err == nil && !fsutil.Exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
	return dir, err == nil
}

// FindRepository returns the checkout that contains root. It returns nil if there is
// none, or if that checkout ignores root.
func FindRepository(root string, environ []string) (*Repository, error) {
	top, ok := topLevel(root)
	if !ok {
		return nil, nil
	}
	ctx, g := context.Background(), AsUser(root, environ)
	out, err := g.Run(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := &Repository{Runner: g.In(top)}
	r.GitDir, r.CommonDir, _ = strings.Cut(out, "\n")
	r.CommonDir = fsutil.InDir(root, r.CommonDir)
	if root == top {
		return r, nil
	}
	rel, err := filepath.Rel(top, root)
	if err != nil {
		return nil, err
	}
	r.Prefix = filepath.ToSlash(rel) + "/"
	// In a directory that the repository ignores, git would show no file at all.
	if _, ignored, err := r.Query(ctx, "check-ignore", "--quiet", "./"+rel); ignored || err != nil {
		return nil, err
	}
	return r, nil
}

// RepositoryAt returns the repository in top/.git, which need not exist yet. Git never looks above top.
func RepositoryAt(top, prefix string, environ []string) *Repository {
	gitDir := filepath.Join(top, ".git")
	g := AsUser(top, environ).With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+top)
	return &Repository{Runner: g, Prefix: prefix, GitDir: gitDir, CommonDir: gitDir}
}

// ShareObjects lets another repository read the objects of r, as an alternate.
func (r *Repository) ShareObjects(to *Repository) error {
	alternates := filepath.Join(to.GitDir, "objects", "info", "alternates")
	return atomicfile.Write(alternates, []byte(Quote(filepath.Join(r.CommonDir, "objects"))+"\n"))
}

// SparseExcluded returns the paths, from the top, that a sparse checkout keeps off the disk.
func (r *Repository) SparseExcluded(ctx context.Context) (map[string]bool, error) {
	out, err := r.Run(ctx, "ls-files", "-z", "-t")
	left := map[string]bool{}
	for _, line := range Records(out) {
		if name, ok := strings.CutPrefix(line, "S "); ok && !fsutil.Exists(filepath.Join(r.Dir, name)) {
			left[name] = true
		}
	}
	return left, err
}

// WithIdentity sets dzplan as the author and committer where git has none configured.
func (r *Repository) WithIdentity(ctx context.Context) Runner {
	g := r.Runner
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := r.Run(ctx, "var", role+"_IDENT"); err != nil {
			g = g.With(role+"_NAME=dzplan", role+"_EMAIL=dzplan@localhost")
		}
	}
	return g
}

// WaitForIndex waits up to two seconds for another git, such as an editor's, to unlock the index.
func (r *Repository) WaitForIndex(ctx context.Context) error {
	lock := filepath.Join(r.GitDir, "index.lock")
	for range 40 {
		if !fsutil.Exists(lock) || ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("git's index is locked; if no git is running, remove %q, then resume", lock)
}

// CurrentRef returns the branch that is checked out, or "HEAD".
func (r *Repository) CurrentRef(ctx context.Context) (string, error) {
	ref, onBranch, err := r.Query(ctx, "symbolic-ref", "--quiet", "HEAD")
	if !onBranch {
		ref = "HEAD"
	}
	return ref, err
}

// TrustsModes reports whether git counts a change of the executable bit (core.fileMode).
func (r *Repository) TrustsModes(ctx context.Context) bool {
	return r.Enabled(ctx, "core.fileMode", true)
}

// HooksDir returns the directory in which the user's own git looks for hooks.
func (r *Repository) HooksDir(ctx context.Context) string {
	out, _ := r.Run(ctx, "config", "-z", "--type=path", "--get-all", "core.hooksPath") // a bad value leaves the default
	paths := Records(out)
	if len(paths) < 2 { // the last is the Runner's own
		return filepath.Join(r.CommonDir, "hooks")
	}
	return fsutil.InDir(r.Dir, paths[len(paths)-2])
}
