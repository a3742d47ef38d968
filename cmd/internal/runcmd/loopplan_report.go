package runcmd

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/loopplan"
	"dzplan/internal/ruleid"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
)

// loopKeys are what the format has in both its envelopes and dzplan does not.
type loopKeys struct {
	PlanDigest    string `json:"planDigest,omitempty"`
	TerminalRoute string `json:"terminalRoute,omitempty"`
	Canned        bool   `json:"dispatcherOverride,omitempty"`
}

func (rn *runner) loopKeys(stopped string) loopKeys {
	keys := loopKeys{TerminalRoute: stopped, Canned: rn.mocked}
	if rn.loop != nil {
		keys.PlanDigest = rn.loop.Digest()
	}
	return keys
}

type loopResultLine struct {
	resultLine
	loopKeys
}

type loopPauseLine struct {
	pauseLine
	loopKeys
}

// An invalidLine is the format's answer to a bad command line or plan.
type invalidLine struct {
	OK          bool             `json:"ok"`
	Reason      run.Reason       `json:"reason"`
	Error       string           `json:"error,omitempty"`
	ParseErrors []loopDiagnostic `json:"parseErrors,omitempty"`
	Diagnostics []loopDiagnostic `json:"diagnostics,omitempty"`
	ExitCode    int              `json:"exitCode"`
}

type loopDiagnostic struct {
	Invariant string `json:"invariant,omitempty"`
	Path      string `json:"path"`
	Message   string `json:"message"`
	Source    string `json:"source"` // file:line:column
}

func newInvalidLine(f *run.Failure, invalid *invalidPlan) invalidLine {
	line := invalidLine{Reason: run.PlanInvalid, ExitCode: cli.ExitUsage}
	if invalid == nil {
		line.Error = f.Detail
		return line
	}
	for _, d := range invalid.diags {
		entry := loopDiagnostic{Invariant: d.Rule, Source: d.Range.String()}
		entry.Path, entry.Message = loopplan.Split(d.Message)
		switch {
		case d.Severity != diag.Error:
		case d.Rule == loopplan.RuleIdent:
			entry.Message = d.Rule + ": " + entry.Message
			fallthrough
		case d.Rule == loopplan.RuleParse, d.Rule == ruleid.Syntax:
			entry.Invariant = ""
			line.ParseErrors = append(line.ParseErrors, entry)
		default:
			line.Diagnostics = append(line.Diagnostics, entry)
		}
	}
	return line
}

// reportLoopRefusal is the rest of reportRefusal, in the format's terms.
func (rn *runner) reportLoopRefusal(f run.Failure, invalid *invalidPlan) error {
	next := nextStep(f.Reason)
	reason, isInvalid := dzcompat.Refusal(f.Reason, rn.given("resume") || rn.cmd.Name() == "resume")
	f.Reason = reason
	if isInvalid {
		if rn.console.print(rn.cmd.Root().Name() + ": " + f.Detail); rn.json {
			_ = safetext.WriteJSON(rn.Out, newInvalidLine(&f, invalid)) // the refusal is the error to report
		}
		return cli.Exit(cli.ExitUsage)
	}
	if rn.console.print(humanize.Join("\n", rn.cmd.Root().Name()+": "+f.Error(), next)); rn.json {
		line := newResultLine(&run.Result{ID: rn.id, Status: run.Failed, Failure: &f, Mocked: rn.mocked}, cli.ExitFailed)
		line.Refused, line.Next = true, next
		_ = safetext.WriteJSON(rn.Out, loopResultLine{line, rn.loopKeys("")}) // likewise
	}
	return cli.Exit(cli.ExitFailed)
}

// nextStep returns the advice for one of dzplan's reasons. The format's own
// refusals have theirs in their detail.
func nextStep(reason run.Reason) string {
	if !slices.ContainsFunc(run.AllAdvice(), func(a run.Advice) bool { return a.Reason == reason }) {
		return ""
	}
	return reason.Advice().Next
}

// restate puts an invocation's result in the format's terms, and writes its records.
// It returns the advice for its failure.
func (rn *runner) restate(r *run.Result) (next string) {
	v := rn.view()
	if err := rn.loop.Export(rn.recordsDir(), v); err != nil {
		rn.console.print("warning: the run's records were not written, but `dzplan show` can print them: " + err.Error())
	}
	for _, d := range rn.loop.Debts(v) {
		r.Debts = append(r.Debts, d.Debt)
	}
	if r.Failure == nil {
		return ""
	}
	next = r.Failure.Reason.Advice().Next
	if rn.loop.Redo(v) != nil {
		next = "Mend the cause, then resume: the step is asked again."
	}
	r.Failure = new(rn.loop.Failure(v, *r.Failure))
	return next
}

func (rn *runner) loopPauseLine(r *run.Result, v *run.View) loopPauseLine {
	hold := r.Holds[0]
	state, row := rn.loop.Pause(hold)
	flags := humanize.ResumeOptions(hold, v)[0].Flags
	if row != nil {
		flags = []string{"--arg", row.ResumeArg + "=<value>"}
	}
	line := newPauseLine(r, filepath.Join(rn.recordsDir(), dzcompat.StateFile), rn.resumeCommand(flags...))
	line.PauseState = state
	return loopPauseLine{line, rn.loopKeys("")}
}

// loopResumeCommand returns the command that goes on, in the format's form. Its
// flags name a pause by its argument, and ask for no more than may be had.
func (rn *runner) loopResumeCommand(flags []string) string {
	flags = slices.Clone(flags)
	if len(flags) >= 2 {
		calls, span := rn.loop.MaxExtension(rn.view())
		switch name, text, _ := strings.Cut(flags[1], "="); flags[0] {
		case "--arg":
			key, _ := rn.loop.ResumeArg(name)
			flags[1] = key + "=" + text
		case "--budget-extra":
			asked, _ := strconv.Atoi(flags[1])
			flags[1] = strconv.Itoa(max(1, min(asked, calls)))
		case "--wall-clock-extra":
			var asked duration
			_ = asked.Set(flags[1]) // it was written for that flag
			flags[1] = strconv.Itoa(max(1, int(min(asked, duration(span))/1e9)))
		}
	}
	if rn.given("run-dir") {
		flags = append([]string{"--run-dir", rn.runDir}, flags...)
	}
	plan := rn.origin.Plan
	if !filepath.IsAbs(plan) {
		plan = filepath.Join(rn.originDir(), plan)
	}
	return rn.command([]string{"run", plan, "--resume"}, flags...)
}
