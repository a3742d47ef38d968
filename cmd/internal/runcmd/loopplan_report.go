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

func (in *invocation) loopKeys(stopped string) loopKeys {
	keys := loopKeys{TerminalRoute: stopped, Canned: in.mocked}
	if in.loop != nil {
		keys.PlanDigest = in.loop.Digest()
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
	OK          bool        `json:"ok"`
	Reason      run.Reason  `json:"reason"`
	Error       string      `json:"error,omitempty"`
	ParseErrors []loopFault `json:"parseErrors,omitempty"`
	Diagnostics []loopFault `json:"diagnostics,omitempty"`
	ExitCode    int         `json:"exitCode"`
}

type loopFault struct {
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
	for _, d := range invalid.faults {
		fault := loopFault{Invariant: d.Rule, Source: d.Range.String()}
		fault.Path, fault.Message = loopplan.Split(d.Message)
		switch {
		case d.Severity != diag.Error:
		case d.Rule == loopplan.RuleIdent:
			fault.Message = d.Rule + ": " + fault.Message
			fallthrough
		case d.Rule == loopplan.RuleParse, d.Rule == ruleid.Syntax:
			fault.Invariant = ""
			line.ParseErrors = append(line.ParseErrors, fault)
		default:
			line.Diagnostics = append(line.Diagnostics, fault)
		}
	}
	return line
}

// reportLoopRefusal is the rest of reportRefusal, in the format's terms.
func (in *invocation) reportLoopRefusal(f run.Failure, invalid *invalidPlan) error {
	next := nextStep(f.Reason)
	reason, isInvalid := dzcompat.Refusal(f.Reason, in.given("resume") || in.cmd.Name() == "resume")
	f.Reason = reason
	if isInvalid {
		if in.console.say(in.cmd.Root().Name() + ": " + f.Detail); in.json {
			_ = safetext.WriteJSON(in.Out, newInvalidLine(&f, invalid)) // the refusal is the error to report
		}
		return cli.Exit(cli.ExitUsage)
	}
	if in.console.say(humanize.Join("\n", in.cmd.Root().Name()+": "+f.Error(), next)); in.json {
		line := newResultLine(&run.Result{ID: in.id, Status: run.Failed, Failure: &f, Mocked: in.mocked}, cli.ExitFailed)
		line.Refused, line.Next = true, next
		_ = safetext.WriteJSON(in.Out, loopResultLine{line, in.loopKeys("")}) // likewise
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
func (in *invocation) restate(r *run.Result) (next string) {
	v := in.view()
	if err := in.loop.Export(in.recordsDir(), v); err != nil {
		in.console.say("warning: the run's records were not written, but `dzplan show` can print them: " + err.Error())
	}
	for _, d := range in.loop.Debts(v) {
		r.Debts = append(r.Debts, d.Debt)
	}
	if r.Failure == nil {
		return ""
	}
	next = r.Failure.Reason.Advice().Next
	if in.loop.Redo(v) != nil {
		next = "Mend the cause, then resume: the step is asked again."
	}
	r.Failure = new(in.loop.Failure(v, *r.Failure))
	return next
}

func (in *invocation) loopPauseLine(r *run.Result, v *run.View) loopPauseLine {
	hold := r.Holds[0]
	state, row := in.loop.Pause(hold)
	flags := humanize.Ways(hold, v)[0].Flags
	if row != nil {
		flags = []string{"--arg", row.ResumeArg + "=<value>"}
	}
	line := newPauseLine(r, filepath.Join(in.recordsDir(), dzcompat.StateFile), in.resumeCommand(flags...))
	line.PauseState = state
	return loopPauseLine{line, in.loopKeys("")}
}

// loopResumeCommand returns the command that goes on, in the format's form. Its
// flags name a pause by its argument, and ask for no more than may be had.
func (in *invocation) loopResumeCommand(flags []string) string {
	flags = slices.Clone(flags)
	if len(flags) >= 2 {
		calls, span := in.loop.Room(in.view())
		switch name, text, _ := strings.Cut(flags[1], "="); flags[0] {
		case "--arg":
			key, _ := in.loop.ResumeArg(name)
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
	if in.given("run-dir") {
		flags = append([]string{"--run-dir", in.runDir}, flags...)
	}
	plan := in.origin.Plan
	if !filepath.IsAbs(plan) {
		plan = filepath.Join(in.originDir(), plan)
	}
	return in.command([]string{"run", plan, "--resume"}, flags...)
}
