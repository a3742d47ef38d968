package compiler

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/modules"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// A loader is one compilation. It compiles each plan file once, however often
// it is called, and gathers what the files add to the program as a whole.
type loader struct {
	files
	analysis          Analysis
	units             map[location]*unit // by identity; nil for a file that did not parse
	unread            map[location]int   // where noteName put a file in analysis.Files
	calls             []diag.Range       // the chain of calls that is being compiled
	declared          []*ir.Backend      // by plans
	declaredServers   []*ir.MCPServer    // likewise
	declaredNotifiers []*ir.Notifier     // likewise
	silenced          []ir.Silence
	hasSandbox        bool // a plan has a sandbox block
	generated         bool // the plan is a model's; see generated.go

	modules      map[modules.Module]*module
	defaults     map[string]*ir.Expr // the project's, by input
	usedDefaults []*ir.Binding
}

func newLoader(opts Options) *loader {
	return &loader{
		files: newFiles(opts), units: map[location]*unit{}, unread: map[location]int{},
		modules: map[modules.Module]*module{},
	}
}

func (l *loader) report(diags ...diag.Diagnostic) {
	l.analysis.Diagnostics = append(l.analysis.Diagnostics, diags...)
}

// mainPlan compiles the plan that the user named. A name with an extension is
// a file even if it is in a directory called std.
func (l *loader) mainPlan(name string) *unit {
	if strings.HasPrefix(name, stdlib.PlanPrefix) && filepath.Ext(name) == "" {
		return l.builtinPlan(name, diag.Range{File: name})
	}
	return l.plan(location{name: name}, diag.Range{File: name})
}

// callee compiles the plan that a call in the file at from names as its source.
func (l *loader) callee(from location, source string, at diag.Range) *unit {
	switch {
	case strings.HasPrefix(source, stdlib.PlanPrefix):
		return l.builtinPlan(source, at)
	case isAbsolute(source):
		l.report(diag.Errorf(ruleid.Schema, at, "source %q is an absolute path", source).
			WithFix("write a path relative to this plan, or std/NAME"))
		return nil
	}
	where, ok := l.locate(from, source, at)
	if !ok {
		return nil
	}
	return l.plan(where, at)
}

func isAbsolute(path string) bool { return strings.HasPrefix(path, "/") || filepath.IsAbs(path) }

func (l *loader) builtinPlan(source string, at diag.Range) *unit {
	name, ok := stdlib.PlanPath(source)
	if !ok {
		l.report(diag.Errorf(ruleid.UnknownReference, at, "there is no built-in plan %q", source).
			WithFix("%s", hint(source, stdlib.PlanSources(), "for a file of your own, write ./"+source)))
		return nil
	}
	return l.plan(location{name: name, builtin: true}, at)
}

// plan compiles the plan file that is named at a place in the source. It returns
// nil if the file cannot be read or parsed, or calling it would be a cycle.
func (l *loader) plan(where location, at diag.Range) *unit {
	id := l.identity(where)
	if u, seen := l.units[id]; seen {
		if u != nil && u.compiling {
			l.reportCallCycle(u, at)
			return nil
		}
		return u
	}
	if len(l.calls) > syntax.MaxNesting {
		l.report(diag.Errorf(ruleid.Syntax, at, "nesting of calls is deeper than the limit of %d levels",
			syntax.MaxNesting).WithFix("call plans side by side instead"))
		return nil
	}
	src, problem := l.open(where, at)
	if problem != nil {
		l.report(*problem)
		return nil
	}
	u := l.parse(where, src)
	l.units[id] = u
	if u == nil {
		return nil
	}
	l.calls = append(l.calls, at)
	u.compiling = true
	u.callDepth = len(l.calls)
	u.compilePlan()
	u.compiling = false
	l.calls = l.calls[:len(l.calls)-1]
	return u
}

func (l *loader) reportCallCycle(callee *unit, at diag.Range) {
	chain := append(slices.Clone(l.calls[callee.callDepth:]), at)
	var names []string
	for _, call := range chain {
		names = append(names, call.File)
	}
	names = append(names, callee.where.name)
	d := diag.Errorf(ruleid.Cycle, at, "plans call each other in a cycle: %s", formatChain(names)).
		WithFix("a plan cannot call itself; repeat work with a loop")
	for i, call := range chain[:len(chain)-1] {
		d = d.WithRelated(call, "%s calls %s", names[i], names[i+1])
	}
	l.report(d)
}

// note reads a file, and lists it in the analysis whether or not it exists.
func (l *loader) note(where location) readResult {
	r, first := l.source(where)
	if i, listed := l.unread[where]; listed {
		l.analysis.Files[i] = r.source
	} else if first {
		l.analysis.Files = append(l.analysis.Files, r.source)
	}
	return r
}

// noteName lists a file in the analysis without reading it.
func (l *loader) noteName(where location) {
	_, read := l.read[where]
	if _, listed := l.unread[where]; !listed && !read && !where.builtin {
		l.unread[where] = len(l.analysis.Files)
		l.analysis.Files = append(l.analysis.Files, syntax.Source{Name: where.name, Path: l.path(where.name)})
	}
}

// open reads a file that is asked for at a place, and explains a failure.
func (l *loader) open(where location, at diag.Range) (syntax.Source, *diag.Diagnostic) {
	r := l.note(where)
	if r.err == nil {
		return r.source, nil
	}
	d := diag.Errorf(ruleid.UnknownReference, at, "cannot read %q: %v", where.name, r.err).
		WithFix("name a file that you can read")
	if errors.Is(r.err, errOutsideModule) {
		d = d.WithFix("take the value as an input, or move the file into that repository")
	}
	if errors.Is(r.err, errOutsideProject) {
		d = d.WithFix("copy the file into the project")
	}
	if errors.Is(r.err, fs.ErrNotExist) {
		d = diag.Errorf(ruleid.UnknownReference, at, "there is no file %q", where.name).
			WithFix("check the path; in a plan it starts from the plan's own directory")
		if near := spell.Closest(filepath.Base(where.name), l.siblingNames(where)); near != "" {
			d = d.WithFix("did you mean %q?", near)
		}
	}
	return r.source, &d
}

func (l *loader) parse(where location, src syntax.Source) *unit {
	if !where.builtin {
		src.ReadFile = func(path string) ([]byte, error) {
			imported := where.resolve(relativeTo(realPath(filepath.Dir(src.Path)),
				filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))))
			if imported.outsideModule() {
				return nil, errOutsideModule
			}
			if l.outsideProject(location{name: path, exempt: where.exempt}) {
				return nil, errOutsideProject
			}
			text, err := l.opts.ReadFile(path)
			if err == nil {
				l.analysis.Files = append(l.analysis.Files, syntax.Source{Name: imported.name, Path: path, Text: text})
			}
			return text, err
		}
	}
	file, diags := lang.Parse(src)
	l.report(diags...)
	if file == nil {
		return nil
	}
	return newUnit(l, where, file)
}
