package compiler

// This file compiles the files that dzplan.hcl includes.

import (
	"cmp"
	"path/filepath"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/modules"
	"dzplan/internal/ruleid"
	"dzplan/internal/sourcetext"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// An includer gathers the backends and invariants of included files.
type includer struct {
	*loader
	finished   map[location]bool // by identity; false while the file's own includes are read
	provided   map[location][]*ir.Backend
	invariants []*ir.Invariant
}

// addIncludes adds to p what the project file includes, directly or not.
func (c *checker) addIncludes(p *ir.Program, top *block) {
	in := &includer{
		loader:   c.loader,
		finished: map[location]bool{c.loader.identity(c.where): false}, provided: map[location][]*ir.Backend{},
	}
	p.Backends = in.includeAll(c, top, p.Backends, 0)
	for _, inv := range in.invariants {
		i := slices.IndexFunc(p.Invariants, func(other *ir.Invariant) bool { return other.Name == inv.Name })
		if i >= 0 { // replacing one would switch a shared rule off
			c.redeclared("invariant", inv.Name, p.Invariants[i].Range, inv.Range)
			continue
		}
		p.Invariants = append(p.Invariants, inv)
	}
	slices.SortFunc(p.Invariants, func(a, b *ir.Invariant) int { return cmp.Compare(a.Name, b.Name) })
}

// includeAll reads the files that one file includes. It returns the file's own
// backends, and those of the included files whose names are free.
func (in *includer) includeAll(c *checker, top *block, own []*ir.Backend, depth int) []*ir.Backend {
	all := slices.Clone(own)
	for i, source := range top.texts("include") {
		at := top.attr("include").tree
		if at.Op == ir.OpTuple {
			at = at.Args[i]
		}
		for _, b := range in.include(c.where, source, at.Range, depth) {
			j := slices.IndexFunc(all, func(other *ir.Backend) bool { return other.Name == b.Name })
			if j < 0 {
				all = append(all, b)
			} else if j >= len(own) && !sharedBackend.same(*b, *all[j]) {
				in.report(diag.Errorf(ruleid.Schema, b.Range, "two included files declare the backend %q differently", b.Name).
					WithRelated(all[j].Range, "the other is here").WithFix("declare it in %s, which replaces both", c.where.name))
			}
		}
	}
	return all
}

// include reads one file, and returns its backends.
func (in *includer) include(from location, source string, at diag.Range, depth int) []*ir.Backend {
	if isAbsolute(source) {
		in.report(diag.Errorf(ruleid.Schema, at, "%q is an absolute path", source).
			WithFix("write a path relative to this file, or %s", modules.Form))
		return nil
	}
	where, ok := in.locate(from, source, at)
	if !ok {
		return nil
	}
	id := in.identity(where)
	finished, seen := in.finished[id]
	switch {
	case finished:
		return in.provided[id]
	case seen:
		in.report(diag.Errorf(ruleid.Cycle, at, "%s includes itself", where.name).WithFix("remove this include"))
		return nil
	case depth == syntax.MaxNesting:
		in.report(diag.Errorf(ruleid.Syntax, at, "nesting of includes is deeper than the limit of %d levels", syntax.MaxNesting).
			WithFix("include the files side by side instead"))
		return nil
	case sourcetext.Ext(where.name) != ".hcl":
		in.report(diag.Errorf(ruleid.Schema, at, "%q is not an HCL file", where.name).
			WithFix("name a .hcl file of backend and invariant blocks"))
		return nil
	}
	src, problem := in.open(where, at)
	if problem != nil {
		in.report(*problem)
		return nil
	}
	in.finished[id] = false
	if u := in.parse(where, src); u != nil {
		in.provided[id] = in.compile(u, depth+1)
	}
	in.finished[id] = true
	return in.provided[id]
}

func (in *includer) compile(u *unit, depth int) []*ir.Backend {
	defer u.finish()
	c := newChecker(u)
	top := u.schema(stdlib.ProjectFile())
	refuse := func(name string, at diag.Range) {
		u.report(diag.Errorf(ruleid.Schema, at, "an included file cannot set %s", name).
			WithFix("move it to %s; an included file holds backends, invariants and further includes", projectFile))
	}
	for _, a := range top.attrs {
		if a.spec.Name != "include" {
			refuse(a.spec.Name, a.at)
		}
	}
	for _, b := range top.blocks {
		if b.spec.Type != "backend" && b.spec.Type != "invariant" {
			refuse(b.spec.Type, b.at)
		}
	}
	c.constants(top)
	in.invariants = append(in.invariants, c.invariants(top)...)
	in.silenced = append(in.silenced, u.silences()...)
	backends := c.backends(top)
	c.refuseSharedPaths(top)
	return in.includeAll(c, top, backends, depth)
}

// settingsFiles returns the project's files that have been read for its settings,
// apart from the project file. It must be called before any plan is read.
func (l *loader) settingsFiles(project location) []string {
	var names []string
	for where := range l.read {
		if where.module != nil || where == project {
			continue
		}
		path := l.identity(where).name
		for _, name := range []string{path, realPath(path)} { // a link and its target
			if name = relativeTo(l.root, name); filepath.IsLocal(name) {
				names = append(names, filepath.ToSlash(name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
