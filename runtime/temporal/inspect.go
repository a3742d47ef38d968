package temporal

import (
	"cmp"
	"context"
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
	execution string // the id of the execution that was read

	mu      sync.Mutex // guards writes to the fields below against view, which any goroutine may call
	state   flow.State
	program *ir.Program
	history *history.History
	active  bool // an invocation is in progress
}

// Inspect returns a run as it stands. If the run is active, a worker has
// to answer.
func (h *Host) Inspect(ctx context.Context, id string) (*run.View, error) {
	r, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.view(), nil
}

func (h *Host) describe(ctx context.Context, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if err := validate.ID(id); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	d, err := h.client.DescribeWorkflow(limited, id, "")
	absent := hasType[*serviceerror.NotFound](err)
	if err != nil && !absent {
		return nil, h.describeError(ctx, err)
	}
	if absent || d.RawResponse.GetWorkflowExecutionInfo().GetType().GetName() != flow.Workflow {
		return nil, run.Failf(run.RunNotFound, "there is no run %s in namespace %s at %s", id, h.Namespace, h.Address)
	}
	return d.RawResponse, nil
}

// find reads a run: from the workflow's result if it has completed, from its input
// if it is paused, and otherwise from a worker.
func (h *Host) find(ctx context.Context, id string) (*runCopy, error) {
	d, err := h.describe(ctx, id)
	if err != nil {
		return nil, err
	}
	info := d.GetWorkflowExecutionInfo()
	r := &runCopy{
		Host:      h,
		execution: info.GetExecution().GetRunId(),
		open:      info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
	}
	h.TaskQueue = info.GetTaskQueue()
	if info.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		if err := h.client.GetWorkflow(ctx, id, r.execution).Get(ctx, &r.state); err != nil {
			return nil, h.describeError(ctx, err)
		}
		return r, r.load()
	}
	paused, err := r.readPaused(ctx, id)
	if err == nil && !paused {
		err = r.readFromWorker(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return r, r.load()
}

// readFromWorker queries a run that is active or was terminated.
func (r *runCopy) readFromWorker(ctx context.Context, id string) error {
	if err := r.awaitPoller(ctx, r.TaskQueue, workerGrace); err != nil {
		return err
	}
	var records []history.Record
	for {
		page, err := query[flow.Page](ctx, r.Host, id, flow.RecordsQuery, len(records))
		if err != nil {
			return err
		}
		records = append(records, page.Records...)
		if !page.More {
			r.active = page.Active && r.open
			break
		}
	}
	state, err := query[flow.State](ctx, r.Host, id, flow.StateQuery)
	if err != nil {
		return err
	}
	r.state = state
	r.state.Records = records
	return nil
}

// readPaused takes the state from the execution's input, if that execution is a pause.
func (r *runCopy) readPaused(ctx context.Context, id string) (paused bool, err error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	firstEvent := &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace:       r.Namespace,
		Execution:       &commonpb.WorkflowExecution{WorkflowId: id, RunId: r.execution},
		MaximumPageSize: 1,
	}
	page, err := r.client.WorkflowService().GetWorkflowExecutionHistory(limited, firstEvent)
	if err != nil {
		return false, r.describeError(ctx, err)
	}
	var input []*commonpb.Payload // a State and a Request
	if events := page.GetHistory().GetEvents(); len(events) > 0 {
		input = events[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()
	}
	if len(input) != 2 {
		return false, nil
	}
	var request flow.Request
	storage := gitStorage{r.remote}
	err = storage.decode(ctx, input[1], &request)
	if err == nil && request.Paused {
		err = storage.decode(ctx, input[0], &r.state)
	}
	if err != nil {
		return false, hostFailure(err)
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
	noWorker := hasType[*serviceerror.FailedPrecondition](err)
	late := hasType[*serviceerror.DeadlineExceeded](err) || limited.Err() != nil
	switch {
	case hasType[*serviceerror.WorkflowNotReady](err) || hasType[*serviceerror.QueryFailed](err):
		return answer, h.workersFailed(id, err.Error())
	case noWorker || late:
		return answer, h.explainSilence(ctx, id)
	}
	return answer, h.describeError(ctx, err)
}

// explainSilence returns the likely reason why a run's workflow does not answer.
func (h *Host) explainSilence(ctx context.Context, id string) error {
	d, err := h.describe(ctx, id)
	if attempt := d.GetPendingWorkflowTask().GetAttempt(); attempt > 1 {
		return h.workersFailed(id, fmt.Sprintf("its workflow task has failed %d times", attempt-1))
	}
	return cmp.Or(err, h.noWorker())
}

func (h *Host) workersFailed(id, why string) error {
	return run.Failf(run.HostFailed, "the workers of task queue %q cannot continue run %s; read their logs, and check "+
		"that each uses the same --repo and is no older than the run: %s", h.TaskQueue, id, why)
}

func (r *runCopy) load() (err error) {
	r.program, r.history, err = r.state.Load()
	if err != nil {
		return validate.AsFailure(run.JournalDamaged, err)
	}
	return nil
}

func (r *runCopy) view() *run.View {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := view.Of(r.program, r.history, r.active)
	v.Origin = r.state.Pin.Origin
	if r.active { // the records may still end with the previous invocation's result
		v.Status = run.Running
		v.Result = nil
	}
	return v
}
