// Package temporal runs plans on many machines: a Temporal server keeps each run,
// workers carry its stages out, and files travel through a git remote.
//
// An error from this package is a [*run.Failure], whose Reason says why. A run
// that began ends in a [run.Result], however it went.
package temporal

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

const (
	dialTimeout    = 8 * time.Second
	requestTimeout = 30 * time.Second // of a server that was reached, and may be busy
)

// Options say where the server and the remote are. What is left empty, and the
// settings for TLS and API keys, come from Temporal's usual environment variables
// and configuration file.
type Options struct {
	Address, Namespace string
	TaskQueue          string // "dzplan" by default
	Repo               string // a URL, a path, or a remote of the project; "origin" by default

	// Notify, which may be nil, takes a status message for the user. It is called
	// from any goroutine, with text that is not escaped.
	Notify func(string)

	// Admit checks the plans that agents write, on a worker; the command line passes admit.Plan.
	// Without it, a client or a worker refuses a plan that has a planner.
	Admit run.Admitter
}

// A connection holds the clients of the Temporal server and the git remote.
type connection struct {
	Options // with its defaults filled in
	client  client.Client
	remote  *gitremote.Remote
	environ []string
}

// connect dials the server and opens the remote, whose local objects go under dir.
func connect(ctx context.Context, opts Options, project, dir string, logger slog.Handler) (*connection, error) {
	settings, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, run.Failf(run.BadUsage, "Temporal's settings cannot be used: %v", err)
	}
	opts.Address = cmp.Or(opts.Address, settings.HostPort, client.DefaultHostPort)
	opts.Namespace = cmp.Or(opts.Namespace, settings.Namespace, client.DefaultNamespace)
	opts.TaskQueue = cmp.Or(opts.TaskQueue, "dzplan")
	if opts.Notify == nil {
		opts.Notify = func(string) {}
	}
	c := &connection{Options: opts, environ: os.Environ()}
	c.remote, err = gitremote.Open(ctx, filepath.Join(dir, "git"), project, cmp.Or(opts.Repo, "origin"), c.environ)
	if err != nil {
		return nil, validate.AsFailure(run.StorageFailed, err)
	}
	c.Repo = c.remote.String()

	settings.HostPort = c.Address
	settings.Namespace = c.Namespace
	settings.Logger = log.NewStructuredLogger(slog.New(logger))
	settings.RPCTimeout = requestTimeout
	settings.ExternalStorage = converter.ExternalStorage{
		Drivers:              []converter.StorageDriver{gitStorage{c.remote}},
		PayloadSizeThreshold: flow.MaxInline,
	}
	settings.PayloadLimits.PayloadSizeWarning = 2 * flow.MaxPart // parts are measured before they go to git
	dialCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c.client, err = client.DialContext(dialCtx, settings)
	if err != nil {
		return nil, c.describeError(ctx, err)
	}
	return c, nil
}

func (c *connection) queues() flow.Queues { return flow.Queues(c.TaskQueue) }

// describeError turns an error from the server into a failure that names the server.
func (c *connection) describeError(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure
	}
	switch {
	case hasType[*serviceerror.NamespaceNotFound](err):
		return run.Failf(run.BadUsage, "the Temporal server at %s has no namespace %q", c.Address, c.Namespace)
	case hasType[*serviceerror.PermissionDenied](err) || status.Code(err) == codes.Unauthenticated:
		return run.Failf(run.HostFailed, "the Temporal server at %s refused these credentials "+
			"(see TEMPORAL_API_KEY, TEMPORAL_TLS_* and --namespace): %v", c.Address, err)
	case ctx.Err() != nil:
		return run.Failf(run.Signalled, "stopped while waiting for the Temporal server at %s", c.Address)
	}
	return run.Failf(run.HostFailed, "cannot use the Temporal server at %s (see --address): %s",
		c.Address, strings.TrimSpace(err.Error()))
}

// hasType reports whether err is or wraps an E.
func hasType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// hostFailure returns err as a failure, of reason host-failed if it has no other.
func hostFailure(err error) *run.Failure { return validate.AsFailure(run.HostFailed, err) }
