package lint

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/logic"
)

var mayFail = &rule{
	id:       "may-fail",
	severity: diag.Warning,
	doc:      "A pattern, format, time or key that is wrong in some runs.",
	run: func(p *pass) {
		reported := map[diag.Range]bool{}
		report := func(f facts.Failure, always bool) {
			if f.Null != nil || reported[f.Expr.Range] {
				return
			}
			reported[f.Expr.Range] = true
			d := p.at(f.Expr.Range, "%s", f.Problem)
			if always {
				d = diag.Errorf(ruleid.TypeMismatch, f.Expr.Range, "%s", f.Problem)
			} else if f.Caught {
				d.Message += "; try or can hides the error"
			}
			p.report(d.WithFix("%s", f.Fix))
		}
		for _, f := range p.failures() {
			if f.Always {
				report(f, true)
			}
		}
		for _, f := range p.failures() {
			report(f, false)
		}
		if slices.ContainsFunc(p.Program.Plan.Inputs, func(in *ir.Input) bool { return in.Default != nil }) {
			for _, f := range p.findFailures(p.bound) {
				report(f, false) // another value of an input may work
			}
		}
	},
}

// failures returns the failures that are possible with any values of the inputs that were not given.
func (p *pass) failures() []facts.Failure {
	if p.possibleFailures == nil {
		found := p.findFailures(p.given)
		p.possibleFailures = &found
	}
	return *p.possibleFailures
}

// findFailures searches every expression that a run evaluates. A failure is marked Always only if it fails the run.
func (p *pass) findFailures(r *facts.Reasoner) []facts.Failure {
	finder := r.FailureFinder()
	var all []facts.Failure
	add := func(found []facts.Failure, failsRun bool) {
		for _, f := range found {
			f.Always = f.Always && failsRun
			all = append(all, f)
		}
	}
	for _, n := range p.Nodes {
		for _, use := range n.Uses() {
			found := finder.Find(n, use, func() logic.Formula { return evaluated(r, n, use) })
			optional := slices.Contains([]string{facts.UseNext, kind.AttrStall, kind.AttrMessage}, use.Attr)
			add(found, len(found) > 0 && !optional && !n.Flag(kind.AttrAllowFailure) && mustComplete(use.Scope))
		}
	}
	for _, s := range p.Scopes {
		if !s.IsTop() {
			continue
		}
		for _, output := range s.Plan.Outputs {
			use := facts.Use{Source: facts.Source{Expr: output.Value, Scope: s}}
			add(finder.Find(nil, use, func() logic.Formula { return r.Ended(s) }), s.Owner == nil)
		}
	}
	return all
}

// mustComplete reports whether a block runs whenever its containers do, and the run fails if it does.
func mustComplete(s *facts.Scope) bool {
	for n := s.Owner; n != nil; n = n.Scope.Owner {
		if n.IsFanout() || n.Flag(kind.AttrAllowFailure) {
			return false
		}
	}
	return true
}
