package compiler

import (
	"errors"
	"io/fs"
	"path/filepath"

	"dzplan/compiler/ir"
	"dzplan/internal/userfile"
	"dzplan/lang/diag"
	"dzplan/stdlib"
)

const projectFile = "dzplan.hcl"

// project returns a program that holds the project's settings and no plan yet.
func (l *loader) project() *ir.Program {
	p := &ir.Program{Schema: ir.Schema}
	u := l.projectUnit()
	if u == nil {
		return p
	}
	defer u.finish()
	c := newChecker(u)
	top := u.schema(stdlib.ProjectFile())
	c.constants(top)
	if top.text("same_family") == "debt" {
		p.SameFamily = "debt"
	}
	p.Backends = c.backends(top)
	p.MCP = c.mcpServers(top)
	p.Notifiers = c.notifiers(top)
	p.Invariants = c.invariants(top)
	p.Silenced = u.silences()
	c.addIncludes(p, top)
	l.defaults = c.defaults(top.first("defaults"))
	if b := top.first("secrets"); b != nil {
		c.constants(b)
		p.AllowSecrets = b.texts("allow")
	}
	if b := top.first("sandbox"); b != nil {
		c.constants(b)
		p.Sandbox = lowerSandbox(top)
	}
	if b := top.first("lint"); b != nil {
		c.constants(b)
		for i, rule := range b.texts("disable") {
			at := b.attr("disable").tree
			if at.Op == ir.OpTuple {
				at = at.Args[i]
			}
			if u.silenceable(rule, at.Range) {
				p.Silenced = append(p.Silenced, ir.Silence{Rule: rule})
			}
		}
	}
	p.SettingsFiles = l.settingsFiles(u.where)
	return p
}

// projectUnit parses the nearest dzplan.hcl, if there is one.
func (l *loader) projectUnit() *unit {
	start := l.realDir
	if !filepath.IsLocal(relativeTo(l.root, start)) { // the project was named from outside
		start = l.root
	}
	for _, dir := range userfile.Ancestors(start) {
		where := location{name: relativeTo(l.realDir, filepath.Join(dir, projectFile))}
		where.exempt = l.opts.Confined && !userfile.Inside(l.root, dir) // its invariants must not be dropped
		if _, err := l.opts.ReadFile(l.path(where.name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		src, problem := l.open(where, diag.Range{File: where.name})
		if problem != nil {
			l.report(*problem)
			return nil
		}
		return l.parse(where, src)
	}
	return nil
}
