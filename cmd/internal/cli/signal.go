package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// A signalled is the cause of a context that a signal ended.
type signalled struct{ syscall.Signal }

func (s signalled) Error() string { return s.String() }

// UntilSignal returns a context that SIGINT, SIGTERM or SIGHUP ends. A second
// signal kills the process, which a run survives too.
func UntilSignal(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			number, _ := s.(syscall.Signal)
			cancel(signalled{number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// SurviveBrokenPipes makes a write to a closed stdout or stderr return an error
// instead of killing the process, until restore is called. A run must not stop
// because the reader of its log has.
func SurviveBrokenPipes() (restore func()) {
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE) // not Ignore, which children would inherit
	return func() { signal.Stop(pipes) }
}

// InterruptedExit returns the exit status of a run that was stopped from outside.
func InterruptedExit(ctx context.Context) int {
	s, ok := errors.AsType[signalled](context.Cause(ctx))
	if !ok {
		s.Signal = syscall.SIGINT
	}
	return 128 + int(s.Signal)
}
