package snapshot

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
)

// Compare returns the files that differ between two trees, in order. A rename
// counts at both ends. It leaves out what belongs to git and to dzplan, even if
// somebody has committed it.
func (s *Store) Compare(ctx context.Context, from, to effect.Tree) ([]effect.FileChange, error) {
	changes, err := s.objects.Changes(ctx, from, to)
	var files []effect.FileChange
	for _, c := range changes {
		if path := effect.FileName(c.Path); !Reserved(path) {
			files = append(files, effect.FileChange{Path: path, Before: ContentOf(c.Old), After: ContentOf(c.New)})
		}
	}
	return files, err
}

// ComparePairs compares each pair of trees. One that is gone from the store is no error.
func (s *Store) ComparePairs(ctx context.Context, pairs []effect.TreePair) ([]effect.Comparison, error) {
	comparisons := make([]effect.Comparison, len(pairs))
	for i, pair := range pairs {
		files, err := s.Compare(ctx, pair.From, pair.To)
		if err != nil && (ctx.Err() != nil || s.objects.HasTree(ctx, pair.From) && s.objects.HasTree(ctx, pair.To)) {
			return nil, err
		}
		comparisons[i] = effect.Comparison{TreePair: pair, Files: files, Unavailable: err != nil}
	}
	return comparisons, nil
}

// Reserved reports whether a file belongs to git or to dzplan.
func Reserved(name effect.FileName) bool {
	segments := strings.Split(string(name), "/")
	return slices.Contains(segments, ".git") || slices.Contains(segments, ".dzplan")
}

// ContentOf returns the name by which the engine knows an entry.
func ContentOf(e git.Entry) effect.Content {
	if !e.Exists() {
		return ""
	}
	return effect.Content(fmt.Sprintf("%o:%s", e.Mode, e.ID))
}

// EntryOf undoes ContentOf.
func EntryOf(c effect.Content) git.Entry {
	mode, id, _ := strings.Cut(string(c), ":")
	return git.ParseEntry(mode, id)
}

// Undo returns a tree with each of the files as it was Before.
func (s *Store) Undo(ctx context.Context, tree effect.Tree, files []effect.FileChange) (effect.Tree, error) {
	changes := make([]git.Change, len(files))
	for i, f := range files {
		changes[i] = git.Change{Path: string(f.Path), Old: EntryOf(f.After), New: EntryOf(f.Before)}
	}
	undone, err := s.objects.Edit(ctx, tree, changes)
	if err != nil {
		return "", err
	}
	return undone, s.Pin(undone)
}

// Binaries returns the files of which a diff says only that they differ.
func (s *Store) Binaries(ctx context.Context, from, to effect.Tree) ([]effect.FileChange, error) {
	var stat strings.Builder
	if err := s.objects.Diff(ctx, &stat, from, to, "--numstat", "-z", "--no-renames"); err != nil {
		return nil, err
	}
	binary := map[effect.FileName]bool{}
	for _, line := range git.Records(stat.String()) {
		if path, ok := strings.CutPrefix(line, "-\t-\t"); ok {
			binary[effect.FileName(path)] = true
		}
	}
	if len(binary) == 0 {
		return nil, nil
	}
	files, err := s.Compare(ctx, from, to)
	return slices.DeleteFunc(files, func(f effect.FileChange) bool { return !binary[f.Path] }), err
}

// Read returns up to limit bytes of a file.
func (s *Store) Read(ctx context.Context, content effect.Content, limit int64) (data []byte, err error) {
	blobs := s.objects.Reader(ctx)
	defer blobs.Close()
	err = blobs.Open(EntryOf(content).ID, func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, limit))
		return err
	})
	return data, err
}
