// Package inherit finds what earlier runs left in a project's uncommitted files.
// Work that no review passed becomes part of a new run's change, so that running
// a plan again cannot ship what it has just rejected.
//
// Such a file stays inherited, also if a person edits it further, until a review
// passes it, it is committed, it is put back as it was, or its run is reverted.
package inherit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/snapshot"
)

// Find returns what a run inherits whose files are base, a tree in store.
// Outside git nothing is uncommitted, so it inherits nothing.
func Find(ctx context.Context, store *snapshot.Store, base effect.Tree) (history.Inherited, error) {
	var inherited history.Inherited
	if !store.InGit() {
		return inherited, nil
	}
	records, err := recordsOf(ctx, store.Root, store.Environ, store.RunID)
	if err != nil || !slices.ContainsFunc(records, (*Record).leftWork) {
		return inherited, err
	}
	head, err := store.Revision(ctx, "", "HEAD")
	if err != nil {
		return inherited, err
	}
	uncommitted, err := store.Compare(ctx, head, base)
	if err != nil {
		return inherited, err
	}

	inherited, work := Select(records, uncommitted, func(r *Record, path effect.FileName) bool {
		return committedSince(ctx, store.Project(), r, path)
	})
	forget(store.Root, records, uncommitted)
	if len(work) > 0 {
		inherited.Without, err = store.Undo(ctx, base, work)
	}
	return inherited, err
}

// Select returns what a run inherits, given the records of earlier runs, oldest
// first, and the files that differ from HEAD. The caller sets Without to the
// run's base with the changes in work undone.
func Select(
	records []*Record, uncommitted []effect.FileChange, committedSince func(*Record, effect.FileName) bool,
) (inherited history.Inherited, work []effect.FileChange) {
	for _, now := range uncommitted {
		r, left := lastToLeave(records, now.Path)
		// What differs from a commit that took the file is a person's own edit.
		wasCommitted := func() bool {
			return now.Before == left.After || now.Before != left.Before && committedSince(r, now.Path)
		}
		switch {
		case r == nil || left.Reviewed || now.After == left.Before && !left.Artifact:
		case left.Undone != nil && now.After != *left.Undone: // what differs now is a person's
		case left.Artifact && now.After == left.After:
			inherited.Artifacts = append(inherited.Artifacts, effect.FileChange{Path: now.Path, After: now.After})
		case left.Artifact || !left.ByStage:
		case now.After == left.After || !wasCommitted():
			work = append(work, now)
			inherited.Work = append(inherited.Work, history.InheritedFile{
				Path: now.Path, Run: r.Run, Authors: left.Authors,
				Edited: left.Before != now.Before || left.After != now.After,
			})
		}
	}
	return inherited, work
}

// lastToLeave returns the latest run that has something to say about a path.
// Records are oldest first.
func lastToLeave(records []*Record, path effect.FileName) (*Record, file) {
	for _, r := range slices.Backward(records) {
		i, found := slices.BinarySearchFunc(r.Files, path, func(f file, path effect.FileName) int {
			return cmp.Compare(f.Path, path)
		})
		if found && (r.Files[i].ByStage || r.Files[i].Reviewed || r.Files[i].Artifact) {
			return r, r.Files[i]
		}
	}
	return nil, file{}
}

// committedSince reports whether a commit has changed a file since a run ended.
func committedSince(ctx context.Context, repository *git.Repository, r *Record, path effect.FileName) bool {
	since := fmt.Sprintf("--since=@%d +0000", r.At.Unix()+1)
	commit, _ := repository.In(repository.Root()).With("GIT_LITERAL_PATHSPECS=1").
		Run(ctx, "log", "-1", "--format=%H", since, "--", string(path)) // after an error it stays inherited
	return commit != ""
}
