package tree

import (
	"context"
	"path/filepath"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// Revision returns a workspace's files as they would be on disk at a git revision.
// Against a snapshot it differs in what git calls changed or untracked, and not
// for line ends, filters or what a sparse checkout leaves out.
func (s *Store) Revision(ctx context.Context, workspace ir.Address, revision string) (_ effect.Tree, err error) {
	defer classify(&err)
	if err := s.needGit("a diff from a revision"); err != nil {
		return "", err
	}
	r, err := s.repositoryOf(workspace)
	if err != nil {
		return "", err
	}
	id, err := r.resolve(ctx, revision+"^{tree}")
	if err != nil {
		return "", err
	} else if id == "" && revision == "HEAD" { // before the first commit
		return emptyTree, nil
	} else if id == "" {
		return "", run.Failf(run.BadValue, "%q is no commit, branch or tag of this repository", revision)
	}
	now, err := s.Snapshot(ctx, workspace)
	if err != nil {
		return "", err
	}
	files, err := s.objects.changes(ctx, emptyTree, now)
	if err != nil {
		return "", err
	}
	onDisk := map[string]entry{}
	for _, c := range files {
		onDisk[c.path] = c.new
	}
	changes, err := rewinder{s.objects, s.Environ}.rewind(ctx, r, id, "", onDisk)
	if err != nil {
		return "", err
	}
	for name := range onDisk {
		changes = append(changes, change{path: name})
	}
	t, err := s.objects.edit(ctx, now, changes)
	if err != nil {
		return "", err
	}
	return t, s.pin(t)
}

// A rewinder computes the changes that take the files on disk back to a revision.
type rewinder struct {
	objects objects
	environ []string
}

// rewind returns the changes that bring back the files of a revision of r, whose
// root is at the given place in the workspace. It takes them out of onDisk.
func (rw rewinder) rewind(ctx context.Context, r *repository, revision, place string, onDisk map[string]entry) ([]change, error) {
	listing, err := r.in(r.root()).run(ctx, "ls-tree", "-r", "-z", revision)
	if err != nil {
		return nil, err
	}
	leftOut, err := r.sparselyLeftOut(ctx)
	if err != nil {
		return nil, err
	}
	trustsModes := r.trustsModes(ctx)
	var changes, doubtful []change
	var differing []string
	for _, line := range records(listing) {
		header, name, _ := strings.Cut(line, "\t")
		f := strings.Fields(header) // "mode type id"
		then, now := parseEntry(f[0], f[2]), onDisk[place+name]
		if !trustsModes && then.Mode.isFile() && now.Mode.isFile() {
			then.Mode = now.Mode
		}
		switch {
		case then.Mode == submodule:
			inner, err := rw.rewindSubmodule(ctx, filepath.Join(r.root(), name), then.ID, place+name+"/", onDisk)
			if err != nil {
				return nil, err
			}
			changes = append(changes, inner...)
			continue
		case then == now || leftOut[r.prefix+name] || isPrivate(name):
		case then.Mode == now.Mode && now.Mode.isFile():
			doubtful = append(doubtful, change{path: name, old: then})
		default:
			differing = append(differing, name)
		}
		delete(onDisk, place+name)
	}
	var names strings.Builder
	modes := map[string]mode{}
	for _, c := range doubtful {
		modes[c.path] = c.old.Mode
		names.WriteString(quote(r.prefix+c.path) + "\n")
	}
	ids, err := r.feed(ctx, names.String(), "hash-object", "--stdin-paths") // as git would store them
	if err != nil {
		return nil, err
	}
	for i, id := range strings.Fields(ids) {
		if id != doubtful[i].old.ID {
			differing = append(differing, doubtful[i].path)
		}
	}
	if len(differing) == 0 {
		return changes, nil
	}

	st, err := rw.objects.stage(ctx, r, revision, differing)
	if err != nil {
		return nil, err
	}
	defer st.close()
	entries, err := rw.objects.look(ctx, st.root, differing)
	for _, name := range differing {
		e := entries[name]
		if m, ok := modes[name]; ok {
			e.Mode = m
		}
		changes = append(changes, change{path: place + name, new: e})
	}
	return changes, err
}

// rewindSubmodule leaves the files as they are if it does not have the commit.
func (rw rewinder) rewindSubmodule(ctx context.Context, dir, commit, place string, onDisk map[string]entry) ([]change, error) {
	if r, _ := findRepository(dir, rw.environ); r != nil && r.dir == dir { // one not checked out has none
		if id, _ := r.resolve(ctx, commit+"^{tree}"); id != "" {
			return rw.rewind(ctx, r, id, place, onDisk)
		}
	}
	for name := range onDisk {
		if strings.HasPrefix(name, place) {
			delete(onDisk, name)
		}
	}
	return nil, nil
}
