package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

// Fork carries out an [effect.Fork].
func (s *Store) Fork(ctx context.Context, parent, name ir.Address, order effect.Fork) (out effect.ForkResult, err error) {
	defer git.ClassifyDiskFull(&err)
	if err := s.RequireGit("a workspace"); err != nil {
		return out, err
	}
	if order.Restore != "" {
		out.Before = order.Restore
		out.Tree, err = s.restore(ctx, parent, name, order)
		return out, err
	}
	source, err := s.Repository(parent)
	if err != nil {
		return out, err
	}
	var head *string
	if order.WithHead { // before the snapshot, so that a commit between the two is noticed
		commit, err := source.Resolve(ctx, "HEAD")
		if err != nil {
			return out, err
		}
		head = &commit
	}
	before, err := s.snapshotBetweenDeliveries(ctx, parent, source)
	if err != nil {
		return out, err
	}
	if order.InPlace {
		out, _, err = s.writePatches(ctx, source.Root(), name, before, order)
		return out, err
	}
	if err := s.removeLastSnapshot(name); err != nil {
		return out, err
	}
	out, err = s.makeWorktree(ctx, name, source, before, order)
	out.Head = head
	return out, err
}

// makeWorktree replaces a workspace's worktree.
func (s *Store) makeWorktree(
	ctx context.Context, name ir.Address, source *git.Repository, base effect.Tree, order effect.Fork,
) (out effect.ForkResult, _ error) {
	if err := s.Discard(ctx, name); err != nil {
		return out, err
	}
	w, err := s.createWorktreeDir(name)
	if err == nil {
		err = s.populate(ctx, w, source, base, order, &out)
	}
	if err != nil {
		return effect.ForkResult{}, cmp.Or(s.Discard(ctx, name), err)
	}
	return out, nil
}

// writePatches merges the order's patches into a directory that has the files of base.
func (s *Store) writePatches(
	ctx context.Context, dir string, name ir.Address, base effect.Tree, order effect.Fork,
) (out effect.ForkResult, changes []git.Change, _ error) {
	patches, err := workdir.ReadPatches(ctx, s.objects, order.From)
	if err != nil {
		return out, nil, err
	}
	target := "the files that " + string(name) + " starts from"
	if order.Markers {
		changes, out.Overlap, err = workdir.MergeWithMarkers(ctx, s.objects, dir, target, patches)
	} else {
		changes, err = workdir.Merge(ctx, s.objects, dir, target, patches)
	}
	if err != nil {
		return out, nil, err
	}
	if err := workdir.Write(ctx, s.objects, dir, changes, func() {}); err != nil {
		return out, nil, err
	}
	out.Before = base
	out.Tree, err = s.objects.Edit(ctx, base, changes)
	return out, changes, err
}

// snapshotBetweenDeliveries takes a snapshot while no other run is halfway through a delivery.
func (s *Store) snapshotBetweenDeliveries(
	ctx context.Context, workspace ir.Address, r *git.Repository,
) (effect.Tree, error) {
	unlock, err := LockDeliveries(ctx, r, true)
	if err != nil {
		return "", err
	}
	defer unlock()
	return s.Snapshot(ctx, workspace)
}

// createWorktreeDir makes an empty directory, recording it first so that a crash leaves
// none that is unknown.
func (s *Store) createWorktreeDir(name ir.Address) (*worktree, error) {
	var err error
	for _, home := range WorktreeParents(s.Root, s.Environ) {
		if err = os.MkdirAll(home, 0o700); err != nil {
			continue
		}
		home, err = fsutil.RealPath(home)
		if err != nil {
			continue
		}
		// The name is random, since a project that has moved away may own any that is derived from a path.
		container := fmt.Sprintf("%.40s-%.40s-%.12s%s",
			recordfile.Sanitize(s.RunID), recordfile.Sanitize(string(name)), strings.ToLower(rand.Text()), containerSuffix)
		location := filepath.Join(container, filepath.Base(s.project.Dir))
		w := &worktree{
			Name:     name,
			Location: effect.FileName(location),
			Top:      effect.FileName(filepath.Join(home, location)),
			Prefix:   effect.FileName(s.project.Prefix),
		}
		record := worktreeFile(s.RunDir, name)
		if err := os.MkdirAll(filepath.Dir(record), 0o700); err != nil {
			return nil, err
		}
		w.Inode = inodeOf(record)
		if err := recordfile.Write(record, w); err != nil {
			return nil, err
		}
		err = os.MkdirAll(w.dir(), 0o777)
		if err == nil {
			return w, w.claim(record)
		}
	}
	return nil, err
}

// WorktreeParents lists where worktrees may go, best first. They may hold the only
// copy of some work, so neither a cache nor a temporary directory will do.
func WorktreeParents(root string, environ []string) []string {
	var homes []string
	for _, dir := range fsutil.StateDirs(proc.Getenv(environ, "XDG_STATE_HOME"), proc.Getenv(environ, "HOME")) {
		homes = append(homes, filepath.Join(dir, worktreesDirectory))
	}
	return append(homes, filepath.Join(root, workdir.PrivateDir, worktreesDirectory))
}

// populate fills a new worktree: the files of base, a git repository, the order's
// patches and the carried files. Only then does it record the worktree as ready.
func (s *Store) populate(
	ctx context.Context, w *worktree, source *git.Repository, base effect.Tree, order effect.Fork, out *effect.ForkResult,
) error {
	whole := base
	if s.project.Prefix != "" { // the project may need its neighbours to build
		around, err := s.directoryScanner(s.project.Dir).snapshot(ctx)
		if err != nil {
			return err
		}
		whole, err = s.objects.ReplaceSubtree(ctx, around, s.project.Prefix, base)
		if err != nil {
			return err
		}
	}
	files, err := s.objects.Changes(ctx, git.EmptyTree, whole)
	if err != nil {
		return err
	}
	if err := workdir.Unpack(ctx, s.objects, string(w.Top), files); err != nil {
		return err
	}
	if err := cloneRepository(ctx, source, s.repositoryIn(w), s.project); err != nil {
		return err
	}
	w.Base, err = commitUncommitted(ctx, s.repositoryIn(w), files)
	if err != nil {
		return err
	}
	w.Refs, err = refsDigest(ctx, s.repositoryIn(w))
	if err != nil {
		return err
	}

	forked, changes, err := s.writePatches(ctx, w.dir(), w.Name, base, order)
	if err != nil {
		return err
	}
	*out = forked
	w.Tree = forked.Tree
	for _, c := range changes {
		files = append(files, git.Change{Path: s.project.Prefix + c.Path, New: c.New})
	}
	if err := s.carryAndRedirect(ctx, w, source, files, order.Carry); err != nil {
		return err
	}
	w.Ready = true
	w.Made = time.Now()
	record := worktreeFile(s.RunDir, w.Name)
	return errors.Join(s.Pin(w.Tree), w.claim(record), recordfile.Write(record, w))
}

// carryAndRedirect adds the ignored files to a new worktree, and points at it what led to the checkout.
func (s *Store) carryAndRedirect(
	ctx context.Context, w *worktree, source *git.Repository, files []git.Change, globs []string,
) error {
	c := &Copy{lister: s.lister, origin: s.project, repo: s.repositoryIn(w)}
	settings, err := c.CarrySettings(ctx)
	if err != nil {
		return err
	}
	carried, err := c.Carry(ctx, source, globs)
	if err != nil {
		return err
	}
	w.Carried = append(settings, carried...)
	return c.Redirect(ctx, files)
}
