package compiler

import (
	"cmp"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/spell"
	"dzplan/lang/diag"
	"dzplan/lang/syntax"
	"dzplan/stdlib"
)

// A unit is the state of compiling one file.
type unit struct {
	loader    *loader
	where     location
	file      *syntax.File
	compiling bool // so a call of it now is a cycle
	callDepth int  // its place in loader.calls

	diags     diag.List
	uses      []Use
	guesses   []diag.Range    // parts read under a corrected misspelling; errors in them are not reported
	dropped   map[string]bool // names whose declarations were dropped; references to them are not reported
	malformed bool            // the structure is broken, so there will be no plan

	header  *block // the plan block; nil if it is missing
	root    *scope
	stages  map[string]*node
	inputs  map[string]*input
	outputs []*block
	size    int // stages, with those of callees

	modulePaths []diag.Range // where path.module is read

	plan *ir.Plan
}

func newUnit(l *loader, where location, file *syntax.File) *unit {
	return &unit{
		loader: l, where: where, file: file,
		dropped: map[string]bool{}, stages: map[string]*node{}, inputs: map[string]*input{},
	}
}

func (u *unit) compilePlan() {
	defer u.finish()
	top := u.schema(stdlib.PlanFile())
	u.declare(top)
	if u.tooLarge() || u.loader.generated && !u.blocksAreAllowed(top) {
		return
	}
	u.resolve()
	u.order(u.root)
	if u.loader.generated && !u.expressionsAreAllowed() {
		return
	}
	c := newChecker(u)
	if u.loader.generated {
		c.requireTextOutputs()
	}
	c.checkPlan()
	u.loader.declared = append(u.loader.declared, c.backends(top)...)
	u.loader.declaredServers = append(u.loader.declaredServers, c.mcpServers(top)...)
	u.loader.declaredNotifiers = append(u.loader.declaredNotifiers, c.notifiers(top)...)
	invariants := c.invariants(top)
	c.refuseSharedPaths(top)
	if !u.tooLarge() && !u.malformed {
		u.plan = lowerer{u}.lower(invariants)
	}
	u.loader.silenced = append(u.loader.silenced, u.silences()...)
	u.loader.analysis.Symbols = append(u.loader.analysis.Symbols, c.symbols()...)
}

func (u *unit) tooLarge() bool {
	if u.size <= limits.Stages || u.malformed {
		return false
	}
	u.report(diag.Errorf(ruleid.Syntax, u.start(),
		"the plan has more than the limit of 50,000 stages, counting those of each call").
		WithFix("use a fanout or loop for repeated work"))
	return true
}

// start is where an error of the whole file is reported.
func (u *unit) start() diag.Range {
	if u.header != nil {
		return u.header.at
	}
	top := diag.Pos{Line: 1, Column: 1}
	return diag.Range{File: u.file.Name, Start: top, End: top}
}

func (u *unit) report(diags ...diag.Diagnostic) { u.diags = append(u.diags, diags...) }

// finish passes the unit's diagnostics to the loader, except those inside a guess.
func (u *unit) finish() {
	slices.SortFunc(u.guesses, compareStart)
	slices.SortStableFunc(u.diags, func(a, b diag.Diagnostic) int { return compareStart(a.Range, b.Range) })
	ahead := u.guesses
	for _, d := range u.diags {
		for len(ahead) > 0 && compareStart(ahead[0], d.Range) <= 0 && !contains(ahead[0], d.Range) {
			ahead = ahead[1:]
		}
		if len(ahead) == 0 || !contains(ahead[0], d.Range) {
			u.loader.report(d)
		}
	}
	u.loader.analysis.Uses = append(u.loader.analysis.Uses, u.uses...)
}

// contains reports whether inner starts within outer.
func contains(outer, inner diag.Range) bool {
	return outer.File == inner.File && comparePos(outer.Start, inner.Start) <= 0 &&
		comparePos(inner.Start, outer.End) < 0
}

func compareStart(a, b diag.Range) int {
	return cmp.Or(cmp.Compare(a.File, b.File), comparePos(a.Start, b.Start))
}

func comparePos(a, b diag.Pos) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// hint returns the advice for an unknown name, or otherwise if there are no candidates.
func hint(given string, candidates []string, otherwise string) string {
	return cmp.Or(spell.Hint(given, candidates), otherwise)
}

// formatChain writes a chain of names, leaving out the middle of a long one.
func formatChain(names []string) string {
	const ends = 8
	if len(names) > 2*ends+1 {
		names = slices.Concat(names[:ends], []string{"..."}, names[len(names)-ends:])
	}
	return strings.Join(names, " -> ")
}
