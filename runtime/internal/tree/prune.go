package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/effect"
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
	worktrees, err := readRecords[worktree](filepath.Join(s.RunDir, worktreesDirectory))
	if err != nil {
		return nil, err
	}
	all := make([]Leftover, len(worktrees))
	for i, w := range worktrees {
		all[i] = Leftover{Name: w.Name, Dir: w.dir()}
		if w.usable() {
			if err := s.examine(ctx, w, &all[i]); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (s *Store) examine(ctx context.Context, w *worktree, l *Leftover) (err error) {
	if l.Tree, err = s.Snapshot(ctx, w.Name); err != nil {
		return err
	}
	r := s.repositoryIn(w)
	refs, err := r.refsDigest(ctx)
	if err != nil {
		return err
	}
	ignored, err := r.in(w.dir()).run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	carried := setOf(w.Carried)
	l.Began, l.Commits = w.Tree, refs != w.Refs
	l.Ignored = slices.ContainsFunc(records(ignored), func(name string) bool { return !carried[name] })
	return err
}

// DiscardAll removes the run's worktrees, whatever they hold.
func (s *Store) DiscardAll(ctx context.Context) error {
	worktrees, err := readRecords[worktree](filepath.Join(s.RunDir, worktreesDirectory))
	for _, w := range worktrees {
		err = errors.Join(err, s.Discard(ctx, w.Name))
	}
	return err
}

// Holds reports whether the project's files have all of a patch's change, however
// it came there.
func (dl *Deliverer) Holds(ctx context.Context, p effect.Patch) (bool, error) {
	patches, err := dl.objects.readPatches(ctx, []effect.Patch{p})
	if err != nil {
		return false, err
	}
	missing, err := dl.objects.merge(ctx, dl.store.Root, "", patches)
	if isRefusal(err) {
		return false, nil
	}
	return len(missing) == 0 && err == nil, err
}

// Prune removes from a project's private repository all that no run in the directory
// runs refers to. It leaves that alone, and reports false, while a Store is open.
// It also sweeps up the worktrees of projects that are gone.
func Prune(ctx context.Context, root, runs string, environ []string) (done bool, err error) {
	if err := reclaim(runs); err != nil {
		return false, err
	}
	sweep(worktreeHomes(root, environ), time.Now())
	o := objectsOf(root, environ)
	if !exists(o.dir) {
		return true, nil
	}
	lock := storeLock(root)
	if free, err := lock.TryLock(); !free {
		return false, err
	}
	defer lock.Close()

	pinned, err := readPins(runs)
	if err != nil {
		return false, err
	}
	// The stamps go first, since they name trees that may be about to go.
	for _, name := range []string{stampsDirectory, scratchDirectory, "refs/scratch"} {
		if err := removeAll(filepath.Join(o.dir, name)); err != nil {
			return false, err
		}
	}
	if len(pinned) == 0 {
		return true, errors.Join(os.RemoveAll(filepath.Join(o.dir, "HEAD")), removeAll(o.dir))
	}
	present, err := o.feed(ctx, strings.Join(pinned, "\n")+"\n", "cat-file", "--batch-check")
	if err != nil {
		return false, err
	}
	var refs strings.Builder
	for line := range strings.Lines(present) {
		if f := strings.Fields(line); f[1] == "tree" {
			fmt.Fprintf(&refs, "%s refs/pinned/%[1]s\n", f[0])
		}
	}
	if err := atomicfile.Write(filepath.Join(o.dir, "packed-refs"), []byte(refs.String())); err != nil {
		return false, err
	}
	if _, err := o.run(ctx, "repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index", "--window=0"); err != nil {
		return false, err
	}
	_, err = o.run(ctx, "prune", "--expire=now")
	return err == nil, err
}

func readPins(runs string) ([]string, error) {
	entries, err := os.ReadDir(runs)
	if err != nil && !absent(err) {
		return nil, err
	}
	var pinned []string
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(runs, e.Name(), pinsFile))
		if err != nil && !absent(err) {
			return nil, err
		}
		pinned = append(pinned, strings.Fields(string(data))...)
	}
	slices.Sort(pinned)
	return slices.DeleteFunc(slices.Compact(pinned), func(id string) bool { return len(id) != len(emptyTree) }), nil
}
