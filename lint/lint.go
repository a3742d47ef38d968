// Package lint establishes what a compiled plan can and cannot do, without
// running any of it. It may refuse a safe plan, but never accepts an unsafe one.
//
// Each rule is a value in a file named for its id. The rules share the facts in
// lint/internal/facts, which are worked out once.
package lint

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
)

// Options are what a run adds to a plan.
type Options struct {
	// Inputs holds the inputs that were given, as values of their types. One
	// left out has its default in routes, bounds and paths, and any value in
	// conditions.
	Inputs map[string]cty.Value

	Models          []ir.Override // routes that replace the plan's; the last match wins
	AllowSameFamily bool          // every review has same_family = "debt"

	// These replace the plan's own budget and the default stage timeout.
	Calls        *int
	USD          *float64
	Time         time.Duration
	StageTimeout time.Duration
}

// Check applies every rule to a program, which may be Partial.
func Check(program *ir.Program, options Options) *Report {
	graph := facts.Expand(program, facts.Binding{Inputs: options.Inputs, Models: options.Models})
	p := &pass{Graph: graph, options: options, result: &Report{}, reported: map[finding]bool{}}
	p.given, p.bound = graph.Reasoner(facts.Given), graph.Reasoner(facts.Defaults)
	p.calls = p.bound.Meter(callsOf, func(b *ir.Budget) *ir.Expr { return b.Calls })
	for _, r := range append(rules(), typeMismatch) {
		p.rule = r
		r.run(p)
	}
	p.survey()
	p.result.Cost = p.cost()
	p.result.Diagnostics = p.result.Diagnostics.Sorted()
	return p.result
}

// A Rule describes one kind of diagnostic.
type Rule struct {
	ID       string
	Severity diag.Severity
	Doc      string // one sentence: what it reports
}

// Rules returns every rule in the manual's order, the compiler's first.
func Rules() []Rule {
	all := []Rule{
		{ruleid.Syntax, diag.Error, "Source that cannot be parsed."},
		{ruleid.Schema, diag.Error, "An unknown, missing or repeated block or attribute."},
		{ruleid.UnknownReference, diag.Error, "A name or field that does not exist."},
		{typeMismatch.id, typeMismatch.severity, typeMismatch.doc},
		{ruleid.Cycle, diag.Error, "Stages, locals or calls that depend on themselves."},
	}
	for _, r := range rules() {
		all = append(all, Rule{r.id, r.severity, r.doc})
	}
	return all
}

type rule struct {
	id       string
	severity diag.Severity
	doc      string
	run      func(*pass)
}

// rules lists the rules in the order of docs/rules.md. A new rule is added here.
func rules() []*rule {
	return []*rule{
		maybeMissing,
		unbounded,
		unknownModel,
		dynamicModel,
		sameFamilyQE,
		verdictIgnored,
		staleEvidence,
		writeConflict,
		pathEscape,
		shellInjection,
		secretLeak,
		budgetTooSmall,
		invariant,
		budgetMayExhaust,
		unused,
		unreachable,
		inconclusive,
	}
}

// A pass is one program on its way through the rules.
type pass struct {
	*facts.Graph
	options  Options
	rule     *rule // the one now running
	result   *Report
	reported map[finding]bool

	given *facts.Reasoner // for safety: it takes no input's default for granted
	bound *facts.Reasoner // for cost: it does
	calls *facts.Meter
}

type finding struct {
	rule string
	at   diag.Range
}

// report records a diagnostic, unless it is a silenced warning or its rule has
// already reported that place: a stage has a node for each item and each call,
// but its fault is one.
func (p *pass) report(d diag.Diagnostic) {
	key := finding{d.Rule, d.Range}
	if p.reported[key] || d.Severity == diag.Warning && p.silenced(d) {
		return
	}
	p.reported[key] = true
	p.result.Diagnostics = append(p.result.Diagnostics, d)
}

// has reports whether the rule now running has reported a place.
func (p *pass) has(place diag.Range) bool { return p.reported[finding{p.rule.id, place}] }

// at starts a diagnostic of the rule now running.
func (p *pass) at(place diag.Range, format string, args ...any) diag.Diagnostic {
	d := diag.Errorf(p.rule.id, place, format, args...)
	d.Severity = p.rule.severity
	return d
}

func (p *pass) silenced(d diag.Diagnostic) bool {
	return slices.ContainsFunc(p.Program.Silenced, func(s ir.Silence) bool {
		line := d.Range.Start.Line
		inside := s.Range.File == d.Range.File && s.Range.Start.Line <= line && line <= s.Range.End.Line
		return s.Rule == d.Rule && (s.Range == diag.Range{} || inside)
	})
}
