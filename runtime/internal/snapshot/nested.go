package snapshot

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/vendors"
	"dzplan/runtime/internal/fsutil"
)

// nestedWorktrees finds the git worktrees that other tools have made inside a directory.
// Each is a second copy of some project, and never part of this one.
type nestedWorktrees struct {
	dir   string
	known map[string]string // the result of enclosing, by directory
}

func newNestedWorktrees(dir string) nestedWorktrees { return nestedWorktrees{dir, map[string]string{}} }

// containing returns the worktree that holds a file, or "". A name that ends in a slash is a directory.
func (n nestedWorktrees) containing(name string) string { return n.enclosing(path.Dir(name)) }

func (n nestedWorktrees) enclosing(dir string) string {
	if dir == "." {
		return ""
	}
	found, ok := n.known[dir]
	if ok {
		return found
	}
	found = n.enclosing(path.Dir(dir))
	if found == "" && (isVendorWorktree(dir) || isLinkedWorktree(filepath.Join(n.dir, dir))) {
		found = dir
	}
	n.known[dir] = found
	return found
}

func isVendorWorktree(dir string) bool {
	isParent := func(parent string) bool { return strings.HasSuffix("/"+path.Dir(dir), "/"+parent) }
	return slices.ContainsFunc(vendors.WorktreeParents(), isParent)
}

// isLinkedWorktree reports whether `git worktree add` made dir, even if its repository has since moved.
func isLinkedWorktree(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, ".git")) // most directories have none
	gitDir, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "gitdir: ")
	if !ok || filepath.Base(filepath.Dir(gitDir)) != "worktrees" {
		return false
	}
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(dir, gitDir)
	}
	// A submodule in a directory named "worktrees" has no commondir.
	return !fsutil.Exists(gitDir) || fsutil.Exists(filepath.Join(gitDir, "commondir"))
}
