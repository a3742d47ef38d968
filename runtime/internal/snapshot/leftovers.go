package snapshot

import (
	"context"
	"errors"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// A Leftover is a worktree that a run has on disk.
type Leftover struct {
	Name ir.Address
	Dir  string

	// Began and Tree are its files at first and now. They are empty if it is only
	// half made or half removed, and so holds no work.
	Began, Tree effect.Tree
	Commits     bool // whether a commit, branch or stash was made in it
	Ignored     bool // whether it has ignored files that were not carried
}

// Leftovers lists the run's worktrees.
func (s *Store) Leftovers(ctx context.Context) ([]Leftover, error) {
	worktrees, err := readWorktrees(s.RunDir, s.homes())
	if err != nil {
		return nil, err
	}
	all := make([]Leftover, len(worktrees))
	for i, w := range worktrees {
		all[i] = Leftover{Name: w.Name, Dir: w.dir()}
		if w.usable() {
			if err := s.describeLeftover(ctx, w, &all[i]); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (s *Store) describeLeftover(ctx context.Context, w *worktree, l *Leftover) (err error) {
	l.Tree, err = s.Snapshot(ctx, w.Name)
	if err != nil {
		return err
	}
	r := s.repositoryIn(w)
	refs, err := refsDigest(ctx, r)
	if err != nil {
		return err
	}
	ignored, err := r.In(w.dir()).Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	carried := workdir.NameSet(w.Carried)
	l.Began = w.Tree
	l.Commits = refs != w.Refs
	l.Ignored = slices.ContainsFunc(git.Records(ignored), func(name string) bool { return !carried[name] })
	return err
}

// DiscardAll removes the run's worktrees, whatever they hold.
func (s *Store) DiscardAll(ctx context.Context) error {
	worktrees, err := readWorktrees(s.RunDir, s.homes())
	for _, w := range worktrees {
		err = errors.Join(err, s.Discard(ctx, w.Name))
	}
	return err
}
