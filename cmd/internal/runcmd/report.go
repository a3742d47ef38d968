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
func (in *invocation) reportRefusal(ctx context.Context, err error) error {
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
	if in.speaksDZ && failure.Reason != run.Signalled {
		return in.reportLoopRefusal(*failure, invalid)
	}
	text := failure.Detail
	if failure.Reason != run.BadUsage {
		text = humanize.Join(": ", in.fromHere(failure.Range).String(), failure.Error())
	}
	if failure.Reason != run.BadUsage && invalid == nil {
		text += "\n" + failure.Reason.Advice().Next
	}
	in.console.say(in.cmd.Root().Name() + ": " + text)
	if in.json {
		line := newResultLine(&run.Result{ID: in.id, Status: run.Failed, Failure: failure, Mocked: in.mocked}, code)
		if line.Refused = true; invalid != nil {
			line.Diagnostics = diagnosticsJSON(invalid.faults)
		}
		_ = safetext.WriteJSON(in.Out, line) // the refusal is the error to report
	}
	return cli.Exit(code)
}

// reportResult says how an invocation ended: to people on stderr, and to programs
// on stdout.
func (in *invocation) reportResult(ctx context.Context, r *run.Result) error {
	in.id = r.ID
	code, next := 0, ""
	if in.view == nil {
		in.loop = nil // the invocation told of no event, so there is nothing to restate
	} else if in.loop != nil {
		next = in.restate(r)
	}
	switch {
	case r.Status == run.Paused:
		return in.reportPause(r)
	case r.Status == run.Interrupted && r.Failure == nil:
		code, r.Failure = cli.InterruptedExit(ctx), &run.Failure{Reason: run.Signalled, Detail: "the run was stopped from outside"}
	case r.Status != run.Completed && r.Status != run.Running: // a host may leave a run at work
		code = cli.ExitFailed
	}
	if r.Failure != nil {
		failure := *r.Failure
		failure.Range = in.fromHere(failure.Range)
		r.Failure = &failure
		next = cmp.Or(next, failure.Reason.Advice().Next)
		in.explain(failure)
	}
	in.summarize(r)
	if r.Failure != nil {
		in.console.say("\n" + next + "\n  " + in.resumeCommand())
	}

	var err error
	line := newResultLine(r, code)
	switch line.Next = next; {
	case in.speaksDZ:
		err = safetext.WriteJSON(in.Out, loopResultLine{line, in.loopKeys(r.Stopped)})
	case in.json:
		err = safetext.WriteJSON(in.Out, line)
	case r.Status == run.Completed:
		_, err = fmt.Fprint(in.Out, describeOutputs(r))
	}
	if code != 0 {
		return cli.Exit(code)
	}
	return err
}

// explain shows a failure at its line of the plan.
func (in *invocation) explain(f run.Failure) {
	if f.Reason == run.Signalled {
		return
	}
	first, rest, _ := strings.Cut(f.Detail, "\n")
	first = humanize.Join(": ", string(f.Stage), first)
	in.console.say("")
	if f.Range.File == "" {
		in.console.say(string(f.Reason) + ": " + first)
	} else {
		cli.PrintDiagnostics(in.Err, diag.List{diag.Errorf(string(f.Reason), f.Range, "%s", first)})
	}
	if rest != "" {
		in.console.say(humanize.Indent(rest))
	}
}

// summarize says who did what, and returns the run as the invocation left it.
func (in *invocation) summarize(r *run.Result) *run.View {
	v := &run.View{Spent: r.Spent} // all there is to go on, if the invocation told of no event
	if in.view != nil {
		v = in.view()
	}
	if in.quiet && r.Status == run.Completed && len(r.Debts) == 0 {
		return v
	}
	lines := []string{humanize.Summary(r, v)}
	for _, command := range in.sequels(r, v) {
		lines = append(lines, humanize.Entry("next", command))
	}
	if !in.quiet {
		in.console.say("")
	}
	in.console.say(strings.Join(lines, "\n"))
	return v
}

func (in *invocation) reportPause(r *run.Result) error {
	v := in.summarize(r)
	for _, paragraph := range humanize.Holds(r.Holds, v, in.resumeCommand) {
		in.console.say("\n" + paragraph)
	}
	if in.loop != nil {
		return &cli.ExitError{Code: exitPaused, Err: safetext.WriteJSON(in.Out, in.loopPauseLine(r, v))}
	}
	statePath, _ := in.host.Locate(r.ID)
	err := safetext.WriteJSON(in.Out, newPauseLine(r, statePath, in.resumeCommand(humanize.Ways(r.Holds[0], v)[0].Flags...)))
	return &cli.ExitError{Code: exitPaused, Err: err}
}

func describeOutputs(r *run.Result) string {
	text := safetext.Block(humanize.Outputs(r.Outputs))
	if r.Mocked {
		return "# " + humanize.Scripted + "\n" + text
	}
	return text
}
