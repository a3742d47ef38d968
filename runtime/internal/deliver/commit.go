package deliver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dzplan/runtime/internal/effect"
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

	// Base is the commit from which a named branch began. Parent is the run's earlier commit on it, if any.
	Base   string `json:"base,omitempty"`
	Parent string `json:"parent,omitempty"`

	// Flags are those that the changed files had in the index.
	Flags flagsByPath `json:"flags,omitempty"`

	Object []byte `json:"object,omitempty"` // see SaveCommits
}

// newCommit commits the patches on top of HEAD, or of the branch that it extends, and
// moves no ref. It returns nil if HEAD has them already.
func (dl *Deliverer) newCommit(ctx context.Context, r *git.Repository, ref string, req request) (*commit, error) {
	if req.extends != nil {
		return dl.extendBranch(ctx, ref, req)
	}
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if req.parent != nil && head != *req.parent {
		return nil, run.Failf(run.PatchConflict,
			"the branch has moved to %.12s since the exclusive workspace started, so its checks have not seen that commit; "+
				"nothing was changed", head)
	}
	tree, changes, err := dl.mergeInto(ctx, r, head, "the last commit (is it built on uncommitted work?)", req.toCommit)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	if same, err := r.Resolve(ctx, "HEAD^{tree}"); err != nil || same == tree { // a filter took out all that changed
		return nil, err
	}
	return dl.commitTree(ctx, r, draft{ref: ref, parent: head, tree: tree, message: req.message}, changes)
}

// A draft is a commit that has yet to be made.
type draft struct{ ref, parent, tree, message string }

// commitTree makes a commit, if the hooks allow it. The changes are those from its parent.
func (dl *Deliverer) commitTree(ctx context.Context, r *git.Repository, d draft, changes []git.Change) (*commit, error) {
	message, err := dl.runHooks(ctx, r, d)
	if err != nil {
		return nil, err
	}
	c := &commit{Expected: d.parent}
	c.Change.From, c.Change.To, err = dl.objects.Sides(ctx, changes)
	if err != nil {
		return nil, err
	}
	args := []string{"commit-tree", d.tree}
	if d.parent != "" {
		args = append(args, "-p", d.parent)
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
	return descendsFrom(ctx, r, c.Ref, c)
}

func descendsFrom(ctx context.Context, r *git.Repository, ref string, c *commit) (bool, error) {
	tip, tipErr := r.Resolve(ctx, ref)
	id, idErr := r.Resolve(ctx, c.ID+"^{commit}") // a gc may have removed one that no ref reached
	if err := errors.Join(tipErr, idErr); err != nil || tip == "" || id == "" {
		return false, err
	}
	_, yes, err := r.Query(ctx, "merge-base", "--is-ancestor", id, tip)
	return yes, err
}

// advanceRef moves the ref to the commit, only from the value that it had.
func advanceRef(ctx context.Context, r *git.Repository, c *commit, checkedOut bool) error {
	moved := run.Failf(run.PatchConflict, "%s moved during the delivery; nothing was changed", branchName(c.Ref))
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

// lacks returns those of some changes that a revision does not have. It returns a
// refusal if they conflict with the revision.
func (dl *Deliverer) lacks(ctx context.Context, r *git.Repository, revision string, changes []git.Change) ([]git.Change, error) {
	id, err := r.Resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	patches := []workdir.Patch{{Changes: changes}}
	st, err := workdir.Stage(ctx, dl.objects, r, id, workdir.TouchedPaths(patches))
	if err != nil {
		return nil, err
	}
	defer st.Close()
	if err := st.MatchPatchBases(ctx, dl.objects, patches); err != nil {
		return nil, err
	}
	return workdir.Merge(ctx, dl.objects, st.Root, revision, patches)
}

// committedSince returns the paths of an unfinished commit whose change a person has
// committed meanwhile.
func (dl *Deliverer) committedSince(ctx context.Context, r *git.Repository, c *commit) (map[string]bool, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil || head == c.Expected || head == "" {
		return nil, err
	}
	changes, err := dl.objects.Changes(ctx, c.Change.From, c.Change.To)
	if err != nil {
		return nil, err
	}
	batches := [][]git.Change{changes}
	committed := map[string]bool{}
	for i := 0; i < len(batches); i++ {
		batch := batches[i]
		missing, err := dl.lacks(ctx, r, head, batch)
		if workdir.IsRefusal(err) {
			if half := len(batch) / 2; half > 0 { // narrow it down to the files that conflict
				batches = append(batches, batch[:half], batch[half:])
			}
			continue
		} else if err != nil {
			return nil, err
		}
		for _, change := range batch {
			committed[change.Path] = true
		}
		for _, change := range missing {
			delete(committed, change.Path)
		}
	}
	return committed, nil
}

// A delta is a change, as the two trees between which it lies.
type delta struct {
	From effect.Tree `json:"from"`
	To   effect.Tree `json:"to"`
}
