package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// A Staging is a few files of a git tree, checked out in a scratch index. It converts
// content between the form that the user's repository stores and the form on disk,
// through all of that repository's filters.
type Staging struct {
	*scratchIndex
	Root   string // where the workspace's paths begin
	from   *git.Repository
	stored map[string]string // the ids in the tree of the files checked out, by path from the top
}

// Stage checks out those of the paths that are in a tree, which may be "".
func Stage(ctx context.Context, o git.Objects, r *git.Repository, tree string, paths []string) (_ *Staging, err error) {
	index, err := NewScratchIndex(ctx, o, r.With("GIT_DIR="+r.GitDir), tree)
	if err != nil {
		return nil, err
	}
	st := &Staging{scratchIndex: index, from: r, Root: filepath.Join(index.Dir, r.Prefix), stored: map[string]string{}}
	defer func() {
		if err != nil {
			st.Close()
		}
	}()
	if err := os.MkdirAll(st.Root, 0o777); err != nil || tree == "" {
		return st, err
	}
	tracked, err := st.Run(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return st, err
	}
	wanted := NameSet(paths)
	var names []string
	for _, line := range git.Records(tracked) {
		header, name, _ := strings.Cut(line, "\t")
		if inside, ok := strings.CutPrefix(name, r.Prefix); ok && wanted[inside] {
			names = append(names, name)
			st.stored[name] = strings.Fields(header)[1] // "mode id stage"
		}
	}
	return st, st.Convert(ctx, names, "checkout-index")
}

// StageToRead is Stage for a caller that only reads the files. Reading a large tree into an
// index is slow, so it adds only those files and the ones that say how to convert them.
func StageToRead(ctx context.Context, o git.Objects, r *git.Repository, tree string, paths []string) (*Staging, error) {
	const mostPaths = 500 // beyond this, looking up each path is no quicker
	filters, err := r.Config(ctx, `^filter\.`)
	if err != nil {
		return nil, err
	}
	if len(paths) > mostPaths || hasCustomFilter(filters) { // such a filter may read any file of the index
		return Stage(ctx, o, r, tree, paths)
	}
	st, err := Stage(ctx, o, r, "", nil)
	if err != nil {
		return nil, err
	}
	if err := st.checkOut(ctx, tree, paths); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

// checkOut checks out those of the paths that are in a tree, starting from an empty index.
func (st *Staging) checkOut(ctx context.Context, tree string, paths []string) error {
	wanted := map[string]bool{}
	needed := []string{".lfsconfig"}
	for _, name := range paths {
		name = st.from.Prefix + name
		wanted[name] = true
		needed = append(needed, name)
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			needed = append(needed, path.Join(dir, ".gitattributes"))
		}
	}
	files, err := st.from.ListPaths(ctx, tree, needed)
	if err != nil {
		return err
	}
	var entries strings.Builder
	var names []string
	for _, f := range files {
		fmt.Fprintf(&entries, "%06o %s\t%s\x00", f.Mode, f.ID, f.Path)
		if wanted[f.Path] {
			names = append(names, f.Path)
			st.stored[f.Path] = f.ID
		}
	}
	if _, err := st.RunWithInput(ctx, entries.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return st.Convert(ctx, names, "checkout-index")
}

func hasCustomFilter(filters []git.Setting) bool {
	return slices.ContainsFunc(filters, func(s git.Setting) bool { return !strings.HasPrefix(s.Name, "filter.lfs.") })
}

// Convert runs a command that passes files, named from the top, through filters.
func (st *Staging) Convert(ctx context.Context, names []string, command ...string) error {
	if len(names) == 0 {
		return nil
	}
	filters, err := st.Config(ctx, `^filter\.`)
	var links []string
	if hasCustomFilter(filters) {
		links, err = st.linkSiblings(names)
	}
	if err == nil {
		_, err = st.RunWithInput(ctx, strings.Join(names, "\x00"), append(command, "-z", "--stdin")...)
	}
	for _, link := range links {
		err = errors.Join(err, os.Remove(link))
	}
	return err
}

// linkSiblings links the rest of the checkout into the directories of some files. A
// filter may be a script in the checkout, and git skips a filter that it cannot start.
func (st *Staging) linkSiblings(names []string) (links []string, _ error) {
	own := NameSet(names)
	directories := map[string]bool{".": true}
	for _, name := range names {
		for dir := path.Dir(name); !directories[dir]; dir = path.Dir(dir) {
			directories[dir] = true
		}
	}
	for dir := range directories {
		if err := os.MkdirAll(filepath.Join(st.Dir, dir), 0o777); err != nil {
			return links, err
		}
	}
	for dir := range directories {
		entries, _ := os.ReadDir(filepath.Join(st.from.Dir, dir)) // a new directory has none
		for _, e := range entries {
			name := path.Join(dir, e.Name())
			link := filepath.Join(st.Dir, name)
			// Git does not follow a link to .gitattributes.
			if own[name] || IsPrivate(name) || e.Name() == ".gitattributes" || fsutil.Exists(link) {
				continue
			}
			if err := os.Symlink(filepath.Join(st.from.Dir, name), link); err != nil {
				return links, err
			}
			links = append(links, link)
		}
	}
	return links, nil
}

// MatchPatchBases replaces each file with the old side of its first patch, where git
// considers the two equal. They may differ in line ends, in what a filter strips, or
// in a mode that git is told not to trust, and that must not cause a conflict.
func (st *Staging) MatchPatchBases(ctx context.Context, o git.Objects, patches []Patch) error {
	fresh, err := StoreFiles(ctx, o, st.Root, TouchedPaths(patches))
	if err != nil {
		return err
	}
	blobs := o.Reader(ctx)
	defer blobs.Close()
	var changes []git.Change
	for _, p := range patches {
		for _, c := range p.Changes {
			now := fresh[c.Path]
			delete(fresh, c.Path) // a later patch starts from the result of this one
			if now == c.Old || !now.Mode.IsFile() || !c.Old.Mode.IsFile() {
				continue
			}
			found, err := st.unchangedPart(ctx, blobs, c, now)
			if err != nil {
				return err
			} else if found != now {
				changes = append(changes, git.Change{Path: c.Path, Old: now, New: found})
			}
		}
	}
	return Write(ctx, o, st.Root, changes, func() {})
}

// unchangedPart returns now, with as much of a change's old side as git cannot tell from it.
func (st *Staging) unchangedPart(
	ctx context.Context, blobs git.Reader, c git.Change, now git.Entry,
) (git.Entry, error) {
	if now.Mode != c.Old.Mode && !st.from.TrustsModes(ctx) {
		now.Mode = c.Old.Mode
	}
	if now.ID == c.Old.ID {
		return now, nil
	}
	name := st.from.Prefix + c.Path
	var id strings.Builder
	err := blobs.Open(c.Old.ID, func(content io.Reader) error {
		return st.from.Pipe(ctx, content, &id, "hash-object", "--stdin", "--path="+name)
	})
	if strings.TrimSpace(id.String()) == st.stored[name] {
		now.ID = c.Old.ID
	}
	return now, err
}
