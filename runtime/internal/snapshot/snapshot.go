package snapshot

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

// Snapshot returns the files of a workspace as they are on disk: those that git
// tracks or would add or, outside git, those that Config.Track selects.
func (s *Store) Snapshot(ctx context.Context, workspace ir.Address) (_ effect.Tree, err error) {
	defer git.ClassifyDiskFull(&err)
	sc, err := s.scannerOf(ctx, workspace)
	if err != nil {
		return "", err
	}
	t, err := sc.snapshot(ctx)
	if err != nil {
		return "", err
	}
	if workspace != "" {
		if err := s.saveLastSnapshot(workspace, sc); err != nil {
			return "", err
		}
	}
	return t, s.Pin(t)
}

func (s *Store) scannerOf(ctx context.Context, workspace ir.Address) (*scanner, error) {
	switch {
	case workspace != "":
		return s.worktreeScanner(ctx, workspace)
	case s.InGit():
		return s.directoryScanner(s.Root), nil
	}
	return s.scanner(s.Root, func(sc *scanner) error {
		sc.list = func(ctx context.Context) ([]string, error) { return workdir.Walk(ctx, s.Root, s.Track, false) }
		return nil
	})
}

// directoryScanner returns the scanner of a directory of the user's repository.
func (s *Store) directoryScanner(dir string) *scanner {
	sc, _ := s.scanner(dir, func(sc *scanner) error { // which cannot fail
		sc.list = func(ctx context.Context) ([]string, error) { return s.lister.listFiles(ctx, s.project.In(dir)) }
		if s.Origin != nil {
			sc.originalLink = originalLinks(s.project)
		}
		return nil
	})
	return sc
}

// scanner returns the one scanner of a directory, setting it up the first time.
func (s *Store) scanner(dir string, setUp func(*scanner) error) (*scanner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc := s.scanners[dir]
	if sc == nil {
		cache := filepath.Join(s.objects.Dir, stampsDirectory, recordfile.Digest(dir)[:16])
		sc = &scanner{objects: s.objects, dir: dir, cache: cache}
		if dir == s.Root && s.RunID != "" && s.ObjectsDir == "" {
			sc.onFirstScan = s.recordAccess
		}
		if err := setUp(sc); err != nil {
			return nil, err
		}
		s.scanners[dir] = sc
	}
	return sc, nil
}

const (
	stampsDirectory = "stamps.1" // in the private repository; the number is the format's
	pinsFile        = "trees"    // in a run's directory
)

// Pin notes that the run refers to trees, so that Prune keeps them.
func (s *Store) Pin(trees ...effect.Tree) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range trees {
		if s.pinned[string(t)] || t == git.EmptyTree || t == "" {
			continue
		}
		if err := os.MkdirAll(s.RunDir, 0o700); err != nil {
			return err
		}
		f, err := os.OpenFile(filepath.Join(s.RunDir, pinsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		_, err = f.WriteString("\n" + string(t)) // the newline ends any torn line
		if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
			return err
		}
		s.pinned[string(t)] = true
	}
	return nil
}

// Diff writes a unified diff between two trees, of the files that selects
// accepts, or of all if it is nil. Of a binary file it says only that it differs.
func (s *Store) Diff(
	ctx context.Context, w io.Writer, from, to effect.Tree, selects func(effect.FileName) bool,
) (err error) {
	defer git.ClassifyDiskFull(&err)
	if selects != nil {
		changes, err := s.objects.Changes(ctx, from, to)
		if err != nil {
			return err
		}
		// Diff two trees of just these files: pathspecs would limit their names and number.
		all := len(changes)
		changes = slices.DeleteFunc(changes, func(c git.Change) bool { return !selects(effect.FileName(c.Path)) })
		if len(changes) < all {
			from, to, err = s.objects.Sides(ctx, changes)
			if err != nil {
				return err
			}
		}
	}
	return s.objects.Diff(ctx, w, from, to, "--patch")
}
