package tree

// A workspace's worktree is a copy of the checkout with a git repository of its
// own, which borrows the user's objects. Unlike one from `git worktree add`, it
// shares no refs, stash or locks, so nothing that an agent does with git there
// reaches the user's repository, and nothing is left in that to clean up.
//
// It lies outside the project, where the project's tools do not find it, and
// where its own tools do not find the project's go.work or node_modules.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

// A worktree is the record of one, kept in the run's directory.
type worktree struct {
	Name   ir.Address      `json:"name"`
	Top    effect.FileName `json:"top"` // in a directory of its own, with its claim
	Prefix effect.FileName `json:"prefix,omitempty"`
	Ready  bool            `json:"ready"`
	Made   time.Time       `json:"made,omitzero"`

	// Tree is what it began with. Those files are seen whatever git ignores, so
	// that a new line in .gitignore never reads as a deletion.
	Tree effect.Tree `json:"tree,omitempty"`
	Refs string      `json:"refs,omitempty"` // a digest of those it began with

	// Carried files are never seen, even if git stops ignoring them.
	Carried []effect.FileName `json:"carried,omitempty"`
}

const (
	worktreesDirectory = "workspaces"
	holderSuffix       = ".dzwork" // no other directory is removed, whatever a record says
)

func (w *worktree) dir() string { return filepath.Join(string(w.Top), string(w.Prefix)) }

func (w *worktree) usable() bool { return w != nil && w.Ready && exists(w.dir()) }

func worktreeFile(runDir string, name ir.Address) string {
	return filepath.Join(runDir, worktreesDirectory, slug(string(name))+".json")
}

func (s *Store) worktree(name ir.Address) (*worktree, error) {
	w, err := readRecord[worktree](worktreeFile(s.RunDir, name))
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

func (s *Store) repositoryOf(workspace ir.Address) (*repository, error) {
	if workspace == "" {
		return s.project, nil
	}
	w, err := s.worktree(workspace)
	if err != nil {
		return nil, err
	}
	return s.repositoryIn(w), nil
}

func (s *Store) repositoryIn(w *worktree) *repository {
	return repositoryAt(string(w.Top), string(w.Prefix), s.Environ)
}

func (s *Store) worktreeScanner(ctx context.Context, name ir.Address) (*scanner, error) {
	w, err := s.worktree(name)
	if err != nil {
		return nil, err
	}
	return s.scanner(w.dir(), func(sc *scanner) error {
		began, err := s.objects.changes(ctx, emptyTree, w.Tree)
		if err != nil {
			return err
		}
		carried := setOf(w.Carried)
		sc.cache = ""
		sc.expect(w.Tree, began)
		sc.list = func(ctx context.Context) ([]string, error) {
			names, err := s.lister.listFiles(ctx, s.repositoryIn(w).in(w.dir()))
			names = slices.DeleteFunc(names, func(name string) bool { return carried[name] })
			for _, c := range began {
				names = append(names, c.path)
			}
			return names, err
		}
		return nil
	})
}

// Fork carries out an [effect.Fork]. It returns the tree that it copied, and the
// new workspace's.
func (s *Store) Fork(ctx context.Context, parent, name ir.Address, order effect.Fork) (before, tree effect.Tree, err error) {
	defer classify(&err)
	if err := s.needGit("a workspace"); err != nil {
		return "", "", err
	}
	if order.Restore != "" {
		if w, err := readRecord[worktree](worktreeFile(s.RunDir, name)); err != nil {
			return "", "", err
		} else if w.usable() {
			tree, err = s.Snapshot(ctx, name)
			return order.Restore, tree, errors.Join(err, s.project.lendObjects(s.repositoryIn(w)), w.claim(worktreeFile(s.RunDir, name))) // the project may have moved
		}
		if _, err := s.Dir(parent); err != nil {
			parent = "" // the tree is known, so any repository will do
		}
	}
	source, err := s.repositoryOf(parent)
	if err != nil {
		return "", "", err
	}
	if before = order.Restore; before == "" {
		if before, err = s.snapshotAtRest(ctx, parent, source); err != nil {
			return "", "", err
		}
	}
	if err := s.Discard(ctx, name); err != nil {
		return "", "", err
	}
	w, err := s.placeWorktree(name)
	if err == nil {
		err = s.populate(ctx, w, source, before, order)
	}
	if err != nil {
		return "", "", cmp.Or(s.Discard(ctx, name), err)
	}
	return before, w.Tree, nil
}

// snapshotAtRest never sees half of another run's delivery.
func (s *Store) snapshotAtRest(ctx context.Context, workspace ir.Address, r *repository) (effect.Tree, error) {
	unlock, err := r.lockDeliveries(ctx, true)
	if err != nil {
		return "", err
	}
	defer unlock()
	return s.Snapshot(ctx, workspace)
}

// placeWorktree makes an empty directory, recording it first so that a crash leaves
// none that is unknown.
func (s *Store) placeWorktree(name ir.Address) (*worktree, error) {
	var err error
	for _, home := range worktreeHomes(s.Root, s.Environ) {
		if err = os.MkdirAll(home, 0o700); err != nil {
			continue
		}
		if home, err = realPath(home); err != nil {
			continue
		}
		holder := fmt.Sprintf("%.40s-%.40s-%.12s%s", plain(s.RunID), plain(string(name)), digest(worktreeFile(s.RunDir, name)), holderSuffix)
		w := &worktree{
			Name:   name,
			Top:    effect.FileName(filepath.Join(home, holder, filepath.Base(s.project.dir))),
			Prefix: effect.FileName(s.project.prefix),
		}
		if err := writeRecord(worktreeFile(s.RunDir, name), w); err != nil {
			return nil, err
		}
		if err = errors.Join(removeAll(filepath.Dir(string(w.Top))), os.MkdirAll(w.dir(), 0o777)); err == nil {
			return w, nil
		}
	}
	return nil, err
}

// worktreeHomes lists where worktrees may go, best first. They may hold the only
// copy of some work, so neither a cache nor a temporary directory will do.
func worktreeHomes(root string, environ []string) []string {
	var homes []string
	if state := proc.Getenv(environ, "XDG_STATE_HOME"); filepath.IsAbs(state) {
		homes = append(homes, filepath.Join(state, "dzplan", worktreesDirectory))
	}
	if home := proc.Getenv(environ, "HOME"); filepath.IsAbs(home) && exists(home) {
		homes = append(homes, filepath.Join(home, ".local", "state", "dzplan", worktreesDirectory))
	}
	return append(homes, filepath.Join(root, private, worktreesDirectory))
}

func (s *Store) populate(ctx context.Context, w *worktree, source *repository, base effect.Tree, order effect.Fork) error {
	whole := base
	if s.project.prefix != "" { // the project may need its neighbours to build
		around, err := s.directoryScanner(s.project.dir).snapshot(ctx)
		if err != nil {
			return err
		}
		if whole, err = s.objects.graft(ctx, around, s.project.prefix, base); err != nil {
			return err
		}
	}
	files, err := s.objects.changes(ctx, emptyTree, whole)
	if err != nil {
		return err
	}
	if err := s.objects.unpack(ctx, string(w.Top), files); err != nil {
		return err
	}
	if err := source.clone(ctx, s.repositoryIn(w), s.project); err != nil {
		return err
	}
	if w.Refs, err = s.repositoryIn(w).refsDigest(ctx); err != nil {
		return err
	}

	patches, err := s.objects.readPatches(ctx, order.From)
	if err != nil {
		return err
	}
	changes, err := s.objects.merge(ctx, w.dir(), "the files that "+string(w.Name)+" starts from", patches)
	if err != nil {
		return err
	}
	if err := s.objects.write(ctx, w.dir(), changes, func() {}); err != nil {
		return err
	}
	if w.Tree, err = s.objects.edit(ctx, base, changes); err != nil {
		return err
	}
	if w.Carried, err = s.lister.carry(ctx, source, s.repositoryIn(w), order.Carry); err != nil {
		return err
	}
	w.Ready, w.Made = true, time.Now()
	return errors.Join(s.pin(w.Tree), w.claim(worktreeFile(s.RunDir, w.Name)), writeRecord(worktreeFile(s.RunDir, w.Name), w))
}

// Discard removes a workspace's worktree, if it has one.
func (s *Store) Discard(_ context.Context, workspace ir.Address) error {
	file := worktreeFile(s.RunDir, workspace)
	w, err := readRecord[worktree](file)
	if w == nil {
		return err
	}
	holder := filepath.Dir(string(w.Top))
	if !strings.HasSuffix(filepath.Base(holder), holderSuffix) {
		return run.Failf(run.JournalDamaged, "%q names %q, which is no worktree", file, w.Top)
	}
	s.mu.Lock()
	delete(s.scanners, w.dir())
	s.mu.Unlock()
	// Half a worktree must never pass for one in which files were deleted.
	if w.Ready {
		w.Ready, w.Carried = false, nil
		if err := writeRecord(file, w); err != nil {
			return err
		}
	}
	if err := removeAll(holder); err != nil {
		return err
	}
	return os.Remove(file)
}
