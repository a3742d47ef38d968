package runcmd

import (
	"context"
	"fmt"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/cmd/internal/humanize"
	"dzplan/compiler/ir"
	"dzplan/internal/safetext"
	"dzplan/runtime/run"
)

// A dialect is the part of run and resume that depends on the plan's format:
// what the flags mean, what is refused, and how the outcome is written. The run
// itself is the same in both [nativeDialect] and [loopPlanDialect].
type dialect interface {
	// adapt rewrites the request for a program, which is nil if it did not compile.
	adapt(program *ir.Program) error

	// prepareStart and prepareResume complete what is sent to the host, or refuse it.
	prepareStart(s *run.Settings) error
	prepareResume(v *run.View, c *run.Changes) error

	// comparePlans reports whether the plan given to --resume is the one that
	// the run pinned, and whether the run should continue with the pinned copy.
	comparePlans(pinned, given *ir.Program) (same, usePinned bool)

	// changedSettingReason is the reason for refusing to change a run's settings.
	changedSettingReason() run.Reason

	// defaultScript returns the scripted replies to use without --mock, if any.
	defaultScript() (*run.Script, error)

	// reportRefusal ends a command that ran nothing, and returns its exit status.
	// Invalid is nil unless the plan has errors.
	reportRefusal(ctx context.Context, f *run.Failure, invalid *invalidPlan) error

	// begin is called once the host has started or resumed the run.
	begin(id string)

	// finish may rewrite a result before it is reported. It returns advice on the
	// failure, or "" for the usual advice.
	finish(r *run.Result) (next string)

	// writeResult and writePause write what ends stdout.
	writeResult(r *run.Result, line resultLine) error
	writePause(r *run.Result, v *run.View) error

	// resumeCommand returns the shell command that resumes the run with flags.
	resumeCommand(flags []string) string
}

// nativeDialect is the dialect of HCL and CUE plans.
type nativeDialect struct{ rn *runner }

func (d nativeDialect) adapt(*ir.Program) error {
	for _, name := range loopPlanOnly {
		if d.rn.given(name) {
			return cli.Usagef("--%s is only for a %s plan, in a .json file; "+
				"an imported plan has inputs instead, for --arg", name, dzcompat.Schema)
		}
	}
	return nil
}

func (nativeDialect) prepareStart(*run.Settings) error            { return nil }
func (nativeDialect) prepareResume(*run.View, *run.Changes) error { return nil }
func (nativeDialect) changedSettingReason() run.Reason            { return run.BadUsage }
func (nativeDialect) defaultScript() (*run.Script, error)         { return nil, nil }
func (nativeDialect) begin(string)                                {}
func (nativeDialect) finish(*run.Result) string                   { return "" }

func (nativeDialect) comparePlans(pinned, given *ir.Program) (same, usePinned bool) {
	return given.Digest == pinned.Digest, false
}

func (d nativeDialect) reportRefusal(ctx context.Context, f *run.Failure, invalid *invalidPlan) error {
	rn := d.rn
	code := cli.ExitFailed
	switch f.Reason {
	case run.PlanInvalid, run.BadUsage, run.NoRouteInstalled, run.NotARepository, run.RunNotFound, run.SandboxUnavailable:
		code = cli.ExitUsage
	case run.Signalled:
		code = cli.InterruptedExit(ctx)
	}
	text := f.Detail
	if f.Reason != run.BadUsage {
		text = humanize.Join(": ", rn.relativeRange(f.Range).String(), f.Error())
	}
	if f.Reason != run.BadUsage && invalid == nil {
		text += "\n" + f.Reason.Advice().Next
	}
	rn.printError(text)
	if rn.json {
		line := rn.refusalLine(f, code)
		if invalid != nil {
			line.Diagnostics = diagnosticsJSON(invalid.diags)
		}
		_ = safetext.WriteJSON(rn.Out, line) // the refusal is the error to report
	}
	return cli.Exit(code)
}

func (d nativeDialect) writeResult(r *run.Result, line resultLine) (err error) {
	switch {
	case d.rn.json:
		err = safetext.WriteJSON(d.rn.Out, line)
	case r.Status == run.Completed:
		_, err = fmt.Fprint(d.rn.Out, describeOutputs(r))
	}
	return err
}

func (d nativeDialect) writePause(r *run.Result, v *run.View) error {
	statePath, _ := d.rn.host.Locate(r.ID)
	flags := humanize.ResumeOptions(r.Holds[0], v)[0].Flags
	return safetext.WriteJSON(d.rn.Out, newPauseLine(r, statePath, d.rn.resumeCommand(flags...)))
}

func (d nativeDialect) resumeCommand(flags []string) string {
	return d.rn.command([]string{"resume"}, flags...)
}
