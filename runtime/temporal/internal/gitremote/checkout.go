package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

// A Checkout is a directory that can be brought to any position that has been
// fetched. Its repository borrows the objects of the remote's local copy.
type Checkout struct {
	remote *Remote
	repo   *git.Repository
	at     Position // Tree is empty if the files are not known

	// These are set by Carry, if the worker's project is in a repository.
	origin *git.Repository
	copy   *snapshot.Copy
}

// Checkout returns a checkout in dir, which it makes at its first Reset.
func (r *Remote) Checkout(dir string) *Checkout {
	return &Checkout{remote: r, repo: git.RepositoryAt(dir, "", r.environ)}
}

// Dir returns the checkout's directory.
func (c *Checkout) Dir() string { return c.repo.Dir }

// SetTree records the tree that the checkout's files now match, or "" if that is unknown.
func (c *Checkout) SetTree(t effect.Tree) { c.at.Tree = t }

// Reset brings the checkout to a position. Ignored files stay unless fresh is set.
func (c *Checkout) Reset(ctx context.Context, to Position, fresh bool) error {
	if c.copy != nil {
		if err := c.copy.RestoreLinks(); err != nil {
			return err
		}
	}
	if c.at == to && !fresh && c.detachedAt(to.Head) {
		return nil
	}
	from := c.at.Tree
	c.at = Position{}
	if from == "" || c.rewrite(ctx, from, to.Tree) != nil { // an ignored file may be in the way
		if err := c.recreate(ctx, to.Tree); err != nil {
			return err
		}
	}
	if err := c.resetRepository(to.Head); err != nil {
		return err
	}
	if err := c.fillIndex(ctx, to, fresh); err != nil {
		return err
	}
	c.at = to
	return nil
}

func (c *Checkout) rewrite(ctx context.Context, from, to effect.Tree) error {
	changes, err := c.remote.objects.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	return workdir.Write(ctx, c.remote.objects, c.Dir(), changes, func() {})
}

func (c *Checkout) recreate(ctx context.Context, t effect.Tree) error {
	files, err := c.remote.objects.Changes(ctx, git.EmptyTree, t)
	if err := cmp.Or(err, fsutil.RemoveAll(c.Dir()), os.MkdirAll(c.Dir(), 0o777)); err != nil {
		return err
	}
	return workdir.Unpack(ctx, c.remote.objects, c.Dir(), files)
}

// Remove deletes the checkout's directory.
func (c *Checkout) Remove() error {
	c.at = Position{}
	return fsutil.RemoveAll(c.Dir())
}

func headFile(commit string) string { return cmp.Or(commit, "ref: refs/heads/dzplan-workspace") + "\n" }

func (c *Checkout) detachedAt(commit string) bool {
	head, _ := os.ReadFile(filepath.Join(c.repo.GitDir, "HEAD")) // a missing HEAD matches no commit
	return commit != "" && string(head) == headFile(commit)
}

// resetRepository replaces the .git directory, to discard what earlier stages did with git.
func (c *Checkout) resetRepository(head string) error {
	own := c.repo.GitDir
	config := fmt.Sprintf("[core]\n\tbare = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"+
		"[remote \"origin\"]\n\turl = %s\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n",
		git.Quote(c.remote.String()))
	alternates := git.Quote(filepath.Join(c.remote.objects.Dir, "objects")) + "\n"
	return errors.Join(
		fsutil.RemoveAll(own),
		os.MkdirAll(filepath.Join(own, "refs", "heads"), 0o777),
		os.MkdirAll(filepath.Join(own, "objects", "info"), 0o777),
		os.WriteFile(filepath.Join(own, "objects", "info", "alternates"), []byte(alternates), 0o666),
		os.WriteFile(filepath.Join(own, "config"), []byte(config), 0o666),
		os.WriteFile(filepath.Join(own, "HEAD"), []byte(headFile(head)), 0o666),
	)
}

// fillIndex fills the index from the last commit, so that uncommitted work shows as
// such. It adds the tree's files that git ignores, or no snapshot would see them.
func (c *Checkout) fillIndex(ctx context.Context, to Position, fresh bool) error {
	if _, err := c.repo.Run(ctx, "read-tree", string(to.Tree)); err != nil {
		return err
	}
	if fresh {
		if _, err := c.repo.Run(ctx, "clean", "-ffdxq", "--exclude=/"+workdir.PrivateDir); err != nil {
			return err
		}
	}
	ignored, err := c.repo.Run(ctx, "ls-files", "-z", "--stage", "--cached", "--ignored", "--exclude-standard")
	if err == nil {
		_, err = c.repo.Run(ctx, "read-tree", cmp.Or(to.Head, "--empty"))
	}
	if err == nil && ignored != "" {
		_, err = c.repo.RunWithInput(ctx, ignored, "update-index", "-z", "--index-info")
	}
	return err
}

// Carry copies in the agent CLIs' ignored settings, and the ignored files that globs
// select, from the repository at project.
func (c *Checkout) Carry(ctx context.Context, project string, globs []string) (err error) {
	c.origin, err = git.FindRepository(project, c.remote.environ)
	if c.origin == nil {
		return err
	}
	c.copy = snapshot.NewCopy(c.remote.objects, c.origin, c.repo, c.remote.environ)
	if _, err := c.copy.CarrySettings(ctx); err != nil {
		return err
	}
	_, err = c.copy.Carry(ctx, c.origin, globs)
	return err
}

// Origin returns the repository that Carry copied from, or nil.
func (c *Checkout) Origin() *git.Repository { return c.origin }

// Redirect has git ignore the carried settings, until the next Reset. With links, it also
// points the links that lead into the origin at the checkout.
func (c *Checkout) Redirect(ctx context.Context, links bool) (err error) {
	if c.copy == nil {
		return nil
	}
	var files []git.Change
	if links {
		files, err = c.remote.objects.Changes(ctx, git.EmptyTree, c.at.Tree)
	}
	return cmp.Or(err, c.copy.Redirect(ctx, files))
}

// BaseCommit returns a commit of a position's files, which is its Head if that has them all.
func (r *Remote) BaseCommit(ctx context.Context, at Position, autoCRLF string) (string, error) {
	committed := git.EmptyTree
	if at.Head != "" {
		id, err := r.objects.Resolve(ctx, at.Head+"^{tree}")
		if err != nil {
			return "", err
		}
		committed = effect.Tree(id)
	}
	stored, err := converter{r.objects, autoCRLF}.checkIn(ctx, committed, Step{committed, at.Tree})
	if err != nil || stored == committed {
		return at.Head, err
	}
	return snapshot.CommitBase(ctx, r.objects.Runner, string(stored), at.Head)
}

// FetchBranches gives the checkout the remote's branches and tags.
func (c *Checkout) FetchBranches(ctx context.Context) error {
	here := &Remote{url: c.remote.url, user: c.remote.user.With("GIT_DIR=" + c.repo.GitDir)}
	return here.fetch(ctx, "+refs/heads/*:refs/heads/*", "+refs/heads/*:refs/remotes/origin/*",
		"+refs/tags/*:refs/tags/*")
}

// Committed returns the checkout's last commit, if that has changed since Reset.
func (c *Checkout) Committed(ctx context.Context) (string, error) {
	if c.detachedAt(c.at.Head) {
		return "", nil
	}
	head, err := c.repo.Resolve(ctx, "HEAD")
	if head == c.at.Head {
		head = ""
	}
	return head, err
}

// Export makes a commit of the checkout, and all before it, ready to be sent.
func (c *Checkout) Export(ctx context.Context, filter snapshot.SecretFilter, commit string) error {
	o := c.remote.objects
	if _, err := o.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", c.repo.GitDir,
		commit); err != nil {
		return err
	}
	list, err := o.Run(ctx, "rev-list", "--parents", commit, "--not", "--all")
	if err != nil {
		return err
	}
	for line := range strings.Lines(list) {
		ids := append(strings.Fields(line), string(git.EmptyTree)) // a first commit has no parent
		if err := c.remote.CheckSecrets(ctx, filter, Step{effect.Tree(ids[1]), effect.Tree(ids[0])}); err != nil {
			return err
		}
	}
	return nil
}
