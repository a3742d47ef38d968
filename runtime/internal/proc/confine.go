package proc

import (
	"context"
	"os"
)

// A Confiner puts children in a sandbox. The reaper runs inside with its child,
// so a confined child is stopped, and its exit reported, like any other.
type Confiner interface {
	// Command returns the command that runs argv in the sandbox. It must pass on
	// inherited descriptors. It gets none of the child's variables, since it runs outside.
	Command(argv []string) ([]string, error)

	// Environ returns the variables that replace the child's own.
	Environ() []string

	// Attach is called when the sandbox is up and the child has not started. Detach is
	// called when the child and its descendants have ended.
	Attach(socket SocketFunc) (detach func(), err error)
}

// A SocketFunc returns a new TCP socket of the sandbox's network namespace.
type SocketFunc func(ipv6 bool) (*os.File, error)

// A ConfineError means that the sandbox did not start, so neither did the child.
type ConfineError struct {
	Output string // of the Confiner's command
	Err    error
}

func (e *ConfineError) Error() string {
	if e.Output != "" {
		return e.Output
	}
	return e.Err.Error()
}

func (e *ConfineError) Unwrap() error { return e.Err }

type confinerKey struct{}

// Confine returns a context whose children all run in a sandbox. Their orphans are never kept.
func Confine(ctx context.Context, c Confiner) context.Context {
	return context.WithValue(ctx, confinerKey{}, c)
}

// ConfinerOf returns what [Confine] was given, or nil.
func ConfinerOf(ctx context.Context) Confiner {
	c, _ := ctx.Value(confinerKey{}).(Confiner)
	return c
}

// TryConfiner starts a sandbox and ends it, without a child.
func TryConfiner(ctx context.Context, c Confiner) error {
	_, release, err := acquireConfined(ctx, c)
	if err == nil {
		release()
	}
	return err
}
