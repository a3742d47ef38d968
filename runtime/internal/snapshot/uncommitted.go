package snapshot

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// Uncommitted returns how the old sides of some changes in the project differ from
// a commit, which is "" before the first. It leaves out a file that only seems deleted
// because git has been told to ignore it.
func (s *Store) Uncommitted(ctx context.Context, commit string, changes []effect.FileChange) ([]effect.FileChange, error) {
	suspects, err := s.withoutCommitted(ctx, commit, changes)
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	committed := git.EmptyTree
	if commit != "" {
		committed, err = s.Revision(ctx, "", commit)
		if err != nil {
			return nil, err
		}
	}
	_, before, err := s.objects.Sides(ctx, git.Reversed(Changes(suspects)))
	if err != nil {
		return nil, err
	}
	differences, err := s.Compare(ctx, committed, before)
	wanted := map[effect.FileName]bool{}
	for _, f := range suspects {
		wanted[f.Path] = f.After != "" || !isFile(filepath.Join(s.Root, string(f.Path)))
	}
	return slices.DeleteFunc(differences, func(f effect.FileChange) bool { return !wanted[f.Path] }), err
}

// withoutCommitted drops the changes whose old side is byte for byte that of the commit.
// That is usually all of them, which saves looking at the rest of the project.
func (s *Store) withoutCommitted(ctx context.Context, commit string, changes []effect.FileChange) ([]effect.FileChange, error) {
	var left []effect.FileChange
	for batch := range slices.Chunk(changes, 200) {
		stored := map[effect.FileName]effect.Content{}
		if commit != "" {
			args := []string{"ls-tree", "-z", commit, "--"}
			for _, f := range batch {
				args = append(args, string(f.Path))
			}
			out, err := s.project.In(s.Root).With("GIT_LITERAL_PATHSPECS=1").Run(ctx, args...)
			if err != nil {
				return nil, err
			}
			for _, line := range git.Records(out) {
				header, name, _ := strings.Cut(line, "\t")
				fields := strings.Fields(header) // "mode type id"
				stored[effect.FileName(name)] = ContentOf(git.ParseEntry(fields[0], fields[2]))
			}
		}
		for _, f := range batch {
			if stored[f.Path] != f.Before {
				left = append(left, f)
			}
		}
	}
	return left, nil
}

func isFile(path string) bool {
	st, err := workdir.Lstat(path)
	return err == nil && st.Mode != git.Directory
}

// Changes returns differences between trees as package git has them.
func Changes(files []effect.FileChange) []git.Change {
	changes := make([]git.Change, len(files))
	for i, f := range files {
		changes[i] = git.Change{Path: string(f.Path), Old: EntryOf(f.Before), New: EntryOf(f.After)}
	}
	return changes
}

// FileChanges is the inverse of Changes.
func FileChanges(changes []git.Change) []effect.FileChange {
	files := make([]effect.FileChange, len(changes))
	for i, c := range changes {
		files[i] = effect.FileChange{Path: effect.FileName(c.Path), Before: ContentOf(c.Old), After: ContentOf(c.New)}
	}
	return files
}
