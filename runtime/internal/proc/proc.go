// Package proc runs programs so that nothing they start outlives them.
//
// Each child is started by a reaper: a second copy of this executable, which
// switches to that role during package initialisation. A reaper runs one child
// at a time, so any process left below it belongs to that child, even one that
// has changed its process group or session.
//
// For example, an agent starts a development server in the background and exits.
// The reaper sends the server SIGTERM, then SIGKILL, and only then reports the
// agent's exit status. If this process is killed instead, even by kill -9, the
// reaper sees its control socket close and stops both the agent and the server.
//
// A [Supervisor] reuses idle reapers, so a chain of commands starts only one.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"dzplan/runtime/internal/proc/reaper"
)

// defaultGrace is long enough for each agent CLI to stop its own tools.
const defaultGrace = 2 * time.Second

// A Cmd describes a child. It has no terminal and inherits nothing but Env.
type Cmd struct {
	Argv []string // Argv[0] is found by [LookPath]
	Dir  string
	Env  []string // the whole environment; of two entries with one name, the last wins

	// Stdin is closed when it has been read; nil is an empty input. Wait does
	// not wait for it, so a Read that never returns leaks a goroutine.
	Stdin io.Reader

	// Stdout and Stderr are written one at a time, and never after Wait returns.
	// Nil discards. A write that fails stops the child.
	Stdout, Stderr io.Writer

	Grace time.Duration // between SIGTERM and SIGKILL; 0 is defaultGrace
}

// Exit is how a child ended.
type Exit struct {
	Code    int            // -1 if a signal ended it
	Signal  syscall.Signal // that signal
	Stopped bool           // it had been told to stop, by Stop or by its context
}

// String is "exit status 3" or "signal: killed".
func (e Exit) String() string {
	if e.Signal != 0 {
		return "signal: " + e.Signal.String()
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// A Process is a child that has started.
type Process struct {
	streams *streams
	stop    context.CancelFunc
	done    chan struct{}
	exit    Exit
	err     error
}

// Stop sends the child SIGTERM and, after its grace, SIGKILL. It does not wait,
// and may be called at any time and more than once.
func (p *Process) Stop() { p.stop() }

// Flush returns when all that the child has printed so far has been written to Stdout and Stderr.
func (p *Process) Flush() { p.streams.flush() }

// Wait returns when the child and all its descendants are gone and their output
// has been written. The error is a failed write or a lost reaper, never a
// non-zero exit or a cancellation.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.exit, p.err
}

// Run starts a child and waits for it.
func Run(ctx context.Context, cmd Cmd) (Exit, error) {
	p, supervise, err := start(ctx, cmd, streamsOf(ctx, cmd))
	if err != nil {
		return Exit{Code: -1}, err
	}
	supervise()
	return p.Wait()
}

// Start starts a child, which is stopped when ctx ends. It uses the context's
// [Supervisor] if there is one. A program that cannot run is a [*StartError].
func Start(ctx context.Context, cmd Cmd) (*Process, error) {
	p, supervise, err := start(ctx, cmd, streamsOf(ctx, cmd))
	if err != nil {
		return nil, err
	}
	go supervise()
	return p, nil
}

func streamsOf(ctx context.Context, cmd Cmd) *streams {
	s := newStreams(ctx)
	s.setInput(cmd.Stdin)
	s.setOutput(1, cmd.Stdout)
	s.setOutput(2, cmd.Stderr)
	return s
}

// StartPipes is Start for an interactive child: in place of cmd.Stdin and cmd.Stdout,
// it returns our ends of two pipes. The caller closes both.
func StartPipes(ctx context.Context, cmd Cmd) (_ *Process, stdin io.WriteCloser, stdout io.ReadCloser, _ error) {
	s := newStreams(ctx)
	stdin = s.pipe(0)
	stdout = s.pipe(1)
	s.setOutput(2, cmd.Stderr)
	p, supervise, err := start(ctx, cmd, s)
	if err != nil {
		return nil, nil, nil, err
	}
	go supervise()
	return p, stdin, stdout, nil
}

// start starts a child. Supervise, which must be called, returns when it has ended.
func start(ctx context.Context, cmd Cmd, s *streams) (_ *Process, supervise func(), _ error) {
	r, release, err := launch(ctx, cmd, s)
	if err != nil {
		closeAll(s.childEnds[:])
		closeAll(s.parentEnds[:])
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	p := &Process{streams: s, stop: stop, done: make(chan struct{})}
	s.begin(stop)
	return p, func() {
		defer close(p.done)
		defer stop()
		result, err := r.wait(ctx, s)
		p.exit = Exit(result.Exit)
		p.err = errors.Join(err, s.end())
		finish := func() {
			s.close()
			release()
		}
		if result.OrphansKept {
			orphanGraceOf(ctx).keep(r, finish)
		} else {
			finish()
		}
	}, nil
}

// launch has a reaper start the child. Call release when the reaper is free again.
func launch(ctx context.Context, cmd Cmd, s *streams) (r *reaperHandle, release func(), err error) {
	if err := cmp.Or(ctx.Err(), s.err); err != nil {
		return nil, nil, err
	}
	req, err := newRequest(cmd)
	if err != nil {
		return nil, nil, err
	}
	req.Streams = [3]bool{s.childEnds[0] != nil, s.childEnds[1] != nil, s.childEnds[2] != nil}
	confiner := ConfinerOf(ctx)
	if confiner == nil {
		req.KeepOrphans = orphanGraceOf(ctx) != nil
		r, release, err = acquireReaper(ctx)
	} else {
		req.Env = lastOfEach(append(req.Env, confiner.Environ()...))
		r, release, err = acquireConfined(ctx, confiner)
	}
	if err != nil {
		return nil, nil, err
	}
	errno, err := r.start(req, s)
	switch {
	case errno == syscall.ENOENT && confiner != nil:
		const why = "it, or the interpreter on its #! line, is not in the sandbox; add its directory to the sandbox's `read`"
		err = &StartError{cmd.Argv[0], why, errno}
	case errno != 0:
		err = execError(cmd.Argv[0], errno)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return r, release, nil
}

func newRequest(cmd Cmd) (reaper.Request, error) {
	if len(cmd.Argv) == 0 {
		return reaper.Request{}, &StartError{Why: "the command is empty", Err: os.ErrInvalid}
	}
	hasNUL := func(s string) bool { return strings.ContainsRune(s, 0) }
	if slices.ContainsFunc(cmd.Argv, hasNUL) || slices.ContainsFunc(cmd.Env, hasNUL) {
		const why = "an argument or variable holds a NUL byte; pass such data on stdin"
		return reaper.Request{}, &StartError{cmd.Argv[0], why, os.ErrInvalid}
	}
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return reaper.Request{}, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		why := fmt.Sprintf("there is no directory %q to run it in", dir)
		return reaper.Request{}, &StartError{cmd.Argv[0], why, os.ErrInvalid}
	}
	path, err := LookPath(cmd.Argv[0], dir, cmd.Env)
	env := lastOfEach(append([]string{"PWD=" + dir}, cmd.Env...))
	return reaper.Request{Path: path, Dir: dir, Argv: cmd.Argv, Env: env, Grace: cmp.Or(cmd.Grace, defaultGrace)}, err
}
