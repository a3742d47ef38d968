package runcmd

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// loopKeys are the keys that the format adds to dzplan's result and pause lines.
type loopKeys struct {
	PlanDigest    string `json:"planDigest,omitempty"`
	TerminalRoute string `json:"terminalRoute,omitempty"`
	Canned        bool   `json:"dispatcherOverride,omitempty"`
}

func (d *loopPlanDialect) keys(stopped string) loopKeys {
	keys := loopKeys{TerminalRoute: stopped, Canned: d.rn.mocked}
	if d.plan != nil {
		keys.PlanDigest = d.plan.Digest()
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
	OK          bool                  `json:"ok"`
	Reason      run.Reason            `json:"reason"`
	Error       string                `json:"error,omitempty"`
	ParseErrors []dzcompat.Diagnostic `json:"parseErrors,omitempty"`
	Diagnostics []dzcompat.Diagnostic `json:"diagnostics,omitempty"`
	ExitCode    int                   `json:"exitCode"`
}

func newInvalidLine(f *run.Failure, invalid *invalidPlan) invalidLine {
	line := invalidLine{Reason: run.PlanInvalid, ExitCode: cli.ExitUsage}
	if invalid == nil {
		line.Error = f.Detail
	} else {
		line.ParseErrors, line.Diagnostics = dzcompat.Diagnostics(invalid.diags)
	}
	return line
}

func (d *loopPlanDialect) reportRefusal(ctx context.Context, f *run.Failure, invalid *invalidPlan) error {
	if f.Reason == run.Signalled {
		return d.native().reportRefusal(ctx, f, invalid)
	}
	rn := d.rn
	reason, isInvalid := dzcompat.Refusal(f.Reason, rn.given("resume") || rn.cmd.Name() == "resume")
	if isInvalid {
		rn.printError(f.Detail)
		if rn.json {
			_ = safetext.WriteJSON(rn.Out, newInvalidLine(f, invalid)) // the refusal is the error to report
		}
		return cli.Exit(cli.ExitUsage)
	}
	next := adviceFor(f.Reason)
	translated := *f
	translated.Reason = reason
	rn.printError(humanize.Join("\n", translated.Error(), next))
	if rn.json {
		line := rn.refusalLine(&translated, cli.ExitFailed)
		line.Next = next
		_ = safetext.WriteJSON(rn.Out, loopResultLine{line, d.keys("")}) // likewise
	}
	return cli.Exit(cli.ExitFailed)
}

// adviceFor returns the advice for one of dzplan's reasons. The format's own
// refusals carry their advice in their detail.
func adviceFor(reason run.Reason) string {
	if !slices.ContainsFunc(run.AllAdvice(), func(a run.Advice) bool { return a.Reason == reason }) {
		return ""
	}
	return reason.Advice().Next
}

// begin names this process as the owner of the run's records.
func (d *loopPlanDialect) begin(id string) {
	if d.plan == nil {
		return
	}
	if err := dzcompat.WriteOwner(d.recordsDirOf(id), cli.Version()); err != nil {
		d.rn.console.print("warning: the run's owner was not recorded: " + err.Error())
	}
}

// finish writes the run's records, and puts its result in the format's terms.
func (d *loopPlanDialect) finish(r *run.Result) (next string) {
	if d.rn.view == nil {
		d.plan = nil // the host sent no event, so there is no view to translate
	}
	if d.plan == nil {
		return ""
	}
	v := d.rn.view()
	if err := d.plan.Export(d.recordsDir(), v); err != nil {
		d.rn.console.print("warning: the run's records were not written, but `dzplan show` can print them: " +
			err.Error())
	}
	if err := errors.Join(dzcompat.RemoveOwner(d.recordsDir()), d.plan.AppendLedger(d.rn.request.Root, v)); err != nil {
		d.rn.console.print("warning: " + err.Error())
	}
	r.Debts = d.plan.Graded(v, r.Debts)
	if r.Failure == nil {
		return ""
	}
	next = r.Failure.Reason.Advice().Next
	if d.plan.Redo(v) != nil {
		next = "Fix the cause, then resume: the step is asked again."
	}
	r.Failure = new(d.plan.Failure(v, *r.Failure))
	return next
}

func (d *loopPlanDialect) writeResult(r *run.Result, line resultLine) error {
	return safetext.WriteJSON(d.rn.Out, loopResultLine{line, d.keys(r.Stopped)})
}

func (d *loopPlanDialect) writePause(r *run.Result, v *run.View) error {
	if d.plan == nil {
		return d.native().writePause(r, v)
	}
	hold := r.Holds[0]
	state, resumeArg := d.plan.Pause(hold)
	flags := humanize.ResumeOptions(hold, v)[0].Flags
	if resumeArg != "" && !hold.Answered {
		flags = []string{"--arg", resumeArg + "=<value>"}
	}
	line := newPauseLine(r, filepath.Join(d.recordsDir(), dzcompat.StateFile), d.rn.resumeCommand(flags...))
	line.PauseState = state
	return safetext.WriteJSON(d.rn.Out, loopPauseLine{line, d.keys("")})
}

// resumeCommand has the format's form, `run PLAN --resume ID`.
func (d *loopPlanDialect) resumeCommand(flags []string) string {
	if d.plan == nil {
		return d.native().resumeCommand(flags)
	}
	rn := d.rn
	flags = slices.Clone(flags)
	if len(flags) >= 2 {
		flags[1] = d.flagValue(flags[0], flags[1])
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

// flagValue translates the value that dzplan suggests for a flag of resume: a
// pause goes by its resumeArg, and an extension stays within the format's limit.
func (d *loopPlanDialect) flagValue(flag, value string) string {
	maxCalls, maxTime := d.plan.MaxExtension(d.rn.view())
	switch flag {
	case "--arg":
		name, text, _ := strings.Cut(value, "=")
		key, _ := d.plan.ResumeArg(name)
		return key + "=" + text
	case "--budget-extra":
		asked, _ := strconv.Atoi(value)
		return strconv.Itoa(max(1, min(asked, maxCalls)))
	case "--wall-clock-extra":
		var asked cli.Duration
		_ = asked.Set(value) // it was written for this flag
		return strconv.Itoa(max(1, int(min(time.Duration(asked), maxTime)/time.Second)))
	}
	return value
}
