package deliver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// A commit is one that has been made in the user's repository, and the ref that is
// to point at it. It is part of the record of a delivery.
type commit struct {
	ID       string `json:"id"`
	Ref      string `json:"ref"`                // "HEAD" if that is detached
	Expected string `json:"expected,omitempty"` // the ref's value until then
	Change   delta  `json:"change"`             // in the form on disk

	// Index is the input to `git update-index` that puts the same change there.
	Index []byte `json:"index,omitempty"`
}

// newCommit commits the patches on top of HEAD, and moves no ref. It returns nil
// if HEAD has them already.
func (dl *Deliverer) newCommit(
	ctx context.Context, r *git.Repository, patches []workdir.Patch, message string,
) (*commit, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	tree, changes, err := dl.mergeInto(ctx, r, head, "the last commit (is it built on uncommitted work?)", patches)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	if same, err := r.Resolve(ctx, "HEAD^{tree}"); err != nil || same == tree { // a filter took out all that changed
		return nil, err
	}
	c := &commit{Expected: head}
	c.Change.From, c.Change.To, err = dl.objects.Sides(ctx, changes)
	if err != nil {
		return nil, err
	}
	args := []string{"commit-tree", tree}
	if head != "" {
		args = append(args, "-p", head)
	}
	sign := r.Enabled(ctx, "commit.gpgSign", false)
	if sign {
		args = append(args, "--gpg-sign")
	}
	c.ID, err = r.WithIdentity(ctx).RunWithInput(ctx, strings.TrimSpace(message)+"\n", args...)
	if err != nil && sign {
		err = fmt.Errorf("cannot sign the commit; git has no terminal here, "+
			"so unlock the key in gpg-agent or ssh-agent, then resume: %w", err)
	}
	return c, err
}

// mergeInto merges patches into a tree of the user's repository. It returns the
// new tree there, and the changes in their form on disk.
func (dl *Deliverer) mergeInto(
	ctx context.Context, r *git.Repository, tree, target string, patches []workdir.Patch,
) (string, []git.Change, error) {
	st, err := workdir.Stage(ctx, dl.objects, r, tree, workdir.TouchedPaths(patches))
	if err != nil {
		return "", nil, err
	}
	defer st.Close()
	if err := st.MatchPatchBases(ctx, dl.objects, patches); err != nil {
		return "", nil, err
	}
	changes, err := workdir.Merge(ctx, dl.objects, st.Root, target, patches)
	if err != nil {
		return "", nil, err
	}
	if err := workdir.Write(ctx, dl.objects, st.Root, changes, func() {}); err != nil {
		return "", nil, err
	}
	var removed, written []string
	for _, c := range changes {
		if c.New.Exists() {
			written = append(written, r.Prefix+c.Path)
		} else {
			removed = append(removed, r.Prefix+c.Path)
		}
	}
	_, err = st.RunWithInput(ctx, strings.Join(removed, "\x00"), "update-index", "--force-remove", "-z", "--stdin")
	if err != nil {
		return "", nil, err
	}
	if err := st.Convert(ctx, written, "update-index", "--add"); err != nil {
		if strings.Contains(err.Error(), "as both a file and as a directory") {
			err = run.Failf(run.PatchConflict,
				"the patches put files where %s has a submodule, a file or a directory; "+
					"nothing was changed: %v", target, err)
		}
		return "", nil, err
	}
	merged, err := st.WriteTree(ctx)
	return merged, changes, err
}

// planIndex works out how the user's index must change for the commit not to look
// undone there, keeping whatever is staged.
func (dl *Deliverer) planIndex(ctx context.Context, r *git.Repository, c *commit) error {
	staged, err := dl.stagedTree(ctx, r)
	if err != nil {
		return err
	}
	committed, err := dl.objects.Changes(ctx, c.Change.From, c.Change.To)
	if err != nil {
		return err
	}
	merged, _, err := dl.mergeInto(ctx, r, staged, "what is staged",
		[]workdir.Patch{{Name: "the commit", Changes: committed}})
	if err != nil {
		return err
	}
	changes, err := git.DiffTrees(ctx, r.Runner, staged, merged)
	for _, ch := range git.DeletionsFirst(changes) {
		id := ch.New.ID
		if id == "" {
			id = ch.Old.ID
		}
		c.Index = fmt.Appendf(c.Index, "%o %s\t%s\x00", ch.New.Mode, id, ch.Path)
	}
	return err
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

// unusedBranch returns a ref for a new branch of the run.
func (dl *Deliverer) unusedBranch(ctx context.Context) (string, error) {
	first := "refs/heads/dzplan/" + dl.store.RunID
	if _, ok, err := dl.project.Query(ctx, "check-ref-format", first); err != nil {
		return "", err
	} else if !ok {
		first = "refs/heads/dzplan/" + recordfile.Slug(dl.store.RunID)
	}
	// No branch can be named as a directory of another.
	if blocking, err := dl.project.Resolve(ctx, "refs/heads/dzplan"); err != nil {
		return "", err
	} else if blocking != "" {
		first = strings.Replace(first, "dzplan/", "dzplan-", 1)
	}
	for n := 1; ; n++ {
		ref := first
		if n > 1 {
			ref = fmt.Sprintf("%s-%d", first, n)
		}
		if taken, err := dl.project.Run(ctx, "for-each-ref", "--count=1", ref); err != nil || taken == "" {
			return ref, err
		}
	}
}

// refContains reports whether the commit's ref has reached it, or gone on from it.
func refContains(ctx context.Context, r *git.Repository, c *commit) (bool, error) {
	tip, tipErr := r.Resolve(ctx, c.Ref)
	id, idErr := r.Resolve(ctx, c.ID+"^{commit}") // a gc may have removed one that no ref reached
	if err := errors.Join(tipErr, idErr); err != nil || tip == "" || id == "" {
		return false, err
	}
	_, yes, err := r.Query(ctx, "merge-base", "--is-ancestor", id, tip)
	return yes, err
}

// advanceRef moves the ref to the commit, only from the value that it had.
func advanceRef(ctx context.Context, r *git.Repository, c *commit, checkedOut bool) error {
	moved := run.Failf(run.PatchConflict, "%s moved during the delivery; nothing was changed",
		strings.TrimPrefix(c.Ref, "refs/heads/"))
	if current, err := r.CurrentRef(ctx); err != nil {
		return err
	} else if checkedOut && current != c.Ref {
		return moved
	}
	_, err := r.WithIdentity(ctx).Run(ctx, "update-ref", "-m", "dzplan", c.Ref, c.ID, c.Expected)
	switch now, _ := r.Resolve(ctx, c.Ref); {
	case now == c.ID: // perhaps by the git of a dzplan that was killed
		return nil
	case err != nil && now != c.Expected:
		return moved
	}
	return err
}

// updateIndex may be repeated, as long as nothing was committed since.
func updateIndex(ctx context.Context, r *git.Repository, c *commit) error {
	if head, err := r.Resolve(ctx, "HEAD"); err != nil || head != c.ID || len(c.Index) == 0 {
		return err
	}
	if err := r.WaitForIndex(ctx); err != nil {
		return err
	}
	if _, err := r.RunWithInput(ctx, string(c.Index), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, _ = r.Run(ctx, "update-index", "-q", "--refresh") // saves the next git command some reading
	return nil
}

// A delta is a change, as the two trees between which it lies.
type delta struct {
	From effect.Tree `json:"from"`
	To   effect.Tree `json:"to"`
}
