package compiler

// This file finds the files that sources name, in the project or in a module:
// a git repository that `dzplan get` has fetched.

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"dzplan/internal/modules"
	"dzplan/internal/ruleid"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
)

// A module is a fetched repository. Its files can read only each other.
type module struct {
	modules.Module
	dir string // named as a location is
}

var errOutsideModule = errors.New("it is outside the repository of the shared file that names it")

// outsideModule reports whether a path that is written in a module leaves it.
// Comparing names is enough, since a module has no links.
func (l location) outsideModule() bool {
	return l.module != nil && !filepath.IsLocal(relativeTo(l.module.dir, l.name))
}

// locate returns the file that a path or git source names, as written in the file at from.
func (l *loader) locate(from location, source string, at diag.Range) (location, bool) {
	if !strings.HasPrefix(source, modules.Prefix) {
		return from.resolve(source), true
	}
	parsed, err := modules.ParseSource(source)
	if err != nil {
		fix := "write " + modules.Form
		if errors.Is(err, modules.ErrCredentials) {
			fix = "remove it, and let a git credential helper or an SSH key log in"
		}
		l.report(diag.Errorf(ruleid.Schema, at, "the git source is not valid: %v", err).WithFix("%s", fix))
		return location{}, false
	}
	if m := from.module; m != nil && (parsed.IsRelative() || parsed.IsLocal() && !m.IsLocal()) {
		l.report(diag.Errorf(ruleid.Schema, at, "a file of %s cannot name the local repository %s", m, parsed.URL).
			WithFix("name the repository by its URL, or a file of the same repository by a relative path"))
		return location{}, false
	}
	m := l.modules[parsed.Module]
	if m == nil {
		dir, ok := l.moduleDir(source, parsed.Module, at)
		if !ok {
			return location{}, false
		}
		m = &module{Module: parsed.Module, dir: relativeTo(l.realDir, dir)}
		l.modules[parsed.Module] = m
	}
	return location{name: m.dir, module: m}.join(parsed.Path), true
}

// moduleDir returns the directory of a module, once its files are known to be those that are pinned.
func (l *loader) moduleDir(source string, m modules.Module, at diag.Range) (dir string, ok bool) {
	refuse := func(fix, format string, args ...any) (string, bool) {
		l.report(diag.Errorf(ruleid.UnknownReference, at, format, args...).WithFix("%s", fix))
		return "", false
	}
	if l.opts.Fetch != nil {
		dir, err := l.opts.Fetch(source)
		if err != nil {
			return refuse("run `dzplan get`", "cannot fetch %s: %v", m, err)
		}
		return dir, true
	}
	root := l.lockDir()
	file := l.note(location{name: relativeTo(l.realDir, filepath.Join(root, modules.LockFile))})
	var lock modules.Lock
	err := file.err
	if err == nil {
		lock, err = modules.ParseLock(file.source.Text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return refuse("restore it from version control, or remove it and run `dzplan get`", "cannot read %s: %v", file.source.Name, err)
	}
	pin, pinned := lock[m]
	if !pinned {
		return refuse("run `dzplan get`, and commit "+modules.LockFile, "%s is not pinned in %s", m, modules.LockFile)
	}
	switch err := pin.Verify(root); {
	case errors.Is(err, modules.ErrNotFetched):
		return refuse("run `dzplan get`", "%s has not been fetched", m)
	case err != nil:
		return refuse("run `dzplan get` to restore it", "the copy of %s in %s has been altered: %v",
			m, relativeTo(l.realDir, pin.Dir(root)), err)
	}
	return pin.Dir(root), true
}

// lockDir returns the directory of the lock file. An editor names no project, so
// for one it is the nearest directory that has such a file.
func (l *loader) lockDir() string {
	if l.opts.Project == "" {
		for _, dir := range userfile.Ancestors(l.realDir) {
			if _, err := l.opts.ReadFile(filepath.Join(dir, modules.LockFile)); err == nil {
				return dir
			}
		}
	}
	return l.root
}
