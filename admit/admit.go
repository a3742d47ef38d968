// Package admit decides whether a plan that an agent wrote may run. It joins the
// compiler and lint for a host, which imports neither:
//
//	local.New(root, local.Options{Admit: admit.Plan})
//
// The text is compiled, checked against the call's limits and linted by itself. The
// whole program is then linted with the plan in place, for the invariants.
package admit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/limits"
	"dzplan/internal/ruleid"
	"dzplan/internal/values"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/render"
	"dzplan/runtime/run"
)

// timeLimit ends the wait for a plan that is slow in a way that the compiler's estimate does not see.
const timeLimit = 10 * time.Second

// Plan is a [run.Admitter].
func Plan(ctx context.Context, proposal run.Proposal) run.Admission {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	answer := make(chan run.Admission, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // untrusted text must not end the run
				answer <- run.Admission{Problems: fmt.Sprintf("dzplan could not check this plan (%.200v); write a simpler one", cause)}
			}
		}()
		answer <- decide(ctx, proposal)
	}()
	select {
	case admission := <-answer:
		return admission
	case <-ctx.Done():
		return run.Admission{Problems: "the plan took too long to check; write a simpler one"}
	}
}

func decide(ctx context.Context, proposal run.Proposal) run.Admission {
	text := planText(proposal.Text)
	plan, diags := compiler.Generated(text)
	if plan == nil {
		return refusal(text, diags)
	}
	if diags := checkStages(plan, proposal); diags != nil {
		return refusal(text, diags)
	}

	alone := *proposal.Program
	alone.Plan = plan
	alone.Invariants = nil
	options := lint.Options{AllowSameFamily: proposal.Settings.AllowSameFamily}
	report := lint.Check(&alone, options)
	diags = slices.Concat(report.Diagnostics, checkReport(plan, report, proposal), checkInvariants(plan, proposal))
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

// planText returns the plan in a reply, which may have it in a Markdown code block among other words.
func planText(reply string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(reply, "\ufeff"), "\r\n", "\n"), "\n")
	isFence := func(line string) bool { return strings.HasPrefix(line, "```") }
	first := slices.IndexFunc(lines, isFence)
	opensBlock := func(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), "{") }
	if first >= 0 && !slices.ContainsFunc(lines[:first], opensBlock) { // otherwise the fence is in a prompt
		lines = lines[first+1:]
		for i, line := range slices.Backward(lines) {
			if isFence(line) {
				lines = lines[:i]
				break
			}
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")) + "\n"
}

// checkInvariants returns the invariants that the program breaks with the plan in place.
func checkInvariants(plan *ir.Plan, proposal run.Proposal) diag.List {
	if len(proposal.Limits.Invariants) == 0 {
		return nil
	}
	settings := proposal.Settings
	options := lint.Options{Inputs: map[string]cty.Value{}, Models: settings.Models, AllowSameFamily: settings.AllowSameFamily}
	for _, in := range proposal.Program.Plan.Inputs {
		if v, err := values.Decode(in.Type, settings.Inputs[in.Name]); err == nil { // one that was not given has no JSON
			options.Inputs[in.Name] = v
		}
	}
	report := lint.Check(proposal.Program.WithGenerated(proposal.Call, plan), options)
	diags := slices.DeleteFunc(report.Diagnostics, func(d diag.Diagnostic) bool { return d.Rule != invariantRule })
	for i, d := range diags {
		diags[i] = d.WithFix("change or remove the stage; no stage of a generated plan counts as what an invariant requires")
	}
	return diags
}

const invariantRule = "invariant"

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
		if d.Fix != "" {
			lines = append(lines, fmt.Sprintf("  fix: %.*s", maxLine, d.Fix))
		}
	}
	if more := len(errs) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return run.Admission{Problems: strings.Join(lines, "\n")}
}
