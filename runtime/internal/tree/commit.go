package tree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/runtime/internal/effect"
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
func (dl *Deliverer) newCommit(ctx context.Context, r *repository, patches []patch, message string) (*commit, error) {
	head, err := r.resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	tree, changes, err := dl.mergeInto(ctx, r, head, "the last commit (is it built on uncommitted work?)", patches)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	if same, err := r.resolve(ctx, "HEAD^{tree}"); err != nil || same == tree { // a filter took out all that changed
		return nil, err
	}
	c := &commit{Expected: head}
	if c.Change.From, c.Change.To, err = dl.objects.sides(ctx, changes); err != nil {
		return nil, err
	}
	args := []string{"commit-tree", tree}
	if head != "" {
		args = append(args, "-p", head)
	}
	sign := r.enabled(ctx, "commit.gpgSign", false)
	if sign {
		args = append(args, "--gpg-sign")
	}
	c.ID, err = r.withIdentity(ctx).feed(ctx, strings.TrimSpace(message)+"\n", args...)
	if err != nil && sign {
		err = fmt.Errorf("cannot sign the commit; git has no terminal here, so unlock the key in gpg-agent or ssh-agent, then resume: %w", err)
	}
	return c, err
}

// withIdentity supplies a name where git knows none.
func (r *repository) withIdentity(ctx context.Context) git {
	g := r.git
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		if _, err := r.run(ctx, "var", role+"_IDENT"); err != nil {
			g = g.with(role+"_NAME=dzplan", role+"_EMAIL=dzplan@localhost")
		}
	}
	return g
}

// mergeInto merges patches into a tree of the user's repository. It returns the
// new tree there, and the changes in their form on disk.
func (dl *Deliverer) mergeInto(ctx context.Context, r *repository, tree, target string, patches []patch) (string, []change, error) {
	st, err := dl.objects.stage(ctx, r, tree, touched(patches))
	if err != nil {
		return "", nil, err
	}
	defer st.close()
	if err := st.asFound(ctx, dl.objects, patches); err != nil {
		return "", nil, err
	}
	changes, err := dl.objects.merge(ctx, st.root, target, patches)
	if err != nil {
		return "", nil, err
	}
	if err := dl.objects.write(ctx, st.root, changes, func() {}); err != nil {
		return "", nil, err
	}
	var removed, written []string
	for _, c := range changes {
		if c.new.exists() {
			written = append(written, r.prefix+c.path)
		} else {
			removed = append(removed, r.prefix+c.path)
		}
	}
	if _, err := st.feed(ctx, strings.Join(removed, "\x00"), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", nil, err
	}
	if err := st.convert(ctx, written, "update-index", "--add"); err != nil {
		if strings.Contains(err.Error(), "as both a file and as a directory") {
			err = run.Failf(run.PatchConflict, "the patches put files where %s has a submodule, a file or a directory; nothing was changed: %v", target, err)
		}
		return "", nil, err
	}
	merged, err := st.writeTree(ctx)
	return merged, changes, err
}

// planIndex works out how the user's index must change for the commit not to look
// undone there, keeping whatever is staged.
func (dl *Deliverer) planIndex(ctx context.Context, r *repository, c *commit) error {
	staged, err := dl.stagedTree(ctx, r)
	if err != nil {
		return err
	}
	committed, err := dl.objects.changes(ctx, c.Change.From, c.Change.To)
	if err != nil {
		return err
	}
	merged, _, err := dl.mergeInto(ctx, r, staged, "what is staged", []patch{{"the commit", committed}})
	if err != nil {
		return err
	}
	changes, err := diffTrees(ctx, r.git, staged, merged)
	for _, ch := range deletionsFirst(changes) {
		id := ch.new.ID
		if id == "" {
			id = ch.old.ID
		}
		c.Index = fmt.Appendf(c.Index, "%o %s\t%s\x00", ch.new.Mode, id, ch.path)
	}
	return err
}

// stagedTree returns the user's index as a tree, working on a copy.
func (dl *Deliverer) stagedTree(ctx context.Context, r *repository) (string, error) {
	if err := r.awaitIndex(ctx); err != nil {
		return "", err
	}
	if unmerged, err := r.run(ctx, "ls-files", "--unmerged"); err != nil {
		return "", err
	} else if unmerged != "" || exists(filepath.Join(r.own, "MERGE_HEAD")) {
		return "", run.Failf(run.PatchConflict, "a merge is under way in %q; finish or abort it, then resume; nothing was changed", r.dir)
	}
	scratch, err := dl.objects.scratch()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	index := filepath.Join(scratch, "index")
	if err := copyFile(filepath.Join(r.own, "index"), index); err != nil {
		return "", err
	}
	return r.withIndex(index).writeTree(ctx)
}

// awaitIndex gives an editor's git a moment to let go of the index.
func (r *repository) awaitIndex(ctx context.Context) error {
	lock := filepath.Join(r.own, "index.lock")
	for range 40 {
		if !exists(lock) || ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("git's index is locked; if no git is running, remove %q, then resume", lock)
}

// currentRef returns the branch that is checked out, or "HEAD".
func (r *repository) currentRef(ctx context.Context) (string, error) {
	ref, onBranch, err := r.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	if !onBranch {
		ref = "HEAD"
	}
	return ref, err
}

// freeBranch returns a ref for a new branch of the run.
func (dl *Deliverer) freeBranch(ctx context.Context) (string, error) {
	first := "refs/heads/dzplan/" + dl.store.RunID
	if _, ok, err := dl.project.ask(ctx, "check-ref-format", first); err != nil {
		return "", err
	} else if !ok {
		first = "refs/heads/dzplan/" + slug(dl.store.RunID)
	}
	// No branch can be named as a directory of another.
	if blocking, err := dl.project.resolve(ctx, "refs/heads/dzplan"); err != nil {
		return "", err
	} else if blocking != "" {
		first = strings.Replace(first, "dzplan/", "dzplan-", 1)
	}
	for ref, n := first, 2; ; ref, n = fmt.Sprintf("%s-%d", first, n), n+1 {
		if taken, err := dl.project.run(ctx, "for-each-ref", "--count=1", ref); err != nil || taken == "" {
			return ref, err
		}
	}
}

// holds reports whether the commit's ref has reached it, or gone on from it.
func (r *repository) holds(ctx context.Context, c *commit) (bool, error) {
	tip, tipErr := r.resolve(ctx, c.Ref)
	id, idErr := r.resolve(ctx, c.ID+"^{commit}") // a gc may have taken one that never landed
	if err := errors.Join(tipErr, idErr); err != nil || tip == "" || id == "" {
		return false, err
	}
	_, yes, err := r.ask(ctx, "merge-base", "--is-ancestor", id, tip)
	return yes, err
}

// advance moves the ref to the commit, only from the value that it had.
func (r *repository) advance(ctx context.Context, c *commit, checkedOut bool) error {
	moved := run.Failf(run.PatchConflict, "%s moved during the delivery; nothing was changed", strings.TrimPrefix(c.Ref, "refs/heads/"))
	if current, err := r.currentRef(ctx); err != nil {
		return err
	} else if checkedOut && current != c.Ref {
		return moved
	}
	_, err := r.withIdentity(ctx).run(ctx, "update-ref", "-m", "dzplan", c.Ref, c.ID, c.Expected)
	switch now, _ := r.resolve(ctx, c.Ref); {
	case now == c.ID: // perhaps by the git of a dzplan that was killed
		return nil
	case err != nil && now != c.Expected:
		return moved
	}
	return err
}

// updateIndex may be repeated, as long as nothing was committed since.
func (r *repository) updateIndex(ctx context.Context, c *commit) error {
	if head, err := r.resolve(ctx, "HEAD"); err != nil || head != c.ID || len(c.Index) == 0 {
		return err
	}
	if err := r.awaitIndex(ctx); err != nil {
		return err
	}
	if _, err := r.feed(ctx, string(c.Index), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, _ = r.run(ctx, "update-index", "-q", "--refresh") // spares the next git some reading
	return nil
}

// A delta is a change, as the two trees between which it lies.
type delta struct {
	From effect.Tree `json:"from"`
	To   effect.Tree `json:"to"`
}
