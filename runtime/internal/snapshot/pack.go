package snapshot

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// SnapshotWorktrees brings the last snapshot of each of the run's worktrees up to date.
func (s *Store) SnapshotWorktrees(ctx context.Context) error {
	worktrees, err := readWorktrees(s.RunDir, s.homes())
	for _, w := range worktrees {
		if err == nil && w.intact() {
			_, err = s.Snapshot(ctx, w.Name)
		}
	}
	return err
}

// pinsIn returns the trees that the run in runDir refers to.
func pinsIn(runDir string) ([]string, error) {
	data, err := os.ReadFile(filepath.Join(runDir, pinsFile))
	if err != nil && !fsutil.IsNotExist(err) {
		return nil, err
	}
	isTorn := func(id string) bool { return len(id) != len(git.EmptyTree) }
	pins := slices.DeleteFunc(strings.Fields(string(data)), isTorn)
	slices.Sort(pins)
	return slices.Compact(pins), nil
}

// WritePack writes a git pack of every tree that the run refers to, with all their files.
func (s *Store) WritePack(ctx context.Context, w io.Writer) error {
	pins, err := pinsIn(s.RunDir)
	if err != nil {
		return err
	}
	return s.objects.Pipe(ctx, strings.NewReader(lines(pins)), w, "pack-objects", "--revs", "--stdout", "-q")
}

// ReadPack stores the objects of a pack, and checks that they include the trees of
// the run in runDir. Git refuses a tree with a name such as ".." or ".git".
func (s *Store) ReadPack(ctx context.Context, pack io.Reader, runDir string) error {
	// A project's own .gitmodules may be anything, since git never acts on it here.
	const strict = "--strict=gitmodulesName=ignore,gitmodulesPath=ignore,gitmodulesUrl=ignore," +
		"gitmodulesUpdate=ignore,gitmodulesSymlink=ignore"
	if err := s.objects.Pipe(ctx, pack, nil, "index-pack", "--stdin", strict); err != nil {
		return err
	}
	pins, err := pinsIn(runDir)
	if err != nil {
		return err
	}
	found, err := s.objects.RunWithInput(ctx, lines(pins), "cat-file", "--batch-check")
	for line := range strings.Lines(found) {
		if fields := strings.Fields(line); fields[1] != "tree" {
			return fmt.Errorf("it lacks the snapshot %s", fields[0])
		}
	}
	return err
}

func lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

// UncommittedSecrets returns the places where the run's snapshots have a secret that
// the project's HEAD does not.
func (s *Store) UncommittedSecrets(ctx context.Context, filter SecretFilter) ([]string, error) {
	pins, err := pinsIn(s.RunDir)
	if err != nil {
		return nil, err
	}
	head := git.EmptyTree
	if s.InGit() {
		head, err = s.unpinnedHead(ctx)
		if err != nil {
			return nil, err
		}
	}
	seen := map[git.Change]bool{}
	var changes []git.Change
	for _, tree := range pins {
		inTree, err := s.objects.Changes(ctx, head, effect.Tree(tree))
		if err != nil {
			return nil, err
		}
		for _, c := range inTree {
			if c.New.Exists() && !seen[c] {
				seen[c] = true
				changes = append(changes, c)
			}
		}
	}
	places, err := filter.Find(ctx, s.objects, changes)
	slices.Sort(places)
	return slices.Compact(places), err
}

// unpinnedHead returns the files of HEAD without making them, or the present files, part of the run.
func (s *Store) unpinnedHead(ctx context.Context) (effect.Tree, error) {
	config := s.Config
	scratch, err := s.objects.TempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	config.RunDir = scratch
	other, err := Open(config)
	if err != nil {
		return "", err
	}
	defer other.Close()
	return other.Revision(ctx, "", "HEAD")
}
