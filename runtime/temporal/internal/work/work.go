// Package work implements the activities of package flow. For each job a worker
// fetches what the job names, has a performer carry the order out in a checkout,
// and pushes the results. It keeps nothing that a run needs.
package work

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/limitfile"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// How long to retry a failing remote before the run is interrupted: briefly for a
// fetch, and long for a push, which holds a stage's finished work.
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
	Backends []*ir.Backend // as its dzplan.hcl declares them
	Environ  []string
	Admit    run.Admitter
	Log      func(string) // takes a line for the worker's log

	mu    sync.Mutex
	idle  []*slot // least recently used first
	slots int     // how many were made
}

// Statuses returns the status of each of the worker's backends, by name.
func (w *Worker) Statuses() map[string]backend.Status { return perform.Statuses(w.config()) }

// config is the part of a performer's configuration that is the worker's own. A backend's
// program is found in the worker's project, and never among the files of a run.
func (w *Worker) config() perform.Config {
	return perform.Config{
		Program: &ir.Program{Backends: w.Backends}, BackendRoot: w.Project, Environ: w.Environ,
		Drivers: drivers.Builtin(), LimitsFile: limitfile.Path(w.Environ),
	}
}

// Check is the activity [flow.Check].
func (w *Worker) Check(ctx context.Context, use effect.Use) (report flow.CheckReport, _ error) {
	if config := w.config(); config.Program.Backend(use.Backend) != nil {
		report.Fault, report.Limits = perform.CheckUse(ctx, config, use)
	}
	return report, nil
}

// Perform is the activity [flow.Perform]. It always returns a report, never an error.
func (w *Worker) Perform(ctx context.Context, job flow.Job) (flow.Report, error) {
	hb := w.startHeartbeat(ctx, job.Order.Stage)
	defer hb.stop()
	s := w.acquire(job)
	defer w.release(s)

	order, err := s.prepare(hb.workCtx, job)
	switch {
	case hb.workCtx.Err() != nil:
		return flow.Report{NotStarted: true}, nil
	case err != nil:
		out := failed(err, nil)
		return flow.Report{Outcome: out, NotStarted: out.Failure.Reason == run.StorageFailed}, nil
	}
	w.Log(job.Run + " " + string(order.Stage))
	s.heartbeat.Store(hb)
	stopSteers := s.serveSteers(ctx, job, order)
	report := flow.Report{Outcome: s.performer.Do(hb.workCtx, order)}
	stopSteers()
	if err := s.upload(hb, job, &report); err != nil {
		report = flow.Report{Outcome: failed(err, withoutFiles(report.Outcome.Result, job.At.Tree))}
	}
	return report, nil
}

// failed returns the outcome of an error. One with no reason of its own is a storage failure.
func failed(err error, result effect.Result) effect.Outcome {
	return effect.Outcome{Status: effect.Status{Failure: validate.AsFailure(run.StorageFailed, err)}, Result: result}
}

// retry calls try until it succeeds, returns a [run.Failure], or the limit has
// passed. It logs each error that it retries.
func retry(ctx context.Context, limit time.Duration, log func(string), try func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, 15*time.Second) {
		err := try()
		_, final := errors.AsType[*run.Failure](err)
		if err == nil || final || time.Now().Add(pause).After(deadline) {
			return err
		}
		log("trying again: " + err.Error())
		if !sleep.For(ctx, pause) {
			return err
		}
	}
}

// Merge is the activity [flow.Merge].
func (w *Worker) Merge(ctx context.Context, req flow.MergeRequest) (effect.Tree, error) {
	return gitActivity(ctx, w, req.Run, func(ctx context.Context, refs gitremote.RunRefs) (effect.Tree, error) {
		return refs.Merge(ctx, req.Tree, req.Steps)
	})
}

// Publish is the activity [flow.Publish].
func (w *Worker) Publish(ctx context.Context, req flow.BranchRequest) (string, error) {
	return gitActivity(ctx, w, req.Run, func(ctx context.Context, refs gitremote.RunRefs) (string, error) {
		return refs.Publish(ctx, req.Publication, req.Message, req.At)
	})
}

// Adopt is the activity [flow.Adopt].
func (w *Worker) Adopt(ctx context.Context, req flow.BranchRequest) (gitremote.Publication, error) {
	adopt := func(ctx context.Context, refs gitremote.RunRefs) (gitremote.Publication, error) {
		return refs.Adopt(ctx, req.Publication)
	}
	return gitActivity(ctx, w, req.Run, adopt)
}

// gitActivity runs a git operation with a heartbeat. Temporal retries any error
// except a [run.Failure].
func gitActivity[T any](
	ctx context.Context, w *Worker, runID string, do func(context.Context, gitremote.RunRefs) (T, error),
) (T, error) {
	hb := w.startHeartbeat(ctx, "")
	defer hb.stop()
	var result T
	err := validate.ID(runID)
	if err == nil {
		result, err = do(hb.reportCtx, w.Remote.RunRefs(runID))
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
	for _, s := range w.idle {
		err = cmp.Or(err, s.closePerformer(), s.checkout.Remove())
	}
	return err
}
