package runcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
)

const exitPaused = 75

// reportRefusal ends a command that began no invocation.
func (rn *runner) reportRefusal(ctx context.Context, err error) error {
	failure, named := errors.AsType[*run.Failure](err)
	if !named {
		failure = &run.Failure{Reason: run.HostFailed, Detail: err.Error()}
		if exit, ok := errors.AsType[*cli.ExitError](err); ok && exit.Code == cli.ExitUsage {
			failure.Reason = run.BadUsage
		}
	}
	code := cli.ExitFailed
	switch failure.Reason {
	case run.PlanInvalid, run.BadUsage, run.NoRouteInstalled, run.NotARepository, run.RunNotFound:
		code = cli.ExitUsage
	case run.Signalled:
		code = cli.InterruptedExit(ctx)
	}
	invalid, _ := errors.AsType[*invalidPlan](err)
	if rn.speaksDZ && failure.Reason != run.Signalled {
		return rn.reportLoopRefusal(*failure, invalid)
	}
	text := failure.Detail
	if failure.Reason != run.BadUsage {
		text = humanize.Join(": ", rn.relativeRange(failure.Range).String(), failure.Error())
	}
	if failure.Reason != run.BadUsage && invalid == nil {
		text += "\n" + failure.Reason.Advice().Next
	}
	rn.console.print(rn.cmd.Root().Name() + ": " + text)
	if rn.json {
		line := newResultLine(&run.Result{ID: rn.id, Status: run.Failed, Failure: failure, Mocked: rn.mocked}, code)
		if line.Refused = true; invalid != nil {
			line.Diagnostics = diagnosticsJSON(invalid.diags)
		}
		_ = safetext.WriteJSON(rn.Out, line) // the refusal is the error to report
	}
	return cli.Exit(code)
}

// reportResult says how an invocation ended: to people on stderr, and to programs
// on stdout.
func (rn *runner) reportResult(ctx context.Context, r *run.Result) error {
	rn.id = r.ID
	code, next := 0, ""
	if rn.view == nil {
		rn.loop = nil // the invocation told of no event, so there is nothing to restate
	} else if rn.loop != nil {
		next = rn.restate(r)
	}
	switch {
	case r.Status == run.Paused:
		return rn.reportPause(r)
	case r.Status == run.Interrupted && r.Failure == nil:
		code, r.Failure = cli.InterruptedExit(ctx), &run.Failure{Reason: run.Signalled, Detail: "the run was stopped from outside"}
	case r.Status != run.Completed && r.Status != run.Running: // a host may leave a run at work
		code = cli.ExitFailed
	}
	if r.Failure != nil {
		failure := *r.Failure
		failure.Range = rn.relativeRange(failure.Range)
		r.Failure = &failure
		next = cmp.Or(next, failure.Reason.Advice().Next)
		rn.explain(failure)
	}
	rn.summarize(r)
	if r.Failure != nil {
		rn.console.print("\n" + next + "\n  " + rn.resumeCommand())
	}

	var err error
	line := newResultLine(r, code)
	switch line.Next = next; {
	case rn.speaksDZ:
		err = safetext.WriteJSON(rn.Out, loopResultLine{line, rn.loopKeys(r.Stopped)})
	case rn.json:
		err = safetext.WriteJSON(rn.Out, line)
	case r.Status == run.Completed:
		_, err = fmt.Fprint(rn.Out, describeOutputs(r))
	}
	if code != 0 {
		return cli.Exit(code)
	}
	return err
}

// explain shows a failure at its line of the plan.
func (rn *runner) explain(f run.Failure) {
	if f.Reason == run.Signalled {
		return
	}
	first, rest, _ := strings.Cut(f.Detail, "\n")
	first = humanize.Join(": ", string(f.Stage), first)
	rn.console.print("")
	if f.Range.File == "" {
		rn.console.print(string(f.Reason) + ": " + first)
	} else {
		cli.PrintDiagnostics(rn.Err, diag.List{diag.Errorf(string(f.Reason), f.Range, "%s", first)})
	}
	if rest != "" {
		rn.console.print(humanize.Indent(rest))
	}
}

// summarize says who did what, and returns the run as the invocation left it.
func (rn *runner) summarize(r *run.Result) *run.View {
	v := &run.View{Spent: r.Spent} // all there is to go on, if the invocation told of no event
	if rn.view != nil {
		v = rn.view()
	}
	if rn.quiet && r.Status == run.Completed && len(r.Debts) == 0 {
		return v
	}
	lines := []string{humanize.Summary(r, v)}
	for _, command := range rn.nextCommands(r, v) {
		lines = append(lines, humanize.Entry("next", command))
	}
	if !rn.quiet {
		rn.console.print("")
	}
	rn.console.print(strings.Join(lines, "\n"))
	return v
}

func (rn *runner) reportPause(r *run.Result) error {
	v := rn.summarize(r)
	for _, paragraph := range humanize.Holds(r.Holds, v, rn.resumeCommand) {
		rn.console.print("\n" + paragraph)
	}
	if rn.loop != nil {
		return &cli.ExitError{Code: exitPaused, Err: safetext.WriteJSON(rn.Out, rn.loopPauseLine(r, v))}
	}
	statePath, _ := rn.host.Locate(r.ID)
	err := safetext.WriteJSON(rn.Out, newPauseLine(r, statePath, rn.resumeCommand(humanize.ResumeOptions(r.Holds[0], v)[0].Flags...)))
	return &cli.ExitError{Code: exitPaused, Err: err}
}

func describeOutputs(r *run.Result) string {
	text := safetext.Block(humanize.Outputs(r.Outputs))
	if r.Mocked {
		return "# " + humanize.Scripted + "\n" + text
	}
	return text
}
