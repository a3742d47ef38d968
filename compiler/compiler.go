// Package compiler turns a plan's source into the IR.
//
// Each plan file goes through these passes, and each pass may rely on what the
// earlier ones have established:
//
//	schema   the file has only known blocks and attributes
//	declare  every name has one declaration, in a tree of scopes
//	resolve  every expression is an IR tree whose references are bound
//	order    the stages and locals of each scope are sorted by their dependencies
//	check    every expression has a type, and its conversions are explicit
//	lower    the checked parts are assembled into an ir.Plan
//
// A pass that finds an error reports it, recovers, and continues, so that
// independent errors are reported together. An expression with an error becomes
// ir.OpBad, which causes no further errors.
//
// The compiler checks that a plan is well formed and well typed. Package lint
// checks that it is safe to run.
package compiler

import (
	"cmp"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/lang/types"
)

// Options say where files are found. The zero value uses the working directory.
type Options struct {
	Dir     string // what relative paths start from
	Project string // the project root; otherwise the git top level above Dir, else Dir

	// ReadFile replaces reading from disk. It is given a file's name joined to
	// Dir, and must return an fs.ErrNotExist for a file that is not there.
	// fileset lists the disk regardless.
	ReadFile func(path string) ([]byte, error)

	// Confined refuses to read or list a file outside the project, also through a symbolic
	// link. A dzplan.hcl above the project is still read, with the files that it names.
	Confined bool

	// Fetch replaces dzplan.lock and the cache. It is given a git source, and returns the
	// absolute directory of that repository's files, among which there must be no link.
	Fetch func(source string) (dir string, err error)
}

// Compile compiles the plan at path, which may be std/NAME, with the plans that
// it calls and the project's dzplan.hcl. If there are errors, the program is
// Partial, or nil when not even its structure is valid.
func Compile(path string, opts Options) (*ir.Program, diag.List) {
	a := Analyze(path, opts)
	return a.Program, a.Diagnostics
}

// An Analysis is all that a compilation learned.
type Analysis struct {
	Program     *ir.Program // as from [Compile]
	Diagnostics diag.List

	// Files holds each file that was read, and each that a plan names or that
	// fileset lists but that was not read, whose Text is nil.
	Files []syntax.Source

	Symbols []Symbol // all that expressions may read
	Uses    []Use    // each reference and field that they do read
}

// A Symbol is a name that expressions may read, such as "agent.code" or "round".
type Symbol struct {
	Name       string
	Type       *types.Type // for a stage, an object of all that it gives
	Definition diag.Range
	Scope      diag.Range // where it is visible; without positions if in the whole file
}

// A Use is a piece of an expression whose meaning is known.
type Use struct {
	Range      diag.Range
	Type       *types.Type // nil where a stage or file is named and not read
	Definition diag.Range  // zero if it is built in
}

// Analyze is [Compile] for tools that also need the files, names and types.
func Analyze(path string, opts Options) *Analysis {
	l := newLoader(opts)
	program := l.project()
	main := l.mainPlan(path)
	program.Backends = l.backends(program.Backends)
	program.MCP = l.mcpServers(program.MCP)
	program.Notifiers = l.notifiers(program.Notifiers)
	program.Silenced = append(program.Silenced, l.silenced...)

	if main != nil && main.plan != nil {
		program.Plan = main.plan
		byName := func(a, b *ir.Binding) int { return cmp.Compare(a.Name, b.Name) }
		program.Defaults = slices.SortedFunc(slices.Values(l.usedDefaults), byName)
		l.refuseWiderSandboxes(program)
	}

	a := &l.analysis
	a.Diagnostics = a.Diagnostics.Sorted()
	if program.Plan == nil {
		return a
	}
	program.Partial = a.Diagnostics.Has(diag.Error)
	program.Imported = (*ir.Imported)(main.file.Imported)
	if !program.Partial {
		program.Digest = program.Sum()
	}
	a.Program = program
	return a
}

// Project compiles the project's dzplan.hcl alone, into a program without a
// Plan. With no such file, the program has only the built-in backends.
func Project(opts Options) (*ir.Program, diag.List) {
	l := newLoader(opts)
	program := l.project()
	program.Backends = l.backends(program.Backends)
	diags := l.analysis.Diagnostics.Sorted()
	program.Partial = diags.Has(diag.Error)
	return program, diags
}
