// Package runcmd implements the commands that start, resume and talk to a run, for any [Host].
//
// Run and resume take the same steps: read the flags, compile or fetch the plan, lint it with
// the real inputs and routes, check that its backends are installed, pass it to the
// host, and report. Nothing is spent or changed before the host has it. What depends
// on the plan's format is behind the [dialect] interface.
package runcmd

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/dzcompat"
	"dzplan/cmd/internal/live"
	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

// A Host stores and executes the runs of one project. It refuses with a
// [*run.Failure].
type Host interface {
	// Start and Resume return the result of the invocation. When ctx ends they
	// interrupt it, and still return that.
	Start(context.Context, run.Start) (*run.Result, error)
	Resume(context.Context, run.Resume) (*run.Result, error)

	Preview(context.Context, run.Resume) (*run.Preview, error)
	Inspect(ctx context.Context, id string) (*run.View, error)

	// Send returns once a run has recorded a message, and after a cancel, once it has stopped.
	Send(ctx context.Context, id string, m run.Message) (*run.Delivery, error)

	// Wait returns a run once it has stopped, or as it stands when ctx ends.
	Wait(ctx context.Context, id string) (*run.View, error)

	// Backends returns the status of a program's backends, by name. A host that cannot
	// know before the run returns nil.
	Backends(context.Context, *ir.Program) (map[string]backend.Status, error)

	// Locate says where a run's state is, and which flags let a later command
	// find it from any directory.
	Locate(id string) (statePath string, flags []string)
}

// Connect returns the host of the project at root.
type Connect func(cmd *cobra.Command, root string) (Host, error)

// A runner holds the state of one run or resume command.
type runner struct {
	*flags
	cli.Streams
	cmd     *cobra.Command
	request cli.Request
	host    Host
	dialect dialect

	id        string // of the run, once it is known
	mocked    bool
	origin    run.Origin // of the plan in use
	planFiles []string   // of a plan that is adopted, from the project root
	plan      *cli.Plan
	backends  map[string]backend.Status // nil if no model will be called, or the host cannot say
	console   *console
	screen    *live.Screen     // nil without the live view
	view      func() *run.View // nil until the invocation has begun

	started    *os.File     // in a detached process, the pipe to its parent until the run has begun
	onDetached func() error // if set, it reports that in place of the usual summary

	warnings []run.Warning // to report with a message's delivery
}

// NewRun returns the run command.
func NewRun(connect Connect) *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "run PLAN",
		Short: "Check a plan, then run it",
		Long: `Run checks a plan with the inputs and routes given, and refuses it before anything
is spent if it has an error. Whatever then stops the run, it can be resumed.
A loop-plan/1 plan takes further flags, which docs/loop-plan.md lists.

` + exitCodes,
		Example: `  dzplan run fix.plan.hcl --arg task="Make the tests pass"
  dzplan run fix.plan.hcl --arg-file task=bug.md --max-usd 5 --json
  dzplan run fix.plan.hcl --arg task=x --mock fix.mock.hcl   # no model is called
  dzplan run fix.plan.hcl --resume fix-3a9c --replan         # resume with an edited plan`,
		Args: cli.Arguments("PLAN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				if f.given("resume") {
					return rn.resume(ctx, f.resumeID, args[0])
				}
				return rn.start(ctx, args[0])
			})
		},
	}
	f.register(cmd)
	f.registerStart()
	f.registerResume(cmd)
	f.hide(resumeOnly)
	return cmd
}

// NewResume returns the resume command.
func NewResume(connect Connect) *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "resume [ID]",
		Short: "Continue a paused, failed or interrupted run",
		Long: `Resume continues a run, with the plan and the flags that it began with. No
finished stage runs again, and a failed one gets fresh attempts. Without an ID it
takes the run that was last active.

` + exitCodes,
		Example: `  dzplan resume fix-3a9c --arg approve=yes     # answer a pause
  dzplan resume fix-3a9c --budget-extra 6      # allow six more calls
  dzplan resume fix-3a9c --model code=codex    # change a stage's route
  dzplan resume fix-3a9c --redo 'repair[2].qe' # run a stage again, and all that depends on it
  dzplan resume --replan --dry-run             # what would an edited plan run again?`,
		Args: cli.Arguments("[ID]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return execute(cmd, f, connect, func(ctx context.Context, rn *runner) (*run.Result, error) {
				id, err := rn.namedOrLatest(args)
				if err != nil {
					return nil, err
				}
				result, err := rn.resume(ctx, id, "")
				if failure, ok := errors.AsType[*run.Failure](err); ok && failure.Reason == run.AlreadyCompleted && len(args) == 0 {
					failure.Detail += "; it was the last to be active, so name another run if you meant one"
				}
				return result, err
			})
		},
	}
	f.registerResume(cmd)
	f.register(cmd)
	return cmd
}

// NewControl returns the commands for a run that is under way: wait, answer, steer and cancel.
func NewControl(connect Connect) []*cobra.Command {
	return []*cobra.Command{newWait(connect), newAnswer(connect), newSteer(connect), newCancel(connect)}
}

const exitCodes = `The exit status is 0 if the run completed, 1 if it failed, 2 for a bad command
line or plan, 75 if it paused, and 130 or 143 after a signal.`

// A reported is the error of a command that has printed all that it has to say.
type reported struct{ code int }

func (r reported) Error() string { return cli.Exit(r.code).Error() }

// A beginFunc does a command's work, and returns the result to report, if there is one.
type beginFunc func(context.Context, *runner) (*run.Result, error)

// execute is the body of every command.
func execute(cmd *cobra.Command, f *flags, connect Connect, begin beginFunc) error {
	f.json = f.json || f.events
	rn := &runner{flags: f, Streams: cli.StreamsOf(cmd), cmd: cmd, mocked: f.given("mock")}
	rn.console = &console{Streams: rn.Streams}
	rn.dialect = nativeDialect{rn}
	if cmd.Name() == "run" && dzcompat.IsPlanPath(cmd.Flags().Arg(0)) {
		rn.dialect = &loopPlanDialect{rn: rn}
	}
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	restore := cli.SurviveBrokenPipes()
	defer restore()

	result, err := rn.connectAndBegin(ctx, connect, begin)
	if err == nil && result != nil && result.Status == run.Running {
		err = rn.reportRunning(result, 0)
	}
	done, isReported := errors.AsType[reported](err)
	switch {
	case isReported && done.code != 0:
		return cli.Exit(done.code)
	case isReported || err == nil && result == nil:
		return nil
	case err != nil:
		return rn.reportRefusal(ctx, err)
	}
	return rn.reportResult(ctx, result)
}

func (rn *runner) connectAndBegin(ctx context.Context, connect Connect, begin beginFunc) (_ *run.Result, err error) {
	rn.request.Root, err = rn.flags.plan.Root()
	if err != nil {
		return nil, err
	}
	rn.host, err = connect(rn.cmd, rn.request.Root)
	if err != nil {
		return nil, err
	}
	if rn.detach {
		if err := rn.detachFromTerminal(ctx); err != nil {
			return nil, err
		}
	}
	// Only now, since --arg-file may name a pipe, which the detached process must be the one to read.
	rn.request, err = rn.flags.plan.Request()
	if err != nil {
		return nil, err
	}
	defer rn.closeScreen() // even after a panic
	return begin(ctx, rn)
}
