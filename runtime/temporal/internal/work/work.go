// Package work is what a worker does: the activities of package flow. A worker
// sendStdout nothing that a run needs. It fetches what a job names, has the performer
// carry the order out in a checkout, and pushes what came of it.
package work

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// How long the remote may fail before the run is interrupted: briefly if nothing
// is at stake, and long if it is a stage's finished work that has to be sent.
const (
	shortRetryLimit = 3 * time.Second
	longRetryLimit  = 15 * time.Minute
)

// A Worker holds the activities. Set its fields before use.
type Worker struct {
	Client   client.Client
	Remote   *gitremote.Remote
	Dir      string        // for checkouts and logs
	Project  string        // the directory of its dzplan.hcl, its brain, and files to carry
	Backends []*ir.Backend // as that declares them
	Environ  []string
	Log      func(string) // takes a line for the worker's log

	mu    sync.Mutex
	idle  []*slot // least recently used first
	slots int
}

// Statuses tells how the worker's backends stand, by name.
func (w *Worker) Statuses() map[string]backend.Status {
	return perform.Statuses(perform.Config{Program: &ir.Program{Backends: w.Backends}, Environ: w.Environ, Drivers: w.drivers()})
}

func (w *Worker) drivers() map[string]backend.Driver {
	all := maps.Clone(drivers.Builtin())
	for protocol, d := range all {
		all[protocol] = projectDriver{d, w.Project}
	}
	return all
}

// A projectDriver finds a backend's program in the worker's own project, and never
// among the files of a run.
type projectDriver struct {
	driver backend.Driver
	root   string
}

func (d projectDriver) Status(s backend.Setup) backend.Status {
	s.Root = d.root
	return d.driver.Status(s)
}

func (d projectDriver) Call(ctx context.Context, req backend.Request) backend.Reply {
	req.Root = d.root
	return d.driver.Call(ctx, req)
}

// Perform is the activity [flow.Perform]. Whatever happens, it reports.
func (w *Worker) Perform(ctx context.Context, job flow.Job) (flow.Report, error) {
	p := w.startHeartbeat(ctx, job.Order.Stage)
	defer p.stop()
	b := w.acquire(job)
	defer w.release(b)

	order, err := b.prepare(p.workCtx, job)
	switch {
	case p.workCtx.Err() != nil:
		return flow.Report{NotStarted: true}, nil
	case err != nil:
		return flow.Report{NotStarted: isStorage(err), Outcome: failed(err, nil)}, nil
	}
	w.Log(job.Run + " " + string(order.Stage))
	b.heartbeat.Store(p)
	report := flow.Report{Outcome: b.performer.Do(p.workCtx, order)}
	if err := b.upload(p, job, &report); err != nil {
		report = flow.Report{Outcome: failed(err, withoutFiles(report.Outcome.Result, job.At.Tree))}
	}
	return report, nil
}

// failed returns the outcome of an error. One with no reason of its own is a storage failure.
func failed(err error, result effect.Result) effect.Outcome {
	return effect.Outcome{Status: effect.Status{Failure: validate.AsFailure(run.StorageFailed, err)}, Result: result}
}

func isStorage(err error) bool {
	return validate.AsFailure(run.StorageFailed, err).Reason == run.StorageFailed
}

// retry repeats something that may fail for a passing reason, and tells why it does.
func retry(ctx context.Context, limit time.Duration, tell func(string), try func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, 15*time.Second) {
		err := try()
		if _, final := errors.AsType[*run.Failure](err); err == nil || final || time.Now().Add(pause).After(deadline) {
			return err
		}
		if tell("trying again: " + err.Error()); !sleep.For(ctx, pause) {
			return err
		}
	}
}

// Merge is the activity [flow.Merge].
func (w *Worker) Merge(ctx context.Context, m flow.MergeRequest) (effect.Tree, error) {
	return gitActivity(ctx, w, m.Run, func(ctx context.Context, s gitremote.RunRefs) (effect.Tree, error) {
		return s.Merge(ctx, m.Tree, m.Steps)
	})
}

// Publish is the activity [flow.Publish].
func (w *Worker) Publish(ctx context.Context, p flow.BranchRequest) (string, error) {
	return gitActivity(ctx, w, p.Run, func(ctx context.Context, s gitremote.RunRefs) (string, error) {
		return s.Publish(ctx, p.Publication, p.Message, p.At)
	})
}

// Adopt is the activity [flow.Adopt].
func (w *Worker) Adopt(ctx context.Context, p flow.BranchRequest) (gitremote.Publication, error) {
	return gitActivity(ctx, w, p.Run, func(ctx context.Context, s gitremote.RunRefs) (gitremote.Publication, error) {
		return s.Adopt(ctx, p.Publication)
	})
}

// gitActivity does something with git that Temporal tries again, unless it is refused.
func gitActivity[T any](ctx context.Context, w *Worker, runID string, do func(context.Context, gitremote.RunRefs) (T, error)) (result T, err error) {
	p := w.startHeartbeat(ctx, "")
	defer p.stop()
	if err = validate.ID(runID); err == nil {
		result, err = do(p.reportCtx, w.Remote.RunRefs(runID))
	}
	if failure, ok := errors.AsType[*run.Failure](err); ok {
		err = temporal.NewNonRetryableApplicationError(failure.Detail, string(failure.Reason), nil)
	}
	return result, err
}

// Close removes the checkouts. Every activity must have returned.
func (w *Worker) Close() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, b := range w.idle {
		err = cmp.Or(err, b.closePerformer(), b.checkout.Remove())
	}
	return err
}
