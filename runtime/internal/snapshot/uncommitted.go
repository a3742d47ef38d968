package snapshot

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// Uncommitted returns how the old sides of some changes in the project differ from
// a commit, which is "" before the first. It leaves out a file that only seems deleted
// because git has been told to ignore it.
func (s *Store) Uncommitted(ctx context.Context, commit string, changes []effect.FileChange) ([]effect.FileChange, error) {
	suspects, err := s.withoutCommitted(ctx, commit, changes)
	if err != nil {
		return nil, err
	}
	suspects = slices.DeleteFunc(suspects, func(f effect.FileChange) bool {
		return f.After == "" && isFile(filepath.Join(s.Root, string(f.Path)))
	})
	committed, err := s.committedContents(ctx, commit, suspects)
	if err != nil {
		return nil, err
	}
	var differences []effect.FileChange
	for _, f := range suspects {
		if then := ContentOf(committed[string(f.Path)]); then != f.Before {
			differences = append(differences, effect.FileChange{Path: f.Path, Before: then, After: f.Before})
		}
	}
	return differences, nil
}

// withoutCommitted drops the changes whose old side is byte for byte that of the commit.
func (s *Store) withoutCommitted(ctx context.Context, commit string, changes []effect.FileChange) ([]effect.FileChange, error) {
	stored := map[effect.FileName]effect.Content{}
	if commit != "" {
		files, err := s.project.In(s.Root).ListPaths(ctx, commit, pathsOf(changes))
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			stored[effect.FileName(f.Path)] = ContentOf(f.Entry)
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(f effect.FileChange) bool { return stored[f.Path] == f.Before }), nil
}

// committedContents returns what Revision would hold at the paths of some changes that have
// just been made. It follows every call of a writer, so it looks at no other path.
func (s *Store) committedContents(
	ctx context.Context, commit string, changes []effect.FileChange,
) (_ map[string]git.Entry, err error) {
	defer git.ClassifyDiskFull(&err)
	if commit == "" || len(changes) == 0 {
		return nil, nil
	}
	onDisk := map[string]git.Entry{}
	for _, f := range changes {
		if f.After != "" {
			onDisk[string(f.Path)] = EntryOf(f.After)
		}
	}
	committed := maps.Clone(onDisk)
	rw := rewinder{objects: s.objects, environ: s.Environ, only: pathsOf(changes)}
	restored, err := rw.rewind(ctx, s.project, commit, "", onDisk)
	if err != nil {
		return nil, err
	}
	for name := range onDisk {
		delete(committed, name)
	}
	for _, c := range restored {
		committed[c.Path] = c.New
	}
	// The journal will name these blobs, and only a pinned tree keeps them from Prune.
	t, err := s.objects.Edit(ctx, git.EmptyTree, restored)
	if err != nil {
		return nil, err
	}
	return committed, s.Pin(t)
}

func pathsOf(changes []effect.FileChange) []string {
	paths := make([]string, len(changes))
	for i, f := range changes {
		paths[i] = string(f.Path)
	}
	return paths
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
