package drivers

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"dzplan/internal/safetext"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/proc"
)

// A stream parses a CLI's events into a reply. It ignores what it does not
// understand, since CLIs gain new events with every release.
type stream interface {
	event(line []byte) activity
	reply(end programEnd) backend.Reply
}

// A programEnd is what is known of a program after it has exited.
type programEnd struct {
	exit   proc.Exit
	stderr string // the last of it
	now    time.Time
}

// describe returns the exit status and the last few lines of stderr.
func (e programEnd) describe() string {
	var printed []string
	for line := range strings.Lines(e.stderr) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "at ") { // not a stack frame
			printed = append(printed, truncate(safetext.Line(line), 300))
		}
	}
	if len(printed) == 0 {
		return e.exit.String()
	}
	return e.exit.String() + ": " + strings.Join(printed[max(0, len(printed)-5):], "\n")
}

// noResultFault is the fault of a CLI that printed no final event.
func (e programEnd) noResultFault() *backend.Fault {
	return classify(0, "ended without a result, "+e.describe(), e.now)
}

// runCLI runs a CLI that takes its input on stdin and prints one event per line.
func runCLI(ctx context.Context, req backend.Request, argv []string, e env, input string, s stream) backend.Reply {
	return runCLIWith(ctx, req, proc.Cmd{Argv: argv, Env: e, Stdin: strings.NewReader(input)}, input, s)
}

// runCLIWith is runCLI for a command whose stdin begins with input.
func runCLIWith(ctx context.Context, req backend.Request, cmd proc.Cmd, input string, s stream) backend.Reply {
	w := startWatchdog(ctx, req)
	defer w.stop()
	events := &lineWriter{handle: func(line []byte) { w.observe(s.event(line)) }}
	cmd.Stdout = events
	cmd.Stderr = io.Discard
	end, fault := runProgram(w, req, cmd)
	if fault != nil {
		return w.finalize(backend.Reply{Fault: fault}, input)
	}
	events.flush()
	return w.finalize(s.reply(end), input)
}

// runProgram runs a program in the workspace until it ends or the watchdog stops
// it, and copies its output to the log.
func runProgram(w *watchdog, req backend.Request, cmd proc.Cmd) (programEnd, *backend.Fault) {
	var stderr proc.Tail
	cmd.Dir = req.Dir
	cmd.Env = callEnv(req, cmd.Env)
	cmd.Stdout = io.MultiWriter(ignoreErrors(req.Log), cmd.Stdout)
	cmd.Stderr = io.MultiWriter(ignoreErrors(req.ErrLog), cmd.Stderr, &stderr)
	exit, err := proc.Run(w.ctx, cmd)
	return programEnd{exit, stderr.String(), localNow(cmd.Env)}, startFault(err)
}

func startFault(err error) *backend.Fault {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, proc.ErrNotFound):
		return faultf(backend.NotInstalled, "%v", err)
	case errors.As(err, new(*proc.StartError)):
		return faultf(backend.Rejected, "%v", err)
	}
	fault := faultf(backend.Failed, "%v", err)
	if errors.As(err, new(*proc.ConfineError)) {
		fault.Cause = err
	}
	return fault
}
