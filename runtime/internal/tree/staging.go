package tree

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A staging is a few files of a git tree, checked out in a scratch directory with an
// index of their own. It is how content passes between the form that the user's
// repository stores and the form on disk, through all its filters.
type staging struct {
	git
	from    *repository
	root    string // where the workspace's paths begin
	scratch string
	stored  map[string]string // the ids in the tree of the files checked out, by path from the top
}

// stage checks out those of the paths that are in a tree, which may be "".
func (s *Store) stage(ctx context.Context, r *repository, tree string, paths []string) (_ *staging, err error) {
	scratch, err := s.objects.scratch()
	if err != nil {
		return nil, err
	}
	top := filepath.Join(scratch, "files")
	g := r.withIndex(filepath.Join(scratch, "index")).in(top).with("GIT_DIR="+r.own, "GIT_WORK_TREE="+top)
	st := &staging{git: g, from: r, root: filepath.Join(top, r.prefix), scratch: scratch, stored: map[string]string{}}
	defer func() {
		if err != nil {
			st.close()
		}
	}()
	if err := os.MkdirAll(st.root, 0o777); err != nil || tree == "" {
		return st, err
	}
	if _, err := st.run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
		return st, err
	}
	tracked, err := st.run(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return st, err
	}
	wanted := setOf(paths)
	var names []string
	for _, line := range records(tracked) {
		header, name, _ := strings.Cut(line, "\t")
		if inside, ok := strings.CutPrefix(name, r.prefix); ok && wanted[inside] {
			names, st.stored[name] = append(names, name), strings.Fields(header)[1] // "mode id stage"
		}
	}
	return st, st.convert(ctx, names, "checkout-index")
}

func (st *staging) close() { _ = removeAll(st.scratch) } // Prune removes what is left

// convert runs a command that passes files, named from the top, through filters.
func (st *staging) convert(ctx context.Context, names []string, command ...string) error {
	if len(names) == 0 {
		return nil
	}
	filters, err := st.config(ctx, `^filter\.`)
	var links []string
	if slices.ContainsFunc(filters, func(s setting) bool { return !strings.HasPrefix(s.name, "filter.lfs.") }) {
		links, err = st.linkNeighbours(names)
	}
	if err == nil {
		_, err = st.feed(ctx, strings.Join(names, "\x00"), append(command, "-z", "--stdin")...)
	}
	for _, link := range links {
		err = errors.Join(err, os.Remove(link))
	}
	return err
}

// linkNeighbours makes the rest of the checkout appear around some files. A filter
// may be a script in it, and git would pass over one that it could not start.
func (st *staging) linkNeighbours(names []string) (links []string, _ error) {
	own, directories := setOf(names), map[string]bool{".": true}
	for _, name := range names {
		for dir := path.Dir(name); !directories[dir]; dir = path.Dir(dir) {
			directories[dir] = true
		}
	}
	for dir := range directories {
		if err := os.MkdirAll(filepath.Join(st.dir, dir), 0o777); err != nil {
			return links, err
		}
	}
	for dir := range directories {
		entries, _ := os.ReadDir(filepath.Join(st.from.dir, dir)) // a new directory has none
		for _, e := range entries {
			name := path.Join(dir, e.Name())
			link := filepath.Join(st.dir, name)
			if own[name] || isPrivate(name) || e.Name() == ".gitattributes" || exists(link) { // git follows no link to attributes
				continue
			}
			if err := os.Symlink(filepath.Join(st.from.dir, name), link); err != nil {
				return links, err
			}
			links = append(links, link)
		}
	}
	return links, nil
}

// asFound gives each file the form in which the patches found it, if git would
// call that unchanged. It may differ from a fresh checkout in line ends, in what a
// filter strips, or in a mode that git is told not to trust.
func (st *staging) asFound(ctx context.Context, o objects, patches []patch) error {
	fresh, err := o.look(ctx, st.root, touched(patches))
	if err != nil {
		return err
	}
	blobs := o.reader(ctx)
	defer blobs.close()
	var changes []change
	for _, p := range patches {
		for _, c := range p.changes {
			now := fresh[c.path]
			delete(fresh, c.path) // a later patch meets what this one leaves
			if now == c.old || !now.Mode.isFile() || !c.old.Mode.isFile() {
				continue
			}
			found, err := st.unchangedPart(ctx, blobs, c, now)
			if err != nil {
				return err
			} else if found != now {
				changes = append(changes, change{c.path, now, found})
			}
		}
	}
	return o.write(ctx, st.root, changes, func() {})
}

// unchangedPart returns now, with as much of a change's old side as git cannot tell from it.
func (st *staging) unchangedPart(ctx context.Context, blobs reader, c change, now entry) (entry, error) {
	if now.Mode != c.old.Mode && !st.from.trustsModes(ctx) {
		now.Mode = c.old.Mode
	}
	if now.ID == c.old.ID {
		return now, nil
	}
	name := st.from.prefix + c.path
	var id strings.Builder
	err := blobs.open(c.old.ID, func(content io.Reader) error {
		return st.from.pipe(ctx, content, &id, "hash-object", "--stdin", "--path="+name)
	})
	if strings.TrimSpace(id.String()) == st.stored[name] {
		now.ID = c.old.ID
	}
	return now, err
}

func (r *repository) trustsModes(ctx context.Context) bool {
	return r.enabled(ctx, "core.fileMode", true)
}

// withIndex has git use a plain index of our own.
func (g git) withIndex(file string) git {
	g = g.with("GIT_INDEX_FILE=" + file)
	g.settings = []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false"}
	return g
}

// writeTree stores the index as a tree. A partial clone would otherwise download
// every file that it lacks, only to see that it is there.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.run(ctx, "write-tree", "--missing-ok")
}
