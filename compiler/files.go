package compiler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"dzplan/internal/userfile"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// A location names a file on disk or among the built-in plans.
type location struct {
	name    string // as the user gave it, or joined to such a name
	builtin bool
	module  *module // that of the file in which the path was written, if it is in one
	exempt  bool    // from Options.Confined
}

// resolve returns the location of a path that is written in the file at l.
func (l location) resolve(relative string) location {
	if l.builtin {
		return location{name: path.Join(path.Dir(l.name), relative), builtin: true}
	}
	return location{name: filepath.Join(filepath.Dir(l.name), filepath.FromSlash(relative)), module: l.module, exempt: l.exempt}
}

// join returns the location of a path inside the directory at l.
func (l location) join(relative string) location {
	if l.builtin {
		return location{name: path.Join(l.name, relative), builtin: true}
	}
	return location{name: filepath.Join(l.name, filepath.FromSlash(relative)), module: l.module, exempt: l.exempt}
}

// files finds and reads files, each of them once.
type files struct {
	opts    Options
	realDir string // opts.Dir, absolute and without links
	root    string // the project root, likewise
	read    map[location]readResult
}

type readResult struct {
	source syntax.Source
	err    error
}

func newFiles(opts Options) files {
	if opts.ReadFile == nil {
		opts.ReadFile = userfile.Read
	}
	f := files{opts: opts, realDir: realPath(opts.Dir), read: map[location]readResult{}}
	if opts.Project != "" {
		f.root = realPath(f.path(opts.Project))
	} else {
		f.root = userfile.Root(f.realDir)
	}
	return f
}

// path returns where a name is on disk.
func (f *files) path(name string) string {
	switch {
	case filepath.IsAbs(name) || f.opts.Dir == "":
		return name
	case strings.HasPrefix(filepath.Clean(name), ".."):
		return filepath.Join(f.realDir, name) // the parent of a link is not the parent of its target
	}
	return filepath.Join(f.opts.Dir, name)
}

// identity is the same for all the names of one file. A link to a file keeps
// its own, because paths in the file start from where the link is.
func (f *files) identity(at location) location {
	if !at.builtin {
		dir, base := filepath.Split(f.path(at.name))
		at.name = filepath.Join(realPath(dir), base)
	}
	return at
}

// directory returns the directory of a file, relative to the project root. A run
// does not read a module's files, so for one of those it is the root itself.
func (f *files) directory(at location) string {
	if at.builtin || at.module != nil {
		return ""
	}
	dir := relativeTo(f.root, filepath.Dir(f.identity(at).name))
	if dir == "." {
		return ""
	}
	return filepath.ToSlash(dir)
}

var errOutsideProject = errors.New("it is outside the project")

// outsideProject reports whether Options.Confined forbids reading a file.
func (f *files) outsideProject(at location) bool {
	return f.opts.Confined && !at.builtin && !at.exempt && !userfile.Inside(f.root, f.path(at.name))
}

// source reads a file, and reports whether this is the first time.
func (f *files) source(at location) (r readResult, first bool) {
	if r, ok := f.read[at]; ok {
		return r, false
	}
	r.source.Name = at.name
	switch {
	case at.builtin:
		r.source.Text, r.err = fs.ReadFile(stdlib.Plans(), at.name)
	case at.outsideModule():
		r.err = errOutsideModule
	case f.outsideProject(at):
		r.err = errOutsideProject
	default:
		r.source.Path = f.path(at.name)
		r.source.Text, r.err = f.opts.ReadFile(r.source.Path)
	}
	if wrapper, ok := errors.AsType[*fs.PathError](r.err); ok {
		r.err = wrapper.Err // the message will name the file as the user did
	}
	f.read[at] = r
	return r, true
}

// maxMatches limits the files that one pattern may match.
const maxMatches = 100_000

// glob returns the sorted names, relative to dir, of the regular files that match a pattern.
// A wildcard does not enter a link to a directory, which could form a cycle.
func (f *files) glob(dir location, pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, doublestar.ErrBadPattern
	}
	base, pattern := doublestar.SplitPattern(path.Join(".", pattern)) // the base may climb out of dir
	root := dir.join(base)
	if root.outsideModule() {
		return nil, errOutsideModule
	}
	if f.outsideProject(root) {
		return nil, errOutsideProject
	}
	tree := os.DirFS(f.path(root.name))
	if root.builtin {
		var err error
		tree, err = fs.Sub(stdlib.Plans(), root.name)
		if err != nil {
			return nil, err
		}
	}
	var names []string
	err := doublestar.GlobWalk(tree, pattern, func(name string, _ fs.DirEntry) error {
		switch {
		case f.outsideProject(root.join(name)):
		case !isRegular(tree, name):
		case !utf8.ValidString(name):
			return fmt.Errorf("the name %q is not valid UTF-8", name)
		case len(names) == maxMatches:
			return errors.New("it matches more than the limit of 100,000 files")
		default:
			names = append(names, path.Join(base, name))
		}
		return nil
	}, doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if isAbsent(err) {
		return nil, nil
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func isRegular(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.Mode().IsRegular()
}

// siblingNames returns the names in a file's directory, to suggest one of them.
func (f *files) siblingNames(at location) []string {
	var entries []fs.DirEntry
	if at.builtin {
		entries, _ = fs.ReadDir(stdlib.Plans(), path.Dir(at.name))
	} else {
		entries, _ = os.ReadDir(filepath.Dir(f.path(at.name)))
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// realPath makes a path absolute and, as far as it exists, free of links.
func realPath(name string) string {
	if !filepath.IsAbs(name) {
		if wd, err := os.Getwd(); err == nil {
			name = filepath.Join(realPath(wd), name)
		}
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

func relativeTo(base, target string) string {
	if relative, err := filepath.Rel(base, target); err == nil {
		return relative
	}
	return target
}
