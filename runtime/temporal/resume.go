package temporal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"dzplan/internal/sleep"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
)

// Resume goes on with a run that paused, failed or was interrupted, and returns
// as Start does.
func (h *Host) Resume(ctx context.Context, req run.Resume) (*run.Result, error) {
	f, err := h.find(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	if f.active {
		return nil, run.Failf(run.RunLocked, "run %s is at work", req.ID)
	}
	if err := validate.Resume(f.history, req); err != nil {
		return nil, err
	}
	request := flow.Request{Changes: req.Changes}
	switch {
	case req.Program != nil || req.Mock != nil:
		request.Pin, request.Backends, err = f.repin(ctx, req)
	case !f.history.Settings.Mocked:
		request.Backends, err = h.Backends(ctx, f.program)
	}
	if err != nil {
		return nil, err
	}
	if err := f.beginInvocation(ctx, request); err != nil {
		return nil, err
	}
	return f.wait(ctx, req.Audience)
}

// repin sends a resumed run's new plan or scripted replies.
func (f *runCopy) repin(ctx context.Context, req run.Resume) (_ *flow.Pin, statuses map[string]backend.Status, err error) {
	if f.program = cmp.Or(req.Program, f.program); req.Mock == nil {
		if req.Mock, err = f.script(ctx); err != nil {
			return nil, nil, remoteFailure(ctx, err)
		}
	}
	script, err := validate.Program(f.program, req.Mock)
	if err == nil {
		statuses, err = f.statuses(ctx, f.program, script)
	}
	if err != nil {
		return nil, nil, err
	}
	pin, err := f.pin(ctx, f.program, cmp.Or(req.Origin, f.state.Pin.Origin), req.Mock)
	if err == nil {
		err = f.remote.RunRefs(req.ID).Push(ctx, "", gitremote.ObjectSet{Files: []string{pin.Files.Program, pin.Files.Mock}})
	}
	if err != nil {
		return nil, nil, remoteFailure(ctx, err)
	}
	f.state.Pin = pin
	return &pin, statuses, nil
}

// script returns the run's scripted replies, if it has any.
func (f *runCopy) script(ctx context.Context) (script *run.Script, err error) {
	if file := f.state.Pin.Files.Mock; file != "" {
		var source bytes.Buffer
		err = cmp.Or(f.remote.RunRefs(f.state.ID).Read(ctx, &source, file), json.Unmarshal(source.Bytes(), &script))
	}
	return script, err
}

// beginInvocation begins another invocation: by an update if the workflow is open, and else
// by a new execution.
func (f *runCopy) beginInvocation(ctx context.Context, request flow.Request) error {
	if request.After = len(f.state.Records); !f.open {
		// The server would let an execution follow any that has closed, and so
		// repeat the stages of one that came and went since the run was read.
		if d, err := f.describe(ctx, f.state.ID); err != nil {
			return err
		} else if d.GetWorkflowExecutionInfo().GetExecution().GetRunId() != f.execution {
			return alreadyResumed(f.state.ID)
		}
		return f.execute(ctx, f.state, request)
	}
	if err := f.awaitPoller(ctx, f.TaskQueue, workerGrace); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	update, err := f.client.UpdateWorkflow(limited, client.UpdateWorkflowOptions{
		WorkflowID: f.state.ID, UpdateName: flow.ResumeUpdate, Args: []any{request}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(limited, nil)
	}
	if refusal, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		return run.Failf(run.Reason(refusal.Type()), "%s", refusal.Message())
	} else if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
		return alreadyResumed(f.state.ID)
	} else if _, late := errors.AsType[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err); late {
		// The server holds an update that it has admitted, though not durably.
		silence := validate.AsFailure(run.HostFailed, f.explainSilence(ctx, f.state.ID))
		return run.Failf(run.HostFailed, "run %s is not resumed yet, but may be when a worker comes, so `show` it before you try again: %s", f.state.ID, silence.Detail)
	} else if err != nil {
		return f.describeError(ctx, err)
	}
	return nil
}

func alreadyResumed(id string) error {
	return run.Failf(run.RunLocked, "somebody else has resumed or cancelled run %s", id)
}

// Cancel interrupts a run that is at work or paused, and returns it once it has
// stopped. It can still be resumed.
func (h *Host) Cancel(ctx context.Context, id string) (*run.View, error) {
	if err := h.interrupt(ctx, id); err != nil {
		return nil, err
	}
	for {
		f, err := h.find(ctx, id)
		if err == nil && !f.open {
			return f.view(), nil
		} else if err == nil { // a paused run is found without a worker, but needs one to stop
			_, err = query[flow.Page](ctx, h, id, flow.RecordsQuery, len(f.state.Records))
		}
		if err != nil {
			failure := validate.AsFailure(run.HostFailed, err)
			return nil, run.Failf(failure.Reason, "run %s is told to stop, and will when a worker hears of it: %s", id, failure.Detail)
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
	if _, ended := errors.AsType[*serviceerror.NotFound](err); err != nil && !ended {
		return h.describeError(ctx, err)
	}
	return nil
}
