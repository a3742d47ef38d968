// Package lint checks what a compiled plan can and cannot do, without running it. Where it
// cannot prove that a rule holds, it reports the rule, so it may refuse a safe plan. The
// exception is what depends on run-time data and is enforced by the run: see [Explanation].
//
// Each rule is a value in a file named for its id, and is listed in the function rules. The
// rules share the analysis in lint/internal/facts, which is computed once.
package lint

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/independence"
)

// Options hold the inputs and overrides of one run.
type Options struct {
	// Inputs holds the inputs that were given, as values of their types. One
	// left out has its default in routes, bounds and paths, and any value in
	// conditions.
	Inputs map[string]cty.Value

	Models          []ir.Override // routes that replace the plan's; the last match wins
	AllowSameFamily bool          // every review has same_family = "debt"
	Sandbox         bool          // as `run --sandbox`
	Explain         bool          // fill in Report.Explanations

	// LimitWork is for a plan that is not trusted. If it is too complex
	// to check in a fixed number of steps, the only diagnostic says so.
	LimitWork bool

	// These replace the plan's own budget and the default stage timeout.
	Calls        *int
	USD          *float64
	Time         time.Duration
	StageTimeout time.Duration
}

// Check applies every rule to a program, which may be Partial.
func Check(program *ir.Program, options Options) *Report {
	graph := facts.Expand(program, facts.Binding{Inputs: options.Inputs, Models: options.Models, LimitWork: options.LimitWork})
	p := &pass{Graph: graph, options: options, result: &Report{}, reported: map[finding]bool{}}
	p.explained = map[explanationKey]int{}
	p.services = graph.Root.Select(func(n *facts.Node) bool { return n.Traits.Background })
	p.given = graph.Reasoner(facts.Given)
	p.bound = graph.Reasoner(facts.Defaults)
	p.reviews = independence.New(graph, options.AllowSameFamily)
	p.calls = p.bound.Meter(callsOf, func(b *ir.Budget) *ir.Expr { return b.Calls })
	for _, r := range append(rules(), typeMismatch) {
		p.rule = r
		r.run(p)
	}
	p.explainReviews()
	p.listRequirements()
	p.result.Cost = p.cost()
	p.result.Diagnostics = p.result.Diagnostics.Sorted()
	if graph.GaveUp() {
		d := diag.Errorf(inconclusiveID, program.Plan.Range, "the plan is too complex to check")
		p.result.Diagnostics = diag.List{d.WithFix("use fewer and simpler conditions, and fewer routes")}
	}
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
		unsupportedFeature,
		sessionConflict,
		sameFamilyQE,
		maybeSameFamily,
		verdictIgnored,
		verdictUnheeded,
		staleEvidence,
		writeConflict,
		pathEscape,
		shellInjection,
		secretLeak, serviceValue,
		budgetTooSmall,
		invariant,
		uncoveredWrite,
		budgetMayExhaust,
		unused,
		unreachable,
		maybeNull,
		mayFail,
		inconclusive,
	}
}

// A pass holds the state of one call of Check.
type pass struct {
	*facts.Graph
	services facts.Set
	options  Options
	rule     *rule // the one now running
	result   *Report
	reported map[finding]bool

	given *facts.Reasoner // for safety: an input that was not given may have any value
	bound *facts.Reasoner // for cost: such an input has its default
	calls *facts.Meter

	reviews          *independence.Analysis
	explained        map[explanationKey]int // indexes into result.Explanations
	possibleFailures *[]facts.Failure       // see the method failures
}

type finding struct {
	rule string
	at   diag.Range
}

// report records a diagnostic, unless it is a silenced warning or its rule has already
// reported that place. A stage has a node for each item and each call, but should be reported
// only once.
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
