package snapshot

// A workspace's worktree is a copy of the checkout with a git repository of its
// own, which borrows the user's objects. Unlike one from `git worktree add`, it
// shares no refs, stash or locks, so nothing that an agent does with git there
// reaches the user's repository, and nothing is left in that to clean up.
//
// It lies outside the project, where the project's tools do not find it, and
// where its own tools do not find the project's go.work or node_modules.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A worktree is the record of one, kept in the run's directory.
type worktree struct {
	Name   ir.Address      `json:"name"`
	Top    effect.FileName `json:"-"` // in a directory of its own, with its claim; see readWorktree
	Prefix effect.FileName `json:"prefix,omitempty"`
	Ready  bool            `json:"ready"`
	Made   time.Time       `json:"made,omitzero"`

	Location effect.FileName `json:"top"`               // Top, relative to one of WorktreeParents
	Resumes  int             `json:"resumes,omitempty"` // how many invocations have reused it
	Inode    uint64          `json:"inode,omitempty"`   // as in its claim, for when a crash leaves it without one

	// Tree is what it began with. Those files are seen whatever git ignores, so
	// that a new line in .gitignore never reads as a deletion.
	Tree effect.Tree `json:"tree,omitempty"`
	Refs string      `json:"refs,omitempty"` // a digest of those it began with
	Base string      `json:"base,omitempty"` // the commit of the work that was uncommitted, if any

	// Carried files are never seen, even if git stops ignoring them.
	Carried []effect.FileName `json:"carried,omitempty"`
}

const (
	worktreesDirectory = "workspaces"
	containerSuffix    = ".dzwork" // no other directory is removed, whatever a record says
)

func (w *worktree) dir() string { return filepath.Join(string(w.Top), string(w.Prefix)) }

func (w *worktree) usable() bool { return w != nil && w.Ready && w.Top != "" && fsutil.Exists(w.dir()) }

func worktreeFile(runDir string, name ir.Address) string {
	return filepath.Join(runDir, worktreesDirectory, recordfile.Slug(string(name))+".json")
}

func (s *Store) worktree(name ir.Address) (*worktree, error) {
	w, err := readWorktree(s.RunDir, name, s.homes())
	if err == nil && !w.usable() {
		return nil, fmt.Errorf("the worktree of %s is gone; resume the run to make it again", name)
	}
	return w, err
}

// Dir returns the directory of a workspace; that of "" is the project.
func (s *Store) Dir(workspace ir.Address) (string, error) {
	if workspace == "" {
		return s.Root, nil
	}
	w, err := s.worktree(workspace)
	if err != nil {
		return "", err
	}
	return w.dir(), nil
}

// Repository returns the git repository of a workspace; that of "" is the project's.
func (s *Store) Repository(workspace ir.Address) (*git.Repository, error) {
	if workspace == "" {
		return s.project, nil
	}
	w, err := s.worktree(workspace)
	if err != nil {
		return nil, err
	}
	return s.repositoryIn(w), nil
}

func (s *Store) repositoryIn(w *worktree) *git.Repository {
	return git.RepositoryAt(string(w.Top), string(w.Prefix), s.Environ)
}

func (s *Store) worktreeScanner(ctx context.Context, name ir.Address) (*scanner, error) {
	w, err := s.worktree(name)
	if err != nil {
		return nil, err
	}
	return s.scanner(w.dir(), func(sc *scanner) error {
		began, err := s.objects.Changes(ctx, git.EmptyTree, w.Tree)
		if err != nil {
			return err
		}
		carried := workdir.NameSet(w.Carried)
		sc.cache = ""
		sc.originalLink = originalLinks(s.repositoryIn(w))
		sc.seed(w.Tree, began)
		sc.list = func(ctx context.Context) ([]string, error) {
			names, err := s.lister.listFiles(ctx, s.repositoryIn(w).In(w.dir()))
			names = slices.DeleteFunc(names, func(name string) bool { return carried[name] })
			for _, c := range began {
				names = append(names, c.Path)
			}
			return names, err
		}
		return nil
	})
}

// Discard removes a workspace's worktree, if it has one.
func (s *Store) Discard(_ context.Context, workspace ir.Address) error {
	file := worktreeFile(s.RunDir, workspace)
	w, err := readWorktree(s.RunDir, workspace, s.homes())
	if w == nil {
		return err
	}
	if w.Top == "" { // it is gone, or another project's
		return os.Remove(file)
	}
	container := filepath.Dir(string(w.Top))
	if !strings.HasSuffix(filepath.Base(container), containerSuffix) {
		return run.Failf(run.JournalDamaged, "%q names %q, which is not a worktree", file, w.Top)
	}
	s.mu.Lock()
	delete(s.scanners, w.dir())
	s.mu.Unlock()
	// A half-removed worktree must never look like one in which files were deleted.
	if w.Ready {
		w.Ready = false
		w.Carried = nil
		if err := recordfile.Write(file, w); err != nil {
			return err
		}
	}
	if err := fsutil.RemoveAll(container); err != nil {
		return err
	}
	return os.Remove(file)
}
