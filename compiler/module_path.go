package compiler

// path.module is a constant: the plan's directory as a command names it, from the top of the workspace.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
)

// pathValue resolves path.name.
func (r *resolver) pathValue(name string, at diag.Range) *ir.Expr {
	switch {
	case name != "module":
		return r.fail(diag.Errorf(ruleid.UnknownReference, at, "there is no path.%s", name).
			WithFix(`write path.module for the plan's directory, or "." for the workspace`))
	case r.loader.generated:
		return r.fail(diag.Errorf(ruleid.UnknownReference, at, "a generated plan has no directory").WithFix("write the path out"))
	case r.where.builtin:
		return r.fail(diag.Errorf(ruleid.UnknownReference, at, "a built-in plan has no directory").WithFix("take the path as an input"))
	}
	r.modulePaths = append(r.modulePaths, at)
	return constant(cty.StringVal(r.modulePath()), at)
}

// modulePath is absolute for a plan outside the project, which a worktree cannot reach by "..".
func (u *unit) modulePath() string {
	if u.where.module != nil {
		return sharedPath
	}
	dir := cmp.Or(u.loader.directory(u.where), ".")
	if !filepath.IsLocal(dir) {
		return filepath.ToSlash(filepath.Join(u.loader.root, dir))
	}
	return dir
}

// fromPlan makes a path that starts with path.module relative to the plan, as
// the functions that read files need it. Arg is the expression that gave the path.
func (c *checker) fromPlan(arg *ir.Expr, path string) string {
	rest, found := strings.CutPrefix(path+"/", c.modulePath()+"/")
	if !found || !c.readsModulePath(arg, map[*attr]bool{}) {
		return path
	}
	return cmp.Or(strings.TrimSuffix(rest, "/"), ".")
}

func (c *checker) readsModulePath(e *ir.Expr, seen map[*attr]bool) bool {
	found := slices.ContainsFunc(c.modulePaths, func(at diag.Range) bool { return contains(e.Range, at) })
	e.Walk(func(part *ir.Expr) bool {
		var source *attr
		switch part.Op {
		case ir.OpLocal:
			source = c.localAttr(part)
		case ir.OpEachKey, ir.OpEachValue:
			source = c.stages[part.Scope].stage.attr(kind.AttrOver)
		}
		if source != nil && source.tree != nil && !seen[source] {
			seen[source] = true
			found = found || c.readsModulePath(source.tree, seen)
		}
		return !found
	})
	return found
}

// sharedPath is path.module in a file of a git source. Those files are checked at compile
// time only, and workspaces and workers do not have them, so no such directory exists.
const sharedPath = ".dzplan/git-source"

// refuseSharedPaths reports each attribute that would take a git source's path.module into the run.
func (c *checker) refuseSharedPaths(b *block) {
	if c.where.module == nil || b.spec.Open {
		return
	}
	for _, a := range b.attrs {
		c.refuseSharedPath(a, a.at)
	}
	for _, inner := range b.blocks {
		c.refuseSharedPaths(inner)
	}
}

func (c *checker) refuseSharedPath(a *attr, at diag.Range) {
	if c.where.module != nil && len(c.modulePaths) > 0 && c.holdsSharedPath(a, map[*attr]bool{}) {
		c.report(diag.Errorf(ruleid.Schema, at, "%s uses path.module, but a run does not have the files of a git source", a.spec.Name).
			WithFix(`read the file at compile time, as in shell(file("check.sh"))`))
	}
}

func (c *checker) holdsSharedPath(a *attr, seen map[*attr]bool) (found bool) {
	if seen[a] || a.checked.Expr == nil {
		return false
	}
	seen[a] = true
	a.checked.Walk(func(e *ir.Expr) bool {
		if e.Op == ir.OpIndex && slices.Contains(c.caseTables, e.Args[0]) {
			return false // the path only selects among files that have been read
		}
		switch e.Op {
		case ir.OpLocal:
			found = found || c.holdsSharedPath(c.localAttr(e), seen)
		case ir.OpConst:
			text, _ := values.Encode(e.Value) // a constant always has a JSON form
			found = found || strings.Contains(string(text), sharedPath)
		}
		return !found
	})
	return found
}
