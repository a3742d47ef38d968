package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/work"
)

// A Worker describes one machine's part in the runs of a task queue.
type Worker struct {
	Project  string        // absolute; holds its brain, its backends' programs, and files to carry
	Backends []*ir.Backend // as its own dzplan.hcl declares them
	Dir      string        // for checkouts and logs; "" for the user's cache
	Slots    int           // how many commands, and calls of each backend, at once
}

// Serve works until ctx ends. It then interrupts its stages, sends what they have
// done so far, and returns nil.
func (w Worker) Serve(ctx context.Context, opts Options) error {
	if err := validate.Machine(); err != nil {
		return err
	}
	dir, lock, err := claimDirectory(w.Dir)
	if err != nil {
		return run.Failf(run.StorageFailed, "cannot create the worker's directory (see --dir): %v", err)
	}
	defer lock.Close()
	logger := slog.NewTextHandler(lineWriter(opts.Notify), &slog.HandlerOptions{Level: slog.LevelWarn})
	conn, err := connect(ctx, opts, w.Project, dir, logger)
	if err != nil {
		return err
	}
	defer conn.client.Close()
	// Fail now if the namespace or the remote cannot be used.
	if _, err := conn.pollers(ctx, conn.TaskQueue); err != nil {
		return err
	}
	if _, err := conn.remote.Tip(ctx, "dzplan"); err != nil {
		return hostFailure(err)
	}
	activities := &work.Worker{
		Client: conn.client, Remote: conn.remote, Environ: conn.environ, Log: conn.Notify,
		Dir: dir, Project: w.Project, Backends: w.Backends, Admit: opts.Admit,
	}
	defer activities.Close() // a checkout that cannot be removed is replaced at the next start

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	group := &pollerGroup{connection: conn, fatal: func(err error) { fail(conn.describeError(ctx, err)) }}
	defer group.stop()
	names, err := group.start(ctx, activities, max(w.Slots, 1))
	if err != nil {
		return conn.describeError(ctx, err)
	}
	conn.Notify(fmt.Sprintf("Worker ready on task queue %s at %s, in %s; backends: %s",
		conn.TaskQueue, conn.Address, dir, cmp.Or(strings.Join(names, ", "), "none")))
	<-ctx.Done()
	if failure, ok := errors.AsType[*run.Failure](context.Cause(ctx)); ok {
		return failure
	}
	return nil
}

// claimDirectory locks and returns the first numbered directory in parent that no
// other worker is using.
func claimDirectory(parent string) (string, *flock.Flock, error) {
	if parent == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", nil, err
		}
		parent = filepath.Join(cache, "dzplan", "workers")
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return "", nil, err
	}
	for n := 1; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", nil, err
		}
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", nil, err
		}
		lock := flock.New(filepath.Join(dir, "lock"))
		locked, err := lock.TryLock()
		if err != nil || locked {
			return dir, lock, err
		}
	}
}

// A pollerGroup is the pollers of one worker's queues.
type pollerGroup struct {
	*connection
	fatal   func(error)
	started []worker.Worker
}

// start polls every queue of this worker, and returns the names of the backends that
// it serves. Clients look for a worker on the main queue, so that is polled last:
// a client that sees the worker then sees all of its backends.
func (g *pollerGroup) start(ctx context.Context, activities *work.Worker, slots int) (names []string, err error) {
	jobs := map[string]any{flow.Perform: activities.Perform}
	jobOptions := worker.Options{MaxConcurrentActivityExecutionSize: slots}
	presence := map[string]any{flow.Ping: func() error { return nil }, flow.Check: activities.Check}
	statuses := activities.Statuses()
	for _, b := range (&ir.Program{Backends: activities.Backends}).AllBackends() {
		status := statuses[b.Name]
		if !status.Installed {
			continue
		}
		names = append(names, b.Name)
		if err := errors.Join(
			g.poll(g.queues().Calls(b), jobOptions, jobs),
			g.poll(g.queues().Presence(b), worker.Options{Identity: identity(status)}, presence),
			g.awaitPoller(ctx, g.queues().Presence(b), requestTimeout),
		); err != nil {
			return nil, err
		}
	}
	jobOptions.Identity = identity(backend.Status{})
	if perform.CheckSandbox(ctx, activities.Environ, activities.Project) == nil {
		jobOptions.Identity += " " + canConfine
	}
	return names, errors.Join(
		g.poll(g.queues().Commands(), jobOptions, jobs),
		g.awaitPoller(ctx, g.queues().Commands(), requestTimeout),
		g.poll(g.TaskQueue, worker.Options{DeadlockDetectionTimeout: time.Minute}, map[string]any{
			flow.Merge: activities.Merge, flow.Publish: activities.Publish, flow.Adopt: activities.Adopt,
			flow.Notify: activities.Notify,
		}),
	)
}

// poll starts serving activities, given by name, on a queue. The main queue serves
// the workflow too.
func (g *pollerGroup) poll(queue string, options worker.Options, activities map[string]any) error {
	isMain := queue == g.TaskQueue
	options.DisableWorkflowWorker = !isMain
	options.OnFatalError = g.fatal
	options.WorkerStopTimeout = time.Minute
	w := worker.New(g.client, queue, options)
	if isMain {
		w.RegisterWorkflowWithOptions(flow.Run, workflow.RegisterOptions{Name: flow.Workflow})
	}
	for name, do := range activities {
		w.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name})
	}
	if err := w.Start(); err != nil {
		return err
	}
	g.started = append(g.started, w)
	return nil
}

func (g *pollerGroup) stop() {
	var stopping sync.WaitGroup
	for _, w := range g.started {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
}

// A lineWriter passes each write to a function, as one line.
type lineWriter func(string)

func (f lineWriter) Write(p []byte) (int, error) {
	if f != nil {
		f(strings.TrimSpace(string(p)))
	}
	return len(p), nil
}
