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

	// Notify, which may be nil, takes a line of news for a person. It is called
	// from any goroutine, with text that is not escaped.
	Notify func(string)
}

// A connection is the connections to the server and the remote.
type connection struct {
	Options // with its defaults filled in
	client  client.Client
	remote  *gitremote.Remote
	environ []string
}

// connect reaches the server, and keeps what it has of the remote under dir.
func connect(ctx context.Context, opts Options, project, dir string, logger slog.Handler) (*connection, error) {
	settings, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, run.Failf(run.BadUsage, "Temporal's settings cannot be used: %v", err)
	}
	opts.Address = cmp.Or(opts.Address, settings.HostPort, client.DefaultHostPort)
	opts.Namespace = cmp.Or(opts.Namespace, settings.Namespace, client.DefaultNamespace)
	if opts.TaskQueue = cmp.Or(opts.TaskQueue, "dzplan"); opts.Notify == nil {
		opts.Notify = func(string) {}
	}
	l := &connection{Options: opts, environ: os.Environ()}
	if l.remote, err = gitremote.Open(ctx, filepath.Join(dir, "git"), project, cmp.Or(opts.Repo, "origin"), l.environ); err != nil {
		return nil, validate.AsFailure(run.StorageFailed, err)
	}
	l.Repo = l.remote.String()

	settings.HostPort, settings.Namespace, settings.Logger = l.Address, l.Namespace, log.NewStructuredLogger(slog.New(logger))
	settings.ExternalStorage = converter.ExternalStorage{Drivers: []converter.StorageDriver{gitStorage{l.remote}}, PayloadSizeThreshold: flow.MaxInline}
	settings.RPCTimeout, settings.PayloadLimits.PayloadSizeWarning = requestTimeout, 2*flow.MaxPart // parts are measured before they go to git
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if l.client, err = client.DialContext(dialing, settings); err != nil {
		return nil, l.describeError(ctx, err)
	}
	return l, nil
}

func (l *connection) queues() flow.Queues { return flow.Queues(l.TaskQueue) }

// describeError names the server in one of its errors.
func (l *connection) describeError(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		return failure
	}
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); ok {
		return run.Failf(run.BadUsage, "the Temporal server at %s has no namespace %q", l.Address, l.Namespace)
	}
	if _, denied := errors.AsType[*serviceerror.PermissionDenied](err); denied || status.Code(err) == codes.Unauthenticated {
		return run.Failf(run.HostFailed, "the Temporal server at %s refused these credentials (see TEMPORAL_API_KEY, TEMPORAL_TLS_* and --namespace): %v", l.Address, err)
	}
	if ctx.Err() != nil {
		return run.Failf(run.Signalled, "stopped while waiting for the Temporal server at %s", l.Address)
	}
	return run.Failf(run.HostFailed, "cannot use the Temporal server at %s (see --address): %s", l.Address, strings.TrimSpace(err.Error()))
}
