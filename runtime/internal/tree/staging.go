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

// A scratchIndex runs git with a temporary index and an empty temporary working
// directory, so that files can pass through git's conversions without touching a checkout.
type scratchIndex struct {
	git
	scratch string
}

// newScratchIndex reads a tree, which may be "", into a temporary index of g's
// repository. The environment of g must set GIT_DIR. The caller closes the result.
func newScratchIndex(ctx context.Context, o objects, g git, tree string) (*scratchIndex, error) {
	scratch, err := o.scratch()
	if err != nil {
		return nil, err
	}
	top := filepath.Join(scratch, "files")
	g = g.withIndex(filepath.Join(scratch, "index")).in(top).with("GIT_WORK_TREE=" + top)
	index := &scratchIndex{git: g, scratch: scratch}
	err = os.Mkdir(top, 0o777)
	if err == nil && tree != "" {
		_, err = g.run(ctx, "read-tree", "--no-sparse-checkout", tree)
	}
	if err != nil {
		index.close()
		return nil, err
	}
	return index, nil
}

// close removes the index and its directory. Pruning the store removes whatever is left.
func (x *scratchIndex) close() { _ = removeAll(x.scratch) }

// A staging is a few files of a git tree, checked out in a scratch index. It converts
// content between the form that the user's repository stores and the form on disk,
// through all of that repository's filters.
type staging struct {
	*scratchIndex
	root   string // where the workspace's paths begin
	from   *repository
	stored map[string]string // the ids in the tree of the files checked out, by path from the top
}

// stage checks out those of the paths that are in a tree, which may be "".
func (o objects) stage(ctx context.Context, r *repository, tree string, paths []string) (_ *staging, err error) {
	index, err := newScratchIndex(ctx, o, r.with("GIT_DIR="+r.own), tree)
	if err != nil {
		return nil, err
	}
	st := &staging{scratchIndex: index, from: r, root: filepath.Join(index.dir, r.prefix), stored: map[string]string{}}
	defer func() {
		if err != nil {
			st.close()
		}
	}()
	if err := os.MkdirAll(st.root, 0o777); err != nil || tree == "" {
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
	return g.withSettings("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
}

// writeTree stores the index as a tree. A partial clone would otherwise download
// every file that it lacks, only to see that it is there.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.run(ctx, "write-tree", "--missing-ok")
}
