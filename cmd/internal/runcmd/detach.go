package runcmd

// A local run is detached by running the same command line again in a session of its
// own. That process writes to our streams until the run has its first record, so a
// refusal reads and exits as it would without --detach.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/humanize"
	"dzplan/runtime/run"
)

const (
	// detachedVariable tells the second process that it is the one.
	detachedVariable = "DZPLAN_DETACHED"

	// startedFD is where it writes a byte once it needs the first no longer.
	startedFD = 3
)

// A server is a Host whose runs go on without this process. After Detach, its Start
// and Resume return a running result as soon as the run is recorded.
type server interface{ Detach() }

// detachFromTerminal arranges for the run to outlive the command.
func (rn *runner) detachFromTerminal(ctx context.Context) error {
	if host, ok := rn.host.(server); ok {
		host.Detach()
		return nil
	}
	if os.Getenv(detachedVariable) == "" {
		return runInOwnSession(ctx)
	}
	rn.started = inheritPipe(startedFD)
	return os.Unsetenv(detachedVariable)
}

func runInOwnSession(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	started, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer started.Close()
	cmd := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
	}
	cmd.Env = append(cmd.Env, cli.CurrentToolCall().Environ()...)
	err = startSession(cmd)
	_ = theirs.Close() // nothing was written to it
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGINT) })()
	if _, err := io.ReadFull(started, make([]byte, 1)); err == nil {
		return reported{}
	}
	err = cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return reported{exit.ExitCode()}
	}
	if err != nil {
		return err
	}
	return reported{}
}

// A detachObserver reports a detached run as running once it has a record, and lets the first process go.
type detachObserver struct{ rn *runner }

func (detachObserver) Attach(func() *run.View) {}

func (d detachObserver) Observe(e run.Event) {
	rn := d.rn
	if rn.started == nil {
		return
	}
	// Whoever started the run may have gone, and it must go on all the same.
	_ = rn.reportRunning(&run.Result{ID: e.Run, Status: run.Running, Spent: rn.view().Spent, Mocked: e.Mocked}, 0)
	_ = releaseStreams()
	_, _ = rn.started.Write([]byte{1})
	_ = rn.started.Close()
	rn.started = nil
}

// reportRunning says that a run is still going, and returns the error with which the command ends.
func (rn *runner) reportRunning(r *run.Result, code int) error {
	rn.id = r.ID
	if rn.onDetached != nil {
		return cmp.Or[error](rn.onDetached(), reported{code})
	}
	lines := []string{fmt.Sprintf("Run %s %s", r.ID, r.Status)}
	if rn.view != nil {
		for _, hold := range rn.view().Holds {
			lines = append(lines, humanize.Entry("waiting", string(hold.Stage)+": "+humanize.Hold(hold)))
			if hold.Reason == run.PlanPause && !hold.Answered {
				answer := rn.command([]string{"answer"}, string(hold.Stage)+"=ANSWER")
				lines = append(lines, humanize.Entry("next", answer+"  # "+humanize.AnswerHint(hold.Answer)))
			}
		}
	}
	for _, command := range rn.nextCommands(r) {
		lines = append(lines, humanize.Entry("next", command))
	}
	rn.console.print(strings.Join(lines, "\n"))
	return cmp.Or[error](rn.dialect.writeResult(r, newResultLine(r, code)), reported{code})
}
