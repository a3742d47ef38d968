package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// A runCopy is this process's copy of a run.
type runCopy struct {
	*Host
	open      bool   // its workflow has not closed
	execution string // the one that was read

	mu      sync.Mutex // held to change what follows, against those who view it
	state   flow.State
	program *ir.Program
	history *history.History
	active  bool
}

// Inspect returns a run as it stands. If it is at work, that needs a worker
// to answer.
func (h *Host) Inspect(ctx context.Context, id string) (*run.View, error) {
	f, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return f.view(), nil
}

func (h *Host) describe(ctx context.Context, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if err := validate.ID(id); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	d, err := h.client.DescribeWorkflow(limited, id, "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent || err == nil && d.RawResponse.GetWorkflowExecutionInfo().GetType().GetName() != flow.Workflow {
		return nil, run.Failf(run.RunNotFound, "there is no run %s in namespace %s at %s", id, h.Namespace, h.Address)
	} else if err != nil {
		return nil, h.describeError(ctx, err)
	}
	return d.RawResponse, nil
}

func (h *Host) find(ctx context.Context, id string) (*runCopy, error) {
	d, err := h.describe(ctx, id)
	if err != nil {
		return nil, err
	}
	info := d.GetWorkflowExecutionInfo()
	f := &runCopy{Host: h, execution: info.GetExecution().GetRunId(), open: info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING}
	h.TaskQueue = info.GetTaskQueue()
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		if err := h.client.GetWorkflow(ctx, id, f.execution).Get(ctx, &f.state); err != nil {
			return nil, h.describeError(ctx, err)
		}
		return f, f.load()
	}
	if paused, err := f.readPaused(ctx, id); err != nil {
		return nil, err
	} else if paused {
		return f, f.load()
	}
	// It is at work, or was terminated; a worker's replay tells how far it came.
	if err := h.awaitPoller(ctx, h.TaskQueue, workerGrace); err != nil {
		return nil, err
	}
	var records []history.Record
	for page := (flow.Page{More: true}); page.More; {
		if page, err = query[flow.Page](ctx, h, id, flow.RecordsQuery, len(records)); err != nil {
			return nil, err
		}
		records, f.active = append(records, page.Records...), page.Active && f.open
	}
	if f.state, err = query[flow.State](ctx, h, id, flow.StateQuery); err != nil {
		return nil, err
	}
	f.state.Records = records
	return f, f.load()
}

// readPaused takes the state from an execution's input, if that execution is a pause.
func (f *runCopy) readPaused(ctx context.Context, id string) (paused bool, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := f.client.WorkflowService().GetWorkflowExecutionHistory(limited, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: f.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id, RunId: f.execution}, MaximumPageSize: 1,
	})
	if err != nil {
		return false, f.describeError(ctx, err)
	}
	var input []*commonpb.Payload
	if events := page.GetHistory().GetEvents(); len(events) > 0 {
		input = events[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()
	}
	if len(input) != 2 {
		return false, nil
	}
	var request flow.Request
	storage := gitStorage{f.remote}
	if err = storage.decode(ctx, input[1], &request); err == nil && request.Paused {
		err = storage.decode(ctx, input[0], &f.state)
	}
	if err != nil {
		return false, validate.AsFailure(run.HostFailed, err)
	}
	return request.Paused, nil
}

func query[T any](ctx context.Context, h *Host, id, name string, args ...any) (answer T, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	value, err := h.client.QueryWorkflow(limited, id, "", name, args...)
	if err == nil {
		err = value.Get(&answer)
	}
	if err == nil {
		return answer, nil
	}
	_, unpolled := errors.AsType[*serviceerror.FailedPrecondition](err)
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	_, failing := errors.AsType[*serviceerror.WorkflowNotReady](err)
	_, failed := errors.AsType[*serviceerror.QueryFailed](err)
	switch {
	case failing || failed:
		return answer, h.workersFailed(id, err.Error())
	case late || unpolled || limited.Err() != nil:
		return answer, h.explainSilence(ctx, id)
	}
	return answer, h.describeError(ctx, err)
}

// explainSilence says why a run's workflow is silent.
func (h *Host) explainSilence(ctx context.Context, id string) error {
	d, err := h.describe(ctx, id)
	if attempt := d.GetPendingWorkflowTask().GetAttempt(); attempt > 1 {
		return h.workersFailed(id, fmt.Sprintf("its workflow task has failed %d times", attempt-1))
	}
	return cmp.Or(err, h.noWorker())
}

func (h *Host) workersFailed(id, why string) error {
	return run.Failf(run.HostFailed, "the workers of task queue %q cannot go on with run %s; see their logs, "+
		"and whether each reaches the same --repo and is no older than the run: %s", h.TaskQueue, id, why)
}

func (f *runCopy) load() (err error) {
	if f.program, f.history, err = f.state.Load(); err != nil {
		return validate.AsFailure(run.JournalDamaged, err)
	}
	return nil
}

func (f *runCopy) view() *run.View {
	f.mu.Lock()
	defer f.mu.Unlock()
	v := view.Of(f.program, f.history, f.active)
	if v.Origin = f.state.Pin.Origin; f.active { // the next invocation has yet to say so
		v.Status, v.Result = run.Running, nil
	}
	return v
}
