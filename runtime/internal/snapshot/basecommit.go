package snapshot

// A patch is the difference from the files that a workspace began with. If the user's
// uncommitted work were uncommitted in the worktree too, an agent's `git stash` would
// put its removal in the patch. So the worktree's HEAD is a commit of that work.

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// CommitBase stores a tree as a base commit on top of parent, which may be "". The same
// arguments give the same commit on every machine.
func CommitBase(ctx context.Context, g git.Runner, tree, parent string) (string, error) {
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		g = g.With(role+"_NAME=dzplan", role+"_EMAIL=dzplan@localhost", role+"_DATE=2000-01-01T00:00:00Z")
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Uncommitted work from before this workspace", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.Run(ctx, args...)
}

// commitUncommitted commits the files of a new worktree, and returns that commit. It
// returns "" if HEAD has them all.
func commitUncommitted(ctx context.Context, r *git.Repository, files []git.Change) (string, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	names, err := differentFromIndex(ctx, r, files)
	if err != nil || len(names) == 0 {
		return "", err
	}
	filters, err := r.Config(ctx, `^filter\..*\.required$`)
	if err != nil {
		return "", err
	}
	g := r.Runner
	for _, filter := range filters {
		g = g.WithSettings(filter.Name + "=false") // its key may be only in the user's repository
	}
	_, err = g.RunWithInput(ctx, strings.Join(names, "\x00"),
		"update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	if err != nil {
		return "", err
	}
	tree, err := g.WriteTree(ctx)
	if err != nil {
		return "", err
	}
	committed, err := r.Resolve(ctx, "HEAD^{tree}")
	if err != nil || committed == tree { // they differed only by line ends or filters
		return "", err
	}
	base, err := CommitBase(ctx, r.Runner, tree, head)
	if err != nil {
		return "", err
	}
	_, err = r.Run(ctx, "update-ref", "--no-deref", "HEAD", base)
	return base, err
}

// differentFromIndex returns the paths whose bytes or mode are not as in the index,
// deletions first. It leaves out submodules, which git's stash, reset and clean do not enter.
func differentFromIndex(ctx context.Context, r *git.Repository, files []git.Change) ([]string, error) {
	listing, err := r.Run(ctx, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, err
	}
	index := map[string]git.Entry{}
	submodules := map[string]bool{}
	for _, line := range git.Records(listing) {
		header, name, _ := strings.Cut(line, "\t")
		f := strings.Fields(header) // "status mode id stage"
		switch entry := git.ParseEntry(f[1], f[2]); {
		case entry.Mode == git.Submodule:
			submodules[name] = true
		case f[0] != "S" && !workdir.IsPrivate(name): // S: left out by a sparse checkout
			index[name] = entry
		}
	}
	var changed []string
	for _, f := range files {
		if index[f.Path] != f.New && !hasAncestorIn(submodules, f.Path) {
			changed = append(changed, f.Path)
		}
		delete(index, f.Path)
	}
	var deleted []string
	for name := range index {
		deleted = append(deleted, name)
	}
	return append(deleted, changed...), nil
}

func hasAncestorIn(directories map[string]bool, name string) bool {
	for dir := path.Dir(name); dir != "." && len(directories) > 0; dir = path.Dir(dir) {
		if directories[dir] {
			return true
		}
	}
	return false
}

// rejectLostBase refuses changes that undo the base commit because HEAD has left it, as
// after `git checkout main`. An edit that undoes it is the agent's own change.
func (s *Store) rejectLostBase(ctx context.Context, workspace ir.Address, changes []git.Change) error {
	if workspace == "" || len(changes) == 0 {
		return nil
	}
	w, err := s.worktree(workspace)
	if err != nil || w.Base == "" {
		return err
	}
	r := s.repositoryIn(w)
	parent, _ := r.Resolve(ctx, w.Base+"^") // an agent may have replaced the repository
	_, onBase, _ := r.Query(ctx, "merge-base", "--is-ancestor", w.Base, "HEAD")
	if onBase || parent == "" {
		return nil
	}
	uncommitted, err := git.DiffTrees(ctx, r.Runner, parent, w.Base)
	if err != nil {
		return err
	}
	listing, err := r.Run(ctx, "diff", "--name-only", "--no-renames", "-z", parent, "--")
	if err != nil {
		return err
	}
	unlikeParent := workdir.NameSet(git.Records(listing))
	var lost []string
	for _, u := range uncommitted {
		i := slices.IndexFunc(changes, func(c git.Change) bool { return r.Prefix+c.Path == u.Path })
		if i >= 0 && !unlikeParent[u.Path] && changes[i].New.Exists() == u.Old.Exists() {
			lost = append(lost, strconv.Quote(changes[i].Path))
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return run.Failf(run.PatchConflict, "a stage moved HEAD off the commit that holds your uncommitted work, "+
		"so the patch would undo that work in %s; run `git cherry-pick %.12s` in the worktree %q, then resume",
		workdir.JoinLimited(lost), w.Base, w.dir())
}

// withoutBase returns a revision that counts from the user's HEAD, if it counts from
// a worktree's HEAD and that is still the base commit.
func (s *Store) withoutBase(ctx context.Context, workspace ir.Address, revision string) string {
	suffix, fromHead := strings.CutPrefix(revision, "HEAD")
	if workspace == "" || !fromHead || strings.Trim(suffix, "~^0123456789") != "" {
		return revision
	}
	w, err := s.worktree(workspace)
	if err != nil || w.Base == "" {
		return revision
	}
	head, _ := s.repositoryIn(w).Resolve(ctx, "HEAD") // the caller reports a broken repository
	if head != w.Base {
		return revision
	}
	return "HEAD^" + suffix
}
