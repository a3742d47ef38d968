package snapshot

// A worktree is a cache of its last snapshot. The journal names that snapshot, but
// parallel stages may be recorded in another order than their snapshots were taken.
// So the store also notes the newest one in the run's directory, and prefers that.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/recordfile"
)

// lastSnapshot is the record of a worktree's newest snapshot.
type lastSnapshot struct {
	Tree effect.Tree `json:"tree"`
}

func lastSnapshotFile(runDir string, name ir.Address) string {
	return strings.TrimSuffix(worktreeFile(runDir, name), ".json") + ".last"
}

// saveLastSnapshot records the newest tree of a worktree's scanner.
func (s *Store) saveLastSnapshot(name ir.Address, sc *scanner) error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.Tree == sc.recorded {
		return nil
	}
	if err := s.Pin(sc.Tree); err != nil {
		return err
	}
	if err := recordfile.Write(lastSnapshotFile(s.RunDir, name), &lastSnapshot{sc.Tree}); err != nil {
		return err
	}
	sc.recorded = sc.Tree
	return nil
}

func (s *Store) removeLastSnapshot(name ir.Address) error {
	if err := os.Remove(lastSnapshotFile(s.RunDir, name)); !fsutil.IsNotExist(err) {
		return err
	}
	return nil
}

// HasWorktree reports whether a workspace's worktree is on disk and belongs to this project.
func (s *Store) HasWorktree(name ir.Address) (bool, error) {
	w, err := readWorktree(s.RunDir, name, s.homes())
	return w.intact(), err
}

// intact reports whether a worktree is usable and has not lost its repository, as to a cleaner of old files.
func (w *worktree) intact() bool {
	return w.usable() && fsutil.Exists(filepath.Join(string(w.Top), ".git", "HEAD"))
}

// restore makes sure that a workspace has a worktree, and returns its files.
func (s *Store) restore(ctx context.Context, parent, name ir.Address, order effect.Fork) (effect.Tree, error) {
	w, err := readWorktree(s.RunDir, name, s.homes())
	if err != nil {
		return "", err
	}
	if w.intact() {
		return s.reuse(ctx, w)
	}
	last, err := recordfile.Read[lastSnapshot](lastSnapshotFile(s.RunDir, name))
	if err != nil {
		return "", err
	}
	tree := order.Restore
	if last != nil {
		tree = last.Tree
	}
	if _, err := s.Dir(parent); err != nil {
		parent = "" // the tree is known, so any repository will do
	}
	source, err := s.Repository(parent)
	if err != nil {
		return "", err
	}
	// Start from the first base, so that git shows the work so far as uncommitted.
	base := tree
	if order.Base != "" {
		base = order.Base
		order.From = []effect.Patch{{Workspace: name, Base: base, Tree: tree}}
	}
	made, err := s.makeWorktree(ctx, name, source, base, order)
	return made.Tree, err
}

// reuse updates a worktree's two references to the project, which may have moved.
func (s *Store) reuse(ctx context.Context, w *worktree) (effect.Tree, error) {
	record := worktreeFile(s.RunDir, w.Name)
	w.Resumes++
	if err := recordfile.Write(record, w); err != nil { // first, so that it is never behind the claim
		return "", err
	}
	if err := errors.Join(s.project.ShareObjects(s.repositoryIn(w)), w.claim(record)); err != nil {
		return "", err
	}
	return s.Snapshot(ctx, w.Name)
}
