package temporal

import (
	"cmp"
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
	"dzplan/runtime/temporal/internal/work"
)

// Resume continues a run that paused, failed or was interrupted, and returns as
// Start does.
func (h *Host) Resume(ctx context.Context, req run.Resume) (*run.Result, error) {
	if req.Changes.Restore || req.Changes.AcceptTree {
		return nil, run.Failf(run.BadUsage, "--restore and --accept-tree are for local runs; "+
			"a run on Temporal keeps its files in the git remote, so leave the flag out")
	}
	r, err := h.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	if r.active {
		return nil, run.Failf(run.RunLocked, "run %s is still running; wait for it, or cancel it", req.ID)
	}
	if err := validate.Resume(r.history, r.program, req); err != nil {
		return nil, err
	}
	if err := h.requireSandbox(ctx, cmp.Or(req.Program, r.program), r.history.Settings.Sandbox); err != nil {
		return nil, err
	}
	request := flow.Request{Changes: req.Changes}
	switch {
	case req.Program != nil || req.Mock != nil:
		request.Pin, request.Backends, err = r.repin(ctx, req)
	case !r.history.Settings.Mocked:
		request.Backends, err = h.Backends(ctx, r.program)
	}
	if err != nil {
		return nil, err
	}
	if err := r.beginInvocation(ctx, request); err != nil {
		return nil, err
	}
	return r.wait(ctx, req.Audience)
}

// Preview says what Resume would do with the stages that have run, and changes nothing.
func (h *Host) Preview(ctx context.Context, req run.Resume) (*run.Preview, error) {
	r, err := h.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	return validate.Preview(r.history, r.program, req)
}

// repin pushes a resumed run's new plan or scripted replies to the remote.
func (r *runCopy) repin(ctx context.Context, req run.Resume) (*flow.Pin, map[string]backend.Status, error) {
	refs := r.remote.RunRefs(req.ID)
	r.program = cmp.Or(req.Program, r.program)
	if file := r.state.Pin.Files.Mock; req.Mock == nil && file != "" {
		previous, err := work.ReadScript(ctx, refs, file)
		if err != nil {
			return nil, nil, remoteFailure(ctx, err)
		}
		req.Mock = previous
	}
	script, err := validate.Program(r.program, req.Mock)
	if err := cmp.Or(err, refuseHooks(r.program), admission.Require(r.program, r.Admit)); err != nil {
		return nil, nil, err
	}
	statuses, err := r.statuses(ctx, r.program, script)
	if err != nil {
		return nil, nil, err
	}
	pin, err := r.pin(ctx, r.program, cmp.Or(req.Origin, r.state.Pin.Origin), req.Mock, r.history.Settings.Sandbox)
	if err == nil {
		err = refs.Push(ctx, "", gitremote.ObjectSet{Files: []string{pin.Files.Program, pin.Files.Mock}})
	}
	if err != nil {
		return nil, nil, remoteFailure(ctx, err)
	}
	r.state.Pin = pin
	return &pin, statuses, nil
}

// beginInvocation resumes the run: by an update if its workflow is open, and
// otherwise by a new execution.
func (r *runCopy) beginInvocation(ctx context.Context, request flow.Request) error {
	request.After = len(r.state.Records)
	if r.open {
		return r.update(ctx, flow.ResumeUpdate, request, nil)
	}
	// The server accepts a new execution after any closed one. If another ran since
	// the run was read, starting from this copy would repeat its stages.
	d, err := r.describe(ctx, r.state.ID)
	if err != nil {
		return err
	}
	if d.GetWorkflowExecutionInfo().GetExecution().GetRunId() != r.execution {
		return alreadyResumed(r.state.ID)
	}
	return r.execute(ctx, r.state, request)
}

// update sends an update to the open workflow, and decodes its answer into result unless that is nil.
func (r *runCopy) update(ctx context.Context, name string, argument, result any) error {
	if err := r.awaitPoller(ctx, r.TaskQueue, workerGrace); err != nil {
		return err
	}
	id := r.state.ID
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	update, err := r.client.UpdateWorkflow(limited, client.UpdateWorkflowOptions{
		WorkflowID: id, UpdateName: name, Args: []any{argument},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(limited, result)
	}
	refusal, refused := errors.AsType[*sdk.ApplicationError](err)
	switch {
	case err == nil:
		return nil
	case refused:
		return run.Failf(run.Reason(refusal.Type()), "%s", refusal.Message())
	case hasType[*serviceerror.NotFound](err): // the workflow has closed
		return alreadyResumed(id)
	case hasType[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err):
		// The server may still deliver the update, which it keeps in memory.
		state := "has not got the message yet, but may"
		if name == flow.ResumeUpdate {
			state = "is not resumed yet, but may be"
		}
		return run.Failf(run.HostFailed, "run %s %s when a worker starts; "+
			"check it with `show` before you try again: %s", id, state, hostFailure(r.explainSilence(ctx, id)).Detail)
	}
	return r.describeError(ctx, err)
}

func alreadyResumed(id string) error {
	return run.Failf(run.RunLocked, "somebody else has resumed or cancelled run %s", id)
}

// Cancel interrupts a run that is active or paused, and returns it once it has
// stopped. It can still be resumed.
func (h *Host) Cancel(ctx context.Context, id string) (*run.View, error) {
	if err := h.interrupt(ctx, id); err != nil {
		return nil, err
	}
	for {
		r, err := h.find(ctx, id)
		if err == nil && !r.open {
			return r.view(), nil
		}
		if err == nil { // a paused run is found without a worker, but needs one to stop
			_, err = query[flow.Page](ctx, h, id, flow.RecordsQuery, len(r.state.Records))
		}
		if err != nil {
			failure := hostFailure(err)
			return nil, run.Failf(failure.Reason, "run %s will stop when a worker receives the cancellation: %s",
				id, failure.Detail)
		}
		sleep.For(ctx, firstPoll) // find sees if ctx ends
	}
}

func (h *Host) interrupt(ctx context.Context, id string) error {
	if _, err := h.describe(ctx, id); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := h.client.CancelWorkflow(limited, id, "")
	if err != nil && !hasType[*serviceerror.NotFound](err) { // NotFound means that it has ended
		return h.describeError(ctx, err)
	}
	return nil
}
