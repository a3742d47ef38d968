package lint

import (
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/independence"
	"dzplan/lint/internal/logic"
)

// An Explanation says whether an invariant holds, or whether a review's model is
// independent of the authors of its subject, and why.
type Explanation struct {
	Plan   string // the file of the plan that was checked
	Kind   string // "invariant" or "review"
	Name   string // a review's is qualified by its calls
	Answer Answer
	Reason string
	Range  diag.Range

	// Unconfined names the stages outside a sandbox, on whose conduct an answer other than Refused rests.
	Unconfined []string
}

// An Answer is what lint found out.
type Answer string

// The answers.
const (
	Proved    Answer = "proved"
	LeftToRun Answer = "left-to-the-run" // it depends on data that only the run has, and the run enforces it
	Refused   Answer = "refused"         // a diagnostic has the counterexample
)

func (a Answer) worseThan(b Answer) bool {
	order := []Answer{Proved, LeftToRun, Refused}
	return slices.Index(order, a) > slices.Index(order, b)
}

type explanationKey struct {
	kind, name string
	at         diag.Range
}

func (p *pass) explains() bool { return p.options.Explain && !p.Program.Partial }

// explain records an explanation. Of those for several calls or items, it keeps the worst.
func (p *pass) explain(e Explanation) {
	e.Plan = p.Program.Plan.Range.File
	if e.Answer == Refused {
		e.Unconfined = nil
	}
	key := explanationKey{e.Kind, e.Name, e.Range}
	i, ok := p.explained[key]
	switch {
	case !ok:
		p.explained[key] = len(p.result.Explanations)
		p.result.Explanations = append(p.result.Explanations, e)
	case e.Answer.worseThan(p.result.Explanations[i].Answer):
		p.result.Explanations[i] = e
	}
}

var reviewAnswers = map[independence.Outcome]Answer{
	independence.Proved: Proved, independence.LeftToRun: LeftToRun, independence.Refused: Refused,
}

func (p *pass) explainReviews() {
	if !p.explains() {
		return
	}
	unconfined := p.unconfinedAuthors()
	for _, n := range p.Nodes {
		if n.Traits.Reviews() {
			answer := p.reviews.Answer(n)
			p.explain(Explanation{
				Kind: string(n.Kind), Name: n.QualifiedName(), Range: n.Range,
				Answer: reviewAnswers[answer.Outcome], Reason: answer.Reason, Unconfined: unconfined,
			})
		}
	}
}

// runTimeData completes "only the run can tell".
var runTimeData = map[facts.Cause]string{
	facts.UnknownItems:  "whether a fanout has any items",
	facts.ParallelItems: "whether a fanout's other items have their verdicts yet",
	facts.UnknownPaths:  "which paths a `writes` or `covers` holds",
	facts.WrittenFiles:  "whether a stage changes paths that only a later verdict covers",
	facts.DirectoryName: "whether a name in a `writes` or `covers` is a directory",
	facts.ChosenPatch:   "which patch or branch is picked",
	facts.MergedFiles:   "whether a patch lands with just the content that passed",
	facts.TooManyCases:  "whether each path has its verdict, as there are too many cases to try",
}

// leaveToRun notes why the invariant is not proved, unless there is a reason already.
func (t *invariantCheck) leaveToRun(format string, args ...any) {
	if t.deferral == "" {
		t.deferral = fmt.Sprintf(format, args...)
	}
}

// explanation returns the answer, once the invariant has been tested.
func (t *invariantCheck) explanation() Explanation {
	e := Explanation{Kind: "invariant", Name: t.Name, Range: t.Range, Answer: LeftToRun, Unconfined: t.unconfined(t.Nodes)}
	switch {
	case t.refusal != "":
		e.Answer = Refused
		e.Reason = t.refusal
	case t.needsInput(t.Subject) || t.needsInput(t.Object):
		e.Reason = "a route or `writes` depends on an input, which is checked when the run starts"
	case t.deferral != "":
		e.Reason = t.deferral
	default:
		e.Answer = Proved
		e.Reason = t.proof()
	}
	return e
}

// needsInput reports whether a selector tests something that depends on an input with no value.
func (t *invariantCheck) needsInput(selector ir.Selector) bool {
	asksFamily := selector.Asks("family") || t.Form == ir.FormIndependent
	if !asksFamily && !selector.Asks("writes") {
		return false
	}
	return len(t.scope.Select(func(n *facts.Node) bool {
		writes := t.given.Writes(n)
		unknown := asksFamily && n.Routing().Unknown || selector.Asks("writes") && writes.Unknown && !writes.Dynamic
		return unknown && n.MayMatch(selector, t.scope)
	})) > 0
}

// withoutBound answers for an `at most` whose subjects have no bound.
func (t *invariantCheck) withoutBound() {
	if slices.ContainsFunc(t.result.Diagnostics, func(d diag.Diagnostic) bool { return d.Rule == unbounded.id }) {
		t.refusal = fmt.Sprintf("nothing bounds how often %s runs", t.Subject)
		return
	}
	t.leaveToRun("the count depends on an input, which is checked when the run starts")
}

// proof says what was shown of an invariant that holds.
func (t *invariantCheck) proof() string {
	mayRun := false
	for n := range t.InOrder(t.subjects()) {
		mayRun = mayRun || t.given.Reach(n) != logic.False
	}
	switch {
	case !mayRun:
		return fmt.Sprintf("no %s can run", t.Subject)
	case t.Form == ir.FormAfter && t.Fresh:
		return fmt.Sprintf("before each %s, a passed %s follows every write that it covers", t.Subject, t.Object)
	case t.Form == ir.FormAfter:
		return fmt.Sprintf("every way to %s requires a passed %s", t.Subject, t.Object)
	case t.Form == ir.FormBeside:
		return fmt.Sprintf("each %s is ordered with each %s, or excludes it", t.Subject, t.Object)
	case t.Form == ir.FormAtMost:
		return fmt.Sprintf("the worst case for %s is within the limit of %d", t.Subject, t.Limit)
	}
	return fmt.Sprintf("no family can answer both %s and %s", t.Subject, t.Object)
}
