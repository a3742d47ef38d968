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
		return run.Failf(run.StorageFailed, "the worker has no directory (see --dir): %v", err)
	}
	defer lock.Close()
	l, err := connect(ctx, opts, w.Project, dir, slog.NewTextHandler(lineWriter(opts.Notify), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if err != nil {
		return err
	}
	defer l.client.Close()
	if _, err := l.pollers(ctx, l.TaskQueue); err != nil {
		return err
	}
	if _, err := l.remote.Tip(ctx, "dzplan"); err != nil {
		return validate.AsFailure(run.HostFailed, err)
	}
	activities := &work.Worker{Client: l.client, Remote: l.remote, Dir: dir, Project: w.Project, Backends: w.Backends, Environ: l.environ, Log: l.Notify}
	defer activities.Close() // a checkout that stays is replaced at the next start

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &pollerGroup{connection: l, fatal: func(err error) { fail(l.describeError(ctx, err)) }}
	defer c.stop()
	names, err := c.start(ctx, activities, max(w.Slots, 1))
	if err != nil {
		return l.describeError(ctx, err)
	}
	l.Notify(fmt.Sprintf("Worker ready on task queue %s at %s, in %s; backends: %s", l.TaskQueue, l.Address, dir, cmp.Or(strings.Join(names, ", "), "none")))
	<-ctx.Done()
	if failure, ok := errors.AsType[*run.Failure](context.Cause(ctx)); ok {
		return failure
	}
	return nil
}

// claimDirectory returns the first numbered directory in parent that no worker is using.
func claimDirectory(parent string) (dir string, lock *flock.Flock, err error) {
	if parent == "" {
		parent, err = os.UserCacheDir()
		parent = filepath.Join(parent, "dzplan", "workers")
	}
	if err == nil {
		parent, err = filepath.Abs(parent)
	}
	for n, locked := 1, false; err == nil && !locked; n++ {
		dir = filepath.Join(parent, strconv.Itoa(n))
		if lock, err = flock.New(filepath.Join(dir, "lock")), os.MkdirAll(dir, 0o700); err == nil {
			locked, err = lock.TryLock()
		}
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return dir, lock, err
}

// A pollerGroup is the pollers of one worker's queues.
type pollerGroup struct {
	*connection
	fatal   func(error)
	started []worker.Worker
}

// start returns the backends that it serves. The queue that commands look for
// comes last, so that whoever sees a worker sees all of its backends.
func (c *pollerGroup) start(ctx context.Context, activities *work.Worker, slots int) (names []string, err error) {
	jobs := map[string]any{flow.Perform: activities.Perform}
	statuses := activities.Statuses()
	for _, b := range activities.Backends {
		status := statuses[b.Name]
		if !status.Installed {
			continue
		}
		names = append(names, b.Name)
		if err := errors.Join(
			c.poll(c.queues().Calls(b), worker.Options{MaxConcurrentActivityExecutionSize: slots}, jobs),
			c.poll(c.queues().Presence(b), worker.Options{Identity: identity(status)}, map[string]any{flow.Ping: func() error { return nil }}),
			c.awaitPoller(ctx, c.queues().Presence(b), requestTimeout),
		); err != nil {
			return nil, err
		}
	}
	return names, errors.Join(
		c.poll(c.queues().Commands(), worker.Options{MaxConcurrentActivityExecutionSize: slots}, jobs),
		c.poll(c.TaskQueue, worker.Options{DeadlockDetectionTimeout: time.Minute}, map[string]any{
			flow.Merge: activities.Merge, flow.Publish: activities.Publish, flow.Adopt: activities.Adopt,
		}),
	)
}

func (c *pollerGroup) poll(queue string, options worker.Options, activities map[string]any) error {
	options.DisableWorkflowWorker, options.OnFatalError, options.WorkerStopTimeout = queue != c.TaskQueue, c.fatal, time.Minute
	w := worker.New(c.client, queue, options)
	if queue == c.TaskQueue {
		w.RegisterWorkflowWithOptions(flow.Run, workflow.RegisterOptions{Name: flow.Workflow})
	}
	for name, do := range activities {
		w.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name})
	}
	err := w.Start()
	if err == nil {
		c.started = append(c.started, w)
	}
	return err
}

func (c *pollerGroup) stop() {
	var stopping sync.WaitGroup
	for _, w := range c.started {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
}

// A lineWriter hands on each write as a line.
type lineWriter func(string)

func (f lineWriter) Write(p []byte) (int, error) {
	if f != nil {
		f(strings.TrimSpace(string(p)))
	}
	return len(p), nil
}
