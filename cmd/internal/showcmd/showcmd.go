// Package showcmd implements the runs and show commands, for any [Host]. They only
// read: neither takes a run's lock.
package showcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dzplan/cmd/internal/cli"
	"dzplan/cmd/internal/report"
	"dzplan/cmd/internal/runcmd"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
)

// A Host stores the runs of one project. It refuses with a [*run.Failure]. It may
// also be a [Lister], a [Follower] or an [Archive].
type Host interface {
	// Inspect returns a view that the caller may change.
	Inspect(ctx context.Context, id string) (*run.View, error)

	// Locate says where a run's state is, and which flags let a later command
	// find it from any directory.
	Locate(id string) (statePath string, flags []string)
}

// A Lister knows its runs' ids, the one last active first.
type Lister interface {
	List(context.Context) ([]string, error)
}

// A Follower streams a run's events until it stops or ctx ends. Any other host is
// polled, and the run is shown once it has stopped.
type Follower interface {
	Follow(ctx context.Context, id string, observer run.Observer) (*run.View, error)
}

// An Archive has a run's logs and diffs on this machine.
type Archive = report.Archive

// Connect returns the host of the project at root.
type Connect func(cmd *cobra.Command, root string) (Host, error)

// Local is the [Connect] for runs on this machine.
func Local(_ *cobra.Command, root string) (Host, error) {
	return localHost{local.New(root, local.Options{}), root}, nil
}

type localHost struct {
	*local.Host
	root string
}

func (h localHost) List(context.Context) ([]string, error) { return h.Host.List() }

func (h localHost) Inspect(_ context.Context, id string) (*run.View, error) {
	return h.Host.Inspect(id)
}

func (h localHost) Locate(id string) (statePath string, flags []string) {
	if here, _ := cli.ProjectRoot(""); here != h.root {
		flags = []string{"--project", h.root}
	}
	return h.Journal(id), flags
}

// An inspector holds what the runs and show commands share.
type inspector struct {
	cli.Streams
	cmd  *cobra.Command
	host Host
}

func open(cmd *cobra.Command, project string, connect Connect) (*inspector, error) {
	root, err := cli.ProjectRoot(project)
	if err != nil {
		return nil, err
	}
	host, err := connect(cmd, root)
	return &inspector{cli.StreamsOf(cmd), cmd, host}, err
}

// inspect returns a run as it is to be shown.
func (s *inspector) inspect(ctx context.Context, id string) (*run.View, error) {
	v, err := s.host.Inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	cli.MarkOpenCallsUnpriced(v)
	if v.Status == run.Running {
		now := time.Now()
		v.Elapsed = v.Elapsed + max(now.Sub(v.UpdatedAt), 0)
		v.UpdatedAt = now
	}
	return v, nil
}

// command returns a shell command about a run.
func (s *inspector) command(verb, id string, args ...string) string {
	_, locating := s.host.Locate(id)
	program := runcmd.ProgramName(s.cmd.Root().Name())
	return runcmd.ShellWords(slices.Concat([]string{program, verb, id}, args, locating)...)
}

// withAdvice appends the advice for a host's failure to its message.
func withAdvice(err error) error {
	failure, named := errors.AsType[*run.Failure](err)
	switch {
	case !named:
		return err
	case failure.Reason == run.BadUsage:
		return cli.Usagef("%s", failure.Detail)
	case failure.Reason == run.RunNotFound:
		return cli.Usagef("%w\n%s", err, failure.Reason.Advice().Next)
	}
	return fmt.Errorf("%w\n%s", err, failure.Reason.Advice().Next)
}
