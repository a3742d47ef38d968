package deliver

import (
	"context"
	"slices"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

// Verify returns the part of a run's work that the project no longer has.
func (dl *Deliverer) Verify(ctx context.Context, v effect.Verify) (missing effect.VerifyResult, err error) {
	defer git.ClassifyDiskFull(&err)
	paths := make([]string, len(v.Files))
	for i, file := range v.Files {
		paths[i] = string(file.Path)
	}
	// Read the disk and not a snapshot, which lacks a file that git has come to ignore.
	onDisk, err := workdir.StoreFiles(ctx, dl.objects, dl.store.Root, paths)
	if err != nil {
		return missing, err
	}
	committed, err := dl.filesAt(ctx, "HEAD", paths)
	if err != nil {
		return missing, err
	}
	missing.Files, err = dl.missingChanges(ctx, v.Files, onDisk, committed)
	if err != nil {
		return missing, err
	}
	for _, apply := range v.Applies {
		if gone, err := dl.commitIsGone(ctx, apply, missing.Files); err != nil {
			return missing, err
		} else if gone {
			missing.Commits = append(missing.Commits, apply.Stage)
		}
	}
	for _, workspace := range v.Worktrees {
		if has, err := dl.store.HasWorktree(workspace); err != nil {
			return missing, err
		} else if !has {
			missing.Worktrees = append(missing.Worktrees, workspace)
		}
	}
	return missing, nil
}

// maxCompared is the size of the largest file that is compared by lines.
const maxCompared = 16 << 20

func (dl *Deliverer) missingChanges(
	ctx context.Context, files []effect.WrittenFile, now, committed map[string]git.Entry,
) (changes []effect.FileChange, err error) {
	read := func(content effect.Content) string {
		if err != nil {
			return ""
		}
		var text []byte
		text, err = dl.store.Read(ctx, content, maxCompared+1)
		if len(text) > maxCompared {
			return "\x00" + string(content) // compared whole, like a binary file
		}
		return string(text)
	}
	for _, file := range files {
		entry := now[string(file.Path)]
		state := provenance.FileState{Content: snapshot.ContentOf(entry), Committed: entry == committed[string(file.Path)]}
		if change, missing := provenance.MissingChange(file, state, read); missing {
			changes = append(changes, change)
		}
	}
	return changes, err
}

// filesAt returns some files as a checkout of a revision would have them. It
// returns none if there is no such revision.
func (dl *Deliverer) filesAt(ctx context.Context, revision string, paths []string) (map[string]git.Entry, error) {
	if dl.project == nil || len(paths) == 0 {
		return nil, nil
	}
	id, err := dl.project.Resolve(ctx, revision+"^{commit}")
	if err != nil || id == "" {
		return nil, err
	}
	st, err := workdir.Stage(ctx, dl.objects, dl.project, id, paths)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	return workdir.StoreFiles(ctx, dl.objects, st.Root, paths)
}

// commitIsGone goes by content, so that a rebase, a squash or a merged and deleted branch loses nothing.
func (dl *Deliverer) commitIsGone(ctx context.Context, apply effect.Landed, missing []effect.FileChange) (bool, error) {
	if apply.Commit == "" {
		return false, nil
	}
	if err := dl.store.RequireGit("a run that has made a commit"); err != nil {
		return false, err
	}
	ref := "HEAD"
	if apply.Branch != "" {
		if tip, err := dl.project.Resolve(ctx, "refs/heads/"+apply.Branch); err != nil {
			return false, err
		} else if tip != "" {
			ref = tip
		}
	}
	reached, err := refContains(ctx, dl.project, &commit{ID: apply.Commit, Ref: ref})
	if err != nil || reached && (apply.Branch != "" || len(missing) == 0) {
		return false, err
	}

	files, paths, err := dl.filesOf(ctx, apply)
	if err != nil {
		return false, err
	}
	committed, err := dl.filesAt(ctx, ref, paths)
	if err != nil {
		return false, err
	}
	undone, err := dl.missingChanges(ctx, files, committed, committed)
	if !reached {
		return len(undone) > 0, err
	}
	// A later commit has undone it. That is the run's own doing unless the checkout misses the file too.
	return slices.ContainsFunc(undone, func(u effect.FileChange) bool {
		return slices.ContainsFunc(missing, func(m effect.FileChange) bool { return m.Path == u.Path })
	}), err
}

// filesOf returns what an apply's patches do to each file.
func (dl *Deliverer) filesOf(ctx context.Context, apply effect.Landed) (files []effect.WrittenFile, paths []string, _ error) {
	patches, err := workdir.ReadPatches(ctx, dl.objects, apply.Patches)
	if err != nil {
		return nil, nil, err
	}
	edits := map[string][]effect.Edit{}
	for _, p := range patches {
		for _, c := range p.Changes {
			edit := effect.Edit{Stage: apply.Stage, Before: snapshot.ContentOf(c.Old), After: snapshot.ContentOf(c.New)}
			edits[c.Path] = append(edits[c.Path], edit)
		}
	}
	paths = workdir.TouchedPaths(patches)
	for _, path := range paths {
		files = append(files, effect.WrittenFile{Path: effect.FileName(path), Edits: edits[path]})
	}
	return files, paths, nil
}
