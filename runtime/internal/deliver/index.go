package deliver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// indexFlags are the bits of an index entry that git clears when the entry is replaced.
type indexFlags struct {
	SkipWorktree    bool `json:"skip_worktree,omitempty"`
	AssumeUnchanged bool `json:"assume_unchanged,omitempty"`
}

// flagsByPath has paths from the top of the repository.
type flagsByPath map[effect.FileName]indexFlags

// An indexUpdate is a change to the user's index.
type indexUpdate struct {
	changes []git.Change // with paths from the top of the repository
	flags   flagsByPath  // of those paths that have any
}

// planIndex works out how the user's index gains a change, keeping whatever is staged.
// A path that the index lacks gets its earlier flags.
func (dl *Deliverer) planIndex(
	ctx context.Context, r *git.Repository, changes []git.Change, earlier flagsByPath,
) (*indexUpdate, error) {
	staged, err := dl.stagedTree(ctx, r)
	if err != nil {
		return nil, err
	}
	merged, _, err := dl.mergeInto(ctx, r, staged, "what is staged", []workdir.Patch{{Name: "the commit", Changes: changes}})
	if err != nil {
		return nil, err
	}
	update := &indexUpdate{flags: flagsByPath{}}
	update.changes, err = git.DiffTrees(ctx, r.Runner, staged, merged)
	if err != nil {
		return nil, err
	}
	current, err := readFlags(ctx, r)
	for _, c := range update.changes {
		path := effect.FileName(c.Path)
		flags := current[path]
		if !c.Old.Exists() {
			flags = earlier[path]
		}
		if flags != (indexFlags{}) {
			update.flags[path] = flags
		}
	}
	return update, err
}

func readFlags(ctx context.Context, r *git.Repository) (flagsByPath, error) {
	out, err := r.Run(ctx, "ls-files", "-z", "-v")
	found := flagsByPath{}
	for _, line := range git.Records(out) {
		if tag := line[0]; tag != 'H' {
			found[effect.FileName(line[2:])] = indexFlags{SkipWorktree: tag == 'S' || tag == 's', AssumeUnchanged: tag >= 'a'}
		}
	}
	return found, err
}

// stagedTree returns the user's index as a tree, working on a copy.
func (dl *Deliverer) stagedTree(ctx context.Context, r *git.Repository) (string, error) {
	if err := r.WaitForIndex(ctx); err != nil {
		return "", err
	}
	if unmerged, err := r.Run(ctx, "ls-files", "--unmerged"); err != nil {
		return "", err
	} else if unmerged != "" || fsutil.Exists(filepath.Join(r.GitDir, "MERGE_HEAD")) {
		return "", run.Failf(run.PatchConflict,
			"a merge is under way in %q; finish or abort it, then resume; nothing was changed", r.Dir)
	}
	scratch, err := dl.objects.TempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	index := filepath.Join(scratch, "index")
	if err := fsutil.CopyFile(filepath.Join(r.GitDir, "index"), index); err != nil {
		return "", err
	}
	return r.WithIndex(index).WriteTree(ctx)
}

// write makes the update. An entry and its flags are set by one git command, so that
// no crash leaves a private file without them.
func (u *indexUpdate) write(ctx context.Context, r *git.Repository) error {
	if len(u.changes) == 0 {
		return nil
	}
	if err := r.WaitForIndex(ctx); err != nil {
		return err
	}
	var plain strings.Builder
	var flagged []git.Change
	for _, c := range git.DeletionsFirst(u.changes) {
		switch _, hasFlags := u.flags[effect.FileName(c.Path)]; {
		case !c.New.Exists():
			fmt.Fprintf(&plain, "0 %s\t%s\x00", c.Old.ID, c.Path)
		case hasFlags:
			flagged = append(flagged, c)
		default:
			fmt.Fprintf(&plain, "%o %s\t%s\x00", c.New.Mode, c.New.ID, c.Path)
		}
	}
	if _, err := r.RunWithInput(ctx, plain.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	for batch := range slices.Chunk(flagged, 100) {
		if _, err := r.Run(ctx, u.flaggedArgs(batch)...); err != nil {
			return err
		}
	}
	_, _ = r.Run(ctx, "update-index", "-q", "--refresh") // saves the next git command some reading
	return nil
}

// flaggedArgs puts --assume-unchanged last, since git ignores --skip-worktree after it.
func (u *indexUpdate) flaggedArgs(changes []git.Change) []string {
	entries := []string{"update-index", "--add"}
	skipped := []string{"--skip-worktree"}
	assumed := []string{"--assume-unchanged"}
	for _, c := range changes {
		entries = append(entries, "--cacheinfo", fmt.Sprintf("%o,%s,%s", c.New.Mode, c.New.ID, c.Path))
		flags := u.flags[effect.FileName(c.Path)]
		if flags.SkipWorktree {
			skipped = append(skipped, "./"+c.Path)
		}
		if flags.AssumeUnchanged {
			assumed = append(assumed, "./"+c.Path)
		}
	}
	return slices.Concat(entries, skipped, assumed)
}

// stage gives the index as much of some changes as it lacks.
func (dl *Deliverer) stage(ctx context.Context, r *git.Repository, changes []git.Change, earlier flagsByPath) error {
	update, err := dl.planIndex(ctx, r, changes, earlier)
	if err != nil {
		return err
	}
	return update.write(ctx, r)
}

// unstage takes a commit that was never made out of the index, except for the paths in
// keep. It leaves alone a file that a person has staged with a conflicting edit.
func (dl *Deliverer) unstage(ctx context.Context, r *git.Repository, c *commit, keep map[string]bool) error {
	back, err := dl.objects.Changes(ctx, c.Change.To, c.Change.From)
	if err != nil {
		return err
	}
	back = slices.DeleteFunc(back, func(change git.Change) bool { return keep[change.Path] })
	if err := dl.stage(ctx, r, back, c.Flags); !workdir.IsRefusal(err) {
		return err
	}
	for _, change := range git.DeletionsFirst(back) {
		if err := dl.stage(ctx, r, []git.Change{change}, c.Flags); err != nil && !workdir.IsRefusal(err) {
			return err
		}
	}
	return nil
}
