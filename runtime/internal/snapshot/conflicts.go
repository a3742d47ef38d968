package snapshot

import (
	"context"
	"fmt"
	"os"
	"slices"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/markers"
	"dzplan/runtime/internal/workdir"
)

// RejectMarkers refuses a patch in which the order's conflicts have left markers, and removes its file.
func (s *Store) RejectMarkers(ctx context.Context, patch effect.Patch, order effect.Capture) error {
	if len(order.Conflicts) == 0 {
		return nil
	}
	files, err := s.readVersions(ctx, patch, order)
	if err != nil {
		return err
	}
	failure := markers.Check(files)
	if failure == nil {
		return nil
	}
	if err := os.Remove(patch.Path); err != nil {
		return err
	}
	if dir, err := s.Dir(patch.Workspace); err == nil && patch.Workspace != "" { // a worker's checkout is of no use to a person
		failure.Detail += fmt.Sprintf("; the worktree is %q", dir)
	}
	return failure
}

// readVersions reads each file of a patch, with the versions from which it was merged.
func (s *Store) readVersions(ctx context.Context, patch effect.Patch, order effect.Capture) (files []markers.File, err error) {
	patches, err := workdir.ReadPatches(ctx, s.objects, append([]effect.Patch{patch}, order.From...))
	if err != nil {
		return nil, err
	}
	blobs := s.objects.Reader(ctx)
	defer blobs.Close()
	read := func(e git.Entry) string {
		if err != nil || !e.Mode.IsFile() {
			return ""
		}
		var text []byte
		text, err = blobs.Bytes(e.ID)
		return string(text)
	}
	edits := map[string][]git.Change{}
	for _, p := range patches[1:] {
		for _, c := range p.Changes {
			edits[c.Path] = append(edits[c.Path], c)
		}
	}
	for _, c := range patches[0].Changes {
		conflicted := slices.Contains(order.Conflicts, effect.FileName(c.Path))
		asPatched := slices.ContainsFunc(edits[c.Path], func(edit git.Change) bool { return edit.New == c.New })
		if asPatched {
			continue // so a patch's large files need not be read
		}
		file := markers.File{Path: c.Path, Text: read(c.New), Base: read(c.Old), Conflicted: conflicted}
		for _, edit := range edits[c.Path] {
			file.Edits = append(file.Edits, markers.Edit{Before: read(edit.Old), After: read(edit.New)})
		}
		files = append(files, file)
	}
	return files, err
}
