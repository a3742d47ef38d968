package snapshot

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// Revision returns a workspace's files as they would be on disk at a git revision.
// Against a snapshot it differs in what git calls changed or untracked, and not
// for line ends, filters or what a sparse checkout leaves out.
func (s *Store) Revision(ctx context.Context, workspace ir.Address, revision string) (_ effect.Tree, err error) {
	defer git.ClassifyDiskFull(&err)
	if err := s.RequireGit("a diff from a revision"); err != nil {
		return "", err
	}
	r, err := s.Repository(workspace)
	if err != nil {
		return "", err
	}
	id, err := r.Resolve(ctx, s.withoutBase(ctx, workspace, revision)+"^{tree}")
	if err != nil {
		return "", err
	} else if id == "" && revision == "HEAD" { // before the first commit
		return git.EmptyTree, nil
	} else if id == "" {
		return "", run.Failf(run.BadValue, "%q is not a commit, branch or tag of this repository", revision)
	}
	now, err := s.Snapshot(ctx, workspace)
	if err != nil {
		return "", err
	}
	files, err := s.objects.Changes(ctx, git.EmptyTree, now)
	if err != nil {
		return "", err
	}
	onDisk := map[string]git.Entry{}
	for _, c := range files {
		onDisk[c.Path] = c.New
	}
	changes, err := rewinder{objects: s.objects, environ: s.Environ}.rewind(ctx, r, id, "", onDisk)
	if err != nil {
		return "", err
	}
	for name := range onDisk {
		changes = append(changes, git.Change{Path: name})
	}
	t, err := s.objects.Edit(ctx, now, changes)
	if err != nil {
		return "", err
	}
	return t, s.Pin(t)
}

// A rewinder computes the changes that take the files on disk back to a revision.
type rewinder struct {
	objects git.Objects
	environ []string
	only    []string // if not nil, the paths in the workspace to which it is limited
}

// list returns the files of a revision of r that are to be brought back, and the
// submodules that may hold some.
func (rw rewinder) list(ctx context.Context, r *git.Repository, revision, prefix string) ([]git.File, error) {
	if rw.only == nil {
		return r.In(r.Root()).ListTree(ctx, revision)
	}
	wanted := map[string]bool{}
	var paths []string
	for _, name := range rw.only {
		name, inside := strings.CutPrefix(name, prefix)
		if !inside {
			continue
		}
		wanted[name] = true
		for ; name != "."; name = path.Dir(name) {
			paths = append(paths, name)
		}
	}
	files, err := r.In(r.Root()).ListPaths(ctx, revision, paths)
	return slices.DeleteFunc(files, func(f git.File) bool { return !wanted[f.Path] && f.Mode != git.Submodule }), err
}

// rewind returns the changes that bring back the files of a revision of r, whose
// root is at prefix in the workspace. It takes them out of onDisk.
func (rw rewinder) rewind(
	ctx context.Context, r *git.Repository, revision, prefix string, onDisk map[string]git.Entry,
) ([]git.Change, error) {
	files, err := rw.list(ctx, r, revision, prefix)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	var excluded map[string]bool
	if slices.ContainsFunc(files, func(f git.File) bool { return f.Mode != git.Submodule && !onDisk[prefix+f.Path].Exists() }) {
		excluded, err = r.SparseExcluded(ctx) // it reads all of git's index
		if err != nil {
			return nil, err
		}
	}
	trustsModes := r.TrustsModes(ctx)
	var changes, toHash []git.Change
	var differing []string
	for _, f := range files {
		name := f.Path
		then := f.Entry
		now := onDisk[prefix+name]
		if !trustsModes && then.Mode.IsFile() && now.Mode.IsFile() {
			then.Mode = now.Mode
		}
		switch {
		case then.Mode == git.Submodule:
			inner, err := rw.rewindSubmodule(ctx, filepath.Join(r.Root(), name), then.ID, prefix+name+"/", onDisk)
			if err != nil {
				return nil, err
			}
			changes = append(changes, inner...)
			continue
		case then == now || excluded[r.Prefix+name] || workdir.IsPrivate(name):
		case !now.Exists() && workdir.Unreadable(r.Root(), name):
		case then.Mode == now.Mode && now.Mode.IsFile():
			toHash = append(toHash, git.Change{Path: name, Old: then})
		default:
			differing = append(differing, name)
		}
		delete(onDisk, prefix+name)
	}
	var names strings.Builder
	modes := map[string]git.Mode{}
	for _, c := range toHash {
		modes[c.Path] = c.Old.Mode
		names.WriteString(git.Quote(r.Prefix+c.Path) + "\n")
	}
	ids, err := r.RunWithInput(ctx, names.String(), "hash-object", "--stdin-paths") // as git would store them
	if err != nil {
		return nil, err
	}
	for i, id := range strings.Fields(ids) {
		if id != toHash[i].Old.ID {
			differing = append(differing, toHash[i].Path)
		}
	}
	if len(differing) == 0 {
		return changes, nil
	}

	st, err := workdir.StageToRead(ctx, rw.objects, r, revision, differing)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	entries, err := workdir.StoreFiles(ctx, rw.objects, st.Root, differing)
	for _, name := range differing {
		e := entries[name]
		if m, ok := modes[name]; ok {
			e.Mode = m
		}
		changes = append(changes, git.Change{Path: prefix + name, New: e})
	}
	return changes, err
}

// rewindSubmodule leaves the files as they are if it does not have the commit.
func (rw rewinder) rewindSubmodule(
	ctx context.Context, dir, commit, prefix string, onDisk map[string]git.Entry,
) ([]git.Change, error) {
	if r, _ := git.FindRepository(dir, rw.environ); r != nil && r.Dir == dir { // one not checked out has none
		if id, _ := r.Resolve(ctx, commit+"^{tree}"); id != "" {
			return rw.rewind(ctx, r, id, prefix, onDisk)
		}
	}
	for name := range onDisk {
		if strings.HasPrefix(name, prefix) {
			delete(onDisk, name)
		}
	}
	return nil, nil
}
