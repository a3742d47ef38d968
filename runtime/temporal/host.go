package temporal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/admission"
	"dzplan/runtime/internal/mock"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// taskTimeout bounds one step of the workflow, and so the wait for a worker that
// was lost in the middle of one.
const taskTimeout = 25 * time.Second

// A Host starts and watches the runs of one project. Its Options have their
// defaults filled in and contain no credential. Once it has read a run, it uses that
// run's task queue. It is not safe for concurrent use.
type Host struct {
	*connection
	root, scratch string
	detach        bool
}

// Dial returns the host of the project at root. With detach, its Start and
// Resume return a running result as soon as the server has the request.
func Dial(ctx context.Context, root string, opts Options, detach bool) (*Host, error) {
	scratch, err := os.MkdirTemp("", "dzplan-")
	if err != nil {
		return nil, validate.AsFailure(run.StorageFailed, err)
	}
	conn, err := connect(ctx, opts, root, scratch, slog.DiscardHandler)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	return &Host{connection: conn, root: root, scratch: scratch, detach: detach}, nil
}

// Detach has the effect of Dial's detach.
func (h *Host) Detach() { h.detach = true }

// Close closes the connection. Runs continue without it.
func (h *Host) Close() error {
	h.client.Close()
	return os.RemoveAll(h.scratch)
}

// Branch returns the branch of the remote in which a run ends.
func (h *Host) Branch(id string) string { return h.remote.RunRefs(id).Branch() }

// Start begins a run from the project's files as they are. It returns when the
// run has completed, failed or paused, or when ctx has ended and it has stopped.
func (h *Host) Start(ctx context.Context, req run.Start) (*run.Result, error) {
	// A namespace holds more runs than a project, so ids are longer than local ones.
	id := cmp.Or(req.Settings.ID, validate.NewID(req.Program.Plan.Name, 4))
	script, err := validate.Program(req.Program, req.Mock)
	if err := cmp.Or(validate.ID(id), err, refuseHooks(req.Program), admission.Require(req.Program, h.Admit)); err != nil {
		return nil, err
	}
	if err := h.requireFree(ctx, id); err != nil {
		return nil, err
	}
	request := flow.Request{Settings: req.Settings, Salt: rand.Text()}
	request.Settings.ID = id
	request.Settings.Mocked = req.Mock != nil
	request.Backends, err = h.statuses(ctx, req.Program, script)
	if err == nil {
		err = h.requireSandbox(ctx, req.Program, req.Settings.Sandbox)
	}
	if err != nil {
		return nil, err
	}
	state, err := h.pushStart(ctx, id, req)
	if err != nil {
		return nil, remoteFailure(ctx, err)
	}
	r := &runCopy{Host: h, state: state}
	if err := r.load(); err != nil {
		return nil, err
	}
	if err := h.execute(ctx, state, request); err != nil {
		return nil, err
	}
	return r.wait(ctx, req.Audience)
}

// pushStart pushes a new run's plan and the project's files, and returns its first state.
func (h *Host) pushStart(ctx context.Context, id string, req run.Start) (flow.State, error) {
	pin, err := h.pin(ctx, req.Program, req.Origin, req.Mock, req.Settings.Sandbox)
	if err != nil {
		return flow.State{}, err
	}
	local := perform.Config{Program: req.Program, Environ: h.environ}
	local.Secrets, _ = validate.Secrets(req.Program.Plan, h.environ) // only the workers need them all
	start, err := h.remote.RunRefs(id).Begin(ctx, h.root, local.Screen(), []string{pin.Files.Program, pin.Files.Mock})
	if err != nil {
		return flow.State{}, err
	}
	workspaces := map[ir.Address]*flow.Workspace{"": {Position: start.Position}}
	return flow.State{Version: flow.Version, ID: id, Pin: pin, Start: start, Workspaces: workspaces, Checks: true}, nil
}

func remoteFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return run.Failf(run.Signalled, "stopped before any stage began")
	}
	return hostFailure(err)
}

// requireFree refuses an id that the server or the remote knows.
func (h *Host) requireFree(ctx context.Context, id string) error {
	_, err := h.describe(ctx, id)
	if err == nil {
		return run.Failf(run.RunExists, "run %s already exists", id)
	}
	if hostFailure(err).Reason != run.RunNotFound {
		return err
	}
	tip, err := h.remote.Tip(ctx, h.Branch(id))
	switch {
	case err != nil:
		return remoteFailure(ctx, err)
	case tip != "":
		return run.Failf(run.RunExists, "%s already has the branch %s", h.Repo, h.Branch(id))
	}
	return nil
}

func (h *Host) statuses(ctx context.Context, p *ir.Program, script *mock.Script) (map[string]backend.Status, error) {
	statuses, err := h.Backends(ctx, p)
	if err == nil && script != nil {
		statuses = perform.Statuses(perform.Config{Program: p, Mock: script})
	}
	return statuses, err
}

// pin stores a run's plan and scripted replies locally, ready to be pushed. Of each
// backend it keeps only the settings that the engine needs.
func (h *Host) pin(ctx context.Context, p *ir.Program, origin run.Origin, script *run.Script, confined bool) (flow.Pin, error) {
	portable := *p
	portable.Backends = nil
	for _, b := range p.Backends {
		portable.Backends = append(portable.Backends, &ir.Backend{
			Name: b.Name, Protocol: b.Protocol, Family: b.Family, Families: b.Families, Model: b.Model,
			Billing: b.Billing, Price: b.Price, MaxParallel: b.MaxParallel, Range: b.Range,
		})
	}
	portable.Digest = portable.Sum()
	encoded, err := flow.EncodeProgram(&portable, confined)
	if err != nil {
		return flow.Pin{}, err
	}
	pin := flow.Pin{Program: encoded, Digest: p.Digest, Origin: origin}
	pin.Files.Program, err = h.remote.StoreFile(ctx, bytes.NewReader(encoded))
	if err == nil && script != nil {
		source, _ := json.Marshal(script) // plain data
		pin.Files.Mock, err = h.remote.StoreFile(ctx, bytes.NewReader(source))
	}
	return pin, err
}

// execute starts an execution of the workflow.
func (h *Host) execute(ctx context.Context, state flow.State, request flow.Request) error {
	options := client.StartWorkflowOptions{
		ID: state.ID, TaskQueue: h.TaskQueue, WorkflowTaskTimeout: taskTimeout,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		WorkflowIDReusePolicy:                    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}
	var taken error = run.Failf(run.RunExists, "run %s already exists", state.ID)
	if len(state.Records) > 0 {
		options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
		taken = alreadyResumed(state.ID)
	}
	// A signal must not leave it unknown whether the run began.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	_, err := h.client.ExecuteWorkflow(limited, options, flow.Workflow, state, request)
	if hasType[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
		return taken
	}
	if err != nil {
		return h.describeError(ctx, err)
	}
	return nil
}
