// Package admit decides whether a plan that an agent wrote may run. It joins the
// compiler and lint for a host, which imports neither:
//
//	local.New(root, local.Options{Admit: admit.Plan})
//
// The text is compiled, checked against the call's limits and linted by itself. The
// whole program is then linted with the plan in place, for the invariants.
package admit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/render"
	"dzplan/runtime/run"
)

// Plan is a [run.Admitter]. Its work is bounded by limits on the plan's size, so the same
// proposal gets the same answer on any machine.
func Plan(ctx context.Context, proposal run.Proposal) (admission run.Admission) {
	defer func() {
		if cause := recover(); cause != nil { // untrusted text must not end the run
			admission = run.Admission{Problems: fmt.Sprintf("dzplan could not check this plan (%.200v); write a simpler one", cause)}
		}
	}()
	return decide(ctx, proposal)
}

func decide(ctx context.Context, proposal run.Proposal) run.Admission {
	text := planText(proposal.Text)
	plan, diags := compiler.Generated(text)
	if plan == nil {
		return refusal(text, diags)
	}
	diags, canLint := checkStages(plan, proposal)
	if !canLint {
		return refusal(text, diags)
	}

	alone := *proposal.Program
	alone.Plan = plan
	alone.Invariants = nil
	alone.Notifiers = nil
	options := lint.Options{AllowSameFamily: proposal.Settings.AllowSameFamily, LimitWork: true}
	report := lint.Check(&alone, options)
	if slices.ContainsFunc(report.Diagnostics, lintGaveUp) {
		return refusal(text, report.Diagnostics)
	}
	diags = slices.Concat(diags, report.Diagnostics, checkReport(plan, report, proposal), checkInvariants(plan, proposal))
	if diags.Has(diag.Error) {
		return refusal(text, diags)
	}

	var preview strings.Builder
	_ = render.Write(ctx, &preview, &alone, render.Options{Format: render.Text, Lint: options}) // text needs no other program
	fmt.Fprintf(&preview, "\nWorst case: %d of the %d calls allowed.\n", *report.Cost.Calls.Max, proposal.Limits.Calls)
	generated := &ir.Generated{Schema: ir.Schema, Text: text, Plan: plan, Preview: preview.String()}
	if stored, err := json.Marshal(generated); err != nil || len(stored) > limits.GeneratedIR {
		return run.Admission{Problems: "the compiled plan is over the limit of 1 MiB; use fewer expressions"}
	}
	return run.Admission{Plan: generated}
}

// checkInvariants returns the invariants that the program breaks with the plan in place.
func checkInvariants(plan *ir.Plan, proposal run.Proposal) diag.List {
	if len(proposal.Limits.Invariants) == 0 {
		return nil
	}
	settings := proposal.Settings
	options := lint.Options{
		Inputs: proposal.Program.Plan.DecodeInputs(settings.Inputs),
		Models: settings.Models, AllowSameFamily: settings.AllowSameFamily, LimitWork: true,
	}
	report := lint.Check(proposal.Program.WithGenerated(proposal.Call, plan), options)
	return slices.DeleteFunc(report.Diagnostics, func(d diag.Diagnostic) bool { return d.Rule != invariantRule && !lintGaveUp(d) })
}

// lintGaveUp reports whether a diagnostic is the one of [lint.Options.LimitWork].
func lintGaveUp(d diag.Diagnostic) bool { return d.Rule == "inconclusive" && d.Severity == diag.Error }

const invariantRule = "invariant"

// plannerFixes replace the advice of the rules that would suggest what a generated plan cannot do.
var plannerFixes = map[string]string{
	invariantRule:    "change or remove the stage; no stage of a generated plan counts as what an invariant requires",
	"same-family-qe": "give the review an allowed route of a family that wrote none of the work, or remove the review",
}

func problem(at diag.Range, format string, args ...any) diag.Diagnostic {
	return diag.Errorf(ruleid.Schema, at, format, args...)
}

// maxProblems and maxLine keep a refusal short, whatever the plan holds.
const (
	maxProblems = 10
	maxLine     = 300
)

// refusal lists the errors, each with its line of the plan, since the planner may no longer have that.
func refusal(text string, diags diag.List) run.Admission {
	errs := slices.DeleteFunc(diags.Sorted(), func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	source := strings.Split(text, "\n")
	var lines []string
	for _, d := range errs[:min(len(errs), maxProblems)] {
		if n := d.Range.Start.Line; d.Range.File == compiler.GeneratedFile && 1 <= n && n <= len(source) {
			lines = append(lines, fmt.Sprintf("line %d: %.*s", n, maxLine, d.Message))
			lines = append(lines, fmt.Sprintf("  | %.*s", maxLine, strings.TrimSpace(source[n-1])))
		} else {
			lines = append(lines, fmt.Sprintf("%.*s", maxLine, d.Message))
		}
		if fix := cmp.Or(plannerFixes[d.Rule], d.Fix); fix != "" {
			lines = append(lines, fmt.Sprintf("  fix: %.*s", maxLine, fix))
		}
	}
	if more := len(errs) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if slices.ContainsFunc(errs, func(d diag.Diagnostic) bool { return d.Rule == ruleid.Syntax }) {
		lines = append(lines, "Reply with the plan alone, or put it in a Markdown code block.")
	}
	return run.Admission{Problems: strings.Join(lines, "\n")}
}
