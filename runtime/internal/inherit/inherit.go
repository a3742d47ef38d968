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
	if err != nil || !slices.ContainsFunc(records, (*record).leftWork) {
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

	var work []effect.FileChange
	needed := map[*record]bool{}
	for _, now := range uncommitted {
		r, left := lastToLeave(records, now.Path)
		needed[r] = true
		switch {
		case r == nil || left.Reviewed || now.After == left.Before && !left.Artifact:
		case left.Undone != nil && now.After != *left.Undone: // what differs now is a person's
		case left.Artifact && now.After == left.After:
			inherited.Artifacts = append(inherited.Artifacts, effect.FileChange{Path: now.Path, After: now.After})
		case left.Artifact || !left.ByStage:
		case now.After == left.After || !wasCommitted(ctx, store.Project(), r, left, now):
			work = append(work, now)
			inherited.Work = append(inherited.Work, history.InheritedFile{
				Path: now.Path, Run: r.Run, Authors: left.Authors,
				Edited: left.Before != now.Before || left.After != now.After,
			})
		}
	}
	forget(store.Root, records, needed)
	if len(work) > 0 {
		inherited.Without, err = store.Undo(ctx, base, work)
	}
	return inherited, err
}

// lastToLeave returns the latest run that has something to say about a path.
// Records are oldest first.
func lastToLeave(records []*record, path effect.FileName) (*record, file) {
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

// wasCommitted reports whether a commit has taken a file since a run left it.
// What differs from that commit now is then a person's own edit.
func wasCommitted(ctx context.Context, repository *git.Repository, r *record, left file, now effect.FileChange) bool {
	switch now.Before {
	case left.After:
		return true
	case left.Before:
		return false
	}
	since := fmt.Sprintf("--since=@%d +0000", r.At.Unix()+1)
	commit, _ := repository.In(repository.Root()).With("GIT_LITERAL_PATHSPECS=1").
		Run(ctx, "log", "-1", "--format=%H", since, "--", string(now.Path)) // after an error it stays inherited
	return commit != ""
}
