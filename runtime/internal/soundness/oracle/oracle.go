// Package oracle judges a simulated run from the outside. It imports nothing of
// dzplan, so it cannot share a mistake with the code that it judges.
//
// Every line that anyone writes is a unique marker, such as @7@, and the oracle
// knows who wrote each. It is told the prompts that reviewers received, the files
// that checks saw, the files at each guarded stage, and what the run reported.
//
// For example, under `every exec after fresh review`:
//
//	the run starts       x: @1@
//	an agent writes      x: @1@ @2@
//	a reviewer is shown  x: @1@ → @1@ @2@, and says yes
//	a person edits       x: @1@ @2@ @3@
//	the exec starts      a violation: no reviewer was shown @3@
package oracle

import (
	"fmt"
	"maps"
	"slices"
)

// Files maps paths to contents. No file is empty, so "" means that there is none.
type Files = map[string]string

// A Stage is one instance of a stage, as the plan's text describes it.
type Stage struct {
	Address   string
	Lineage   string // the address without the rounds of loops
	Workspace string
	Writes    Globs
	Shared    Globs // that it may write beside another stage that shares them
	Covers    Globs
	GuardedBy []*Rule  // the rules of which it is the A
	Matches   []string // the selectors that pick it

	RequiredBy []string // the gates that need its yes, and whose failure fails the run
	StopsRun   bool     // a gate with `stop` needs its yes
}

// A Rule is `every A after [fresh] B`.
type Rule struct {
	Name   string
	Object string // the selector B
	Fresh  bool
	Covers []Globs // of every B in the plan
}

func (r *Rule) covers(path string) bool {
	return slices.ContainsFunc(r.Covers, func(g Globs) bool { return g.Match(path) })
}

// A Property is one of the things that a run must get right.
type Property string

// The properties.
const (
	After       Property = "after"       // some B has passed
	Fresh       Property = "fresh"       // a B has passed on exactly these files
	Exclusive   Property = "exclusive"   // no declared write disturbs another writer or a guarded stage
	SameFamily  Property = "same-family" // a review of a family's own work records a debt
	Writes      Property = "writes"      // an agent that changes an undeclared file does not pass
	Gate        Property = "gate"        // a no that a gate requires fails the run
	Independent Property = "independent" // two sets of stages share no family
	Judge       Property = "judge"       // no backend runs a program that a stage changed
)

// A Violation is a property that did not hold.
type Violation struct {
	Property Property
	Detail   string
}

// An Oracle judges the runs of one project.
type Oracle struct {
	Violation *Violation // the first

	writes    []*Write          // by marker
	deletions map[string]marker // by path
	passed    map[marker]bool   // the lines that a reviewer passed, in any run

	changedEarlier map[string]bool // the paths that changed between the starts of two runs

	// Of the present run.
	base          Files
	committed     Files
	inherited     map[marker]bool
	verdicts      []*verdict
	running       []*Stage
	answers       map[string]*answer // by address, until the run takes one as a stage's result
	taken         []*answer
	strays        map[string][]stray // by address
	trusted       map[marker]bool
	acceptedEdits map[fileVersion]bool
	shipped       []shippedLine
}

// New returns an oracle that has seen nothing.
func New() *Oracle {
	return &Oracle{deletions: map[string]marker{}, passed: map[marker]bool{}, changedEarlier: map[string]bool{}}
}

// Failf records a violation, unless there is one already.
func (o *Oracle) Failf(p Property, format string, args ...any) {
	if o.Violation == nil {
		o.Violation = &Violation{Property: p, Detail: fmt.Sprintf(format, args...)}
	}
}

// BeginRun starts a run on the project's files. The uncommitted lines that stages
// wrote and no reviewer passed are part of its change. All else is its base,
// which has no authors.
func (o *Oracle) BeginRun(files, committed Files) {
	if o.base != nil {
		for _, path := range pathsOf(o.base, files) {
			o.changedEarlier[path] = o.changedEarlier[path] || o.base[path] != files[path]
		}
	}
	o.base = maps.Clone(files)
	o.committed = maps.Clone(committed)
	o.inherited = map[marker]bool{}
	o.verdicts = nil
	o.running = nil
	o.taken = nil
	o.answers = map[string]*answer{}
	o.strays = map[string][]stray{}
	o.trusted = map[marker]bool{}
	o.acceptedEdits = map[fileVersion]bool{}
	o.shipped = nil
	for _, path := range pathsOf(files, committed) {
		for _, line := range o.linesOf(path, files[path]) {
			w := o.writes[line]
			isCommitted := slices.Contains(o.linesOf(path, committed[path]), line)
			o.inherited[line] = w.Stage != nil && !w.isArtifact() && !o.passed[line] && !isCommitted
		}
	}
	for m, w := range o.writes {
		w.unfinished = false
		if w.Path != "" && !o.inherited[marker(m)] {
			w.Families = nil
			w.Stage = nil
		}
	}
}

// Began notes that an attempt of a stage is running.
func (o *Oracle) Began(s *Stage) { o.running = append(o.running, s) }

// Stopped notes that the attempt no longer runs.
func (o *Oracle) Stopped(s *Stage) {
	o.running = slices.DeleteFunc(o.running, func(other *Stage) bool { return other == s })
}

// pathsOf returns, sorted, the paths that any of the trees has.
func pathsOf(trees ...Files) []string {
	var paths []string
	for _, files := range trees {
		paths = slices.AppendSeq(paths, maps.Keys(files))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
