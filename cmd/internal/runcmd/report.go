package runcmd

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/internal/safetext"
	"dzplan/lang/diag"
	"dzplan/runtime/run"
)

// ExitPaused is the exit status of a run that has paused.
const ExitPaused = 75

// reportRefusal reports an error that kept the run from starting or resuming.
func (rn *runner) reportRefusal(ctx context.Context, err error) error {
	failure, named := errors.AsType[*run.Failure](err)
	if !named {
		failure = &run.Failure{Reason: run.HostFailed, Detail: err.Error()}
		if exit, ok := errors.AsType[*cli.ExitError](err); ok && exit.Code == cli.ExitUsage {
			failure.Reason = run.BadUsage
		}
	}
	invalid, _ := errors.AsType[*invalidPlan](err)
	return rn.dialect.reportRefusal(ctx, failure, invalid)
}

func (rn *runner) printError(text string) { rn.console.print(rn.cmd.Root().Name() + ": " + text) }

func (rn *runner) refusalLine(f *run.Failure, exitCode int) resultLine {
	line := newResultLine(&run.Result{ID: rn.id, Status: run.Failed, Failure: f, Mocked: rn.mocked}, exitCode)
	line.Refused = true
	return line
}

// reportResult says how an invocation ended: to people on stderr, and to programs
// on stdout.
func (rn *runner) reportResult(ctx context.Context, r *run.Result) error {
	rn.id = r.ID
	next := rn.dialect.finish(r)
	code := 0
	switch {
	case r.Status == run.Paused:
		return rn.reportPause(r)
	case r.Status == run.Interrupted && r.Failure == nil:
		code = cli.InterruptedExit(ctx)
		r.Failure = &run.Failure{Reason: run.Signalled, Detail: "the run was stopped from outside"}
	case r.Status == run.Interrupted && r.Failure.Reason == run.Signalled:
		code = cli.InterruptedExit(ctx)
	case r.Status != run.Completed:
		code = cli.ExitFailed
	}
	if r.Failure != nil {
		failure := *r.Failure
		failure.Range = rn.relativeRange(failure.Range)
		r.Failure = &failure
		if next != "" {
			r.Remedy = nil // the dialect has a way of its own
		}
		next = cmp.Or(next, failure.Reason.Advice().Next)
		rn.explain(failure)
	}
	v := rn.summarize(r)
	line := newResultLine(r, code)
	if r.Failure != nil {
		rn.console.print("\n" + next + humanize.FailureCommands(r, v, rn.resumeCommand))
		line.ResumeCmd = rn.resumeCommand(humanize.FailureOptions(r, v)[0].Flags...)
	}
	line.Next = next
	err := rn.dialect.writeResult(r, line)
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

// summarize prints who did what, and returns the run as the invocation left it.
func (rn *runner) summarize(r *run.Result) *run.View {
	v := &run.View{Spent: r.Spent} // used if the host sent no event
	if rn.view != nil {
		v = rn.view()
	}
	if rn.quiet && r.Status == run.Completed && len(r.Debts)+len(r.Warnings)+len(r.Accepted) == 0 {
		return v
	}
	lines := []string{humanize.Summary(r, v)}
	for _, command := range rn.nextCommands(r) {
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
	return &cli.ExitError{Code: ExitPaused, Err: rn.dialect.writePause(r, v)}
}

func describeOutputs(r *run.Result) string {
	text := safetext.Block(humanize.Outputs(r.Outputs))
	if r.Mocked {
		return "# " + humanize.Scripted + "\n" + text
	}
	return text
}
