package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/gitremote"
)

// An invocation is one engine, from its Begin to its Result. One coroutine turns it,
// and each order that needs a worker is a flight: a coroutine that ends by
// adding an event.
type invocation struct {
	*execution
	program      *ir.Program
	stepReplayer stepReplayer
	events       []engine.Event

	salt, brain string // as the run began

	queued      []*pendingOrder // for want of room, oldest first
	running     map[effect.ID]*pendingOrder
	locks       map[lockKey]workflow.Mutex
	pings       map[string]workflow.Future // under way, by backend
	taskPayload taskPayload

	wake        time.Time
	cancelTimer workflow.CancelFunc

	progressed  bool // a flight has ended, so to continue as new is progress
	draining    bool
	backlog     bool // what is held is left to the next execution
	diverged    bool // no engine will hear the events
	interrupted bool
	hostErr     *run.Failure // the remote or a worker's disk failed the run
}

type pendingOrder struct {
	storedOrder
	handling
	cancel workflow.CancelFunc // nil while it is held
}

func (x *execution) open() (*invocation, error) {
	if pin := x.next.Pin; pin != nil {
		x.Pin = *pin
	}
	if x.next.Backends != nil {
		x.Backends = x.next.Backends
	}
	program, h, err := x.Load()
	if err != nil {
		return nil, err
	}
	return &invocation{
		execution: x, program: program, stepReplayer: stepReplayer{engine: x.newEngine(program, h)}, cancelTimer: func() {},
		salt: cmp.Or(h.Opened.Salt, x.next.Salt), brain: cmp.Or(h.Settings.Brain, x.next.Settings.Brain),
		running: map[effect.ID]*pendingOrder{}, locks: map[lockKey]workflow.Mutex{}, pings: map[string]workflow.Future{},
	}, nil
}

// run runs the invocation. The end of outer interrupts it, and the engine then says
// which orders to cancel. It returns nil if the engine disowns it.
func (inv *invocation) run(outer workflow.Context, o Request) *run.Result {
	ctx, _ := workflow.NewDisconnectedContext(outer)
	defer func() { inv.cancelTimer() }()

	o.Changes.Redo, inv.NotStarted = slices.Concat(o.Changes.Redo, inv.NotStarted), nil
	inv.events = []engine.Event{engine.Begin{Settings: o.Settings, Base: inv.Start.Tree, Salt: o.Salt, Changes: o.Changes, Backends: inv.Backends}}
	for _, addr := range slices.Sorted(maps.Keys(inv.Workspaces)) {
		inv.mergePending(ctx, addr)
	}
	if o.After > 0 && inv.hostErr == nil {
		inv.adopt(ctx)
	}
	mustStop := func() bool { return !inv.interrupted && (outer.Err() != nil || historyFull(ctx)) }
	for {
		if mustStop() {
			inv.draining = inv.draining || historyFull(ctx)
			inv.interrupt()
		}
		step, cost := inv.stepReplayer.next(ctx, inv.events)
		inv.events = nil
		switch {
		case step.Diverged:
			inv.cancelAll(ctx)
			return nil
		case step.result() != nil:
			inv.close(ctx, outer, step)
			return step.result()
		case step.Record != nil:
			inv.Records = append(inv.Records, *step.Record)
		}
		inv.dispatch(ctx, step)
		inv.wakeAt(ctx, step.Wake)
		_ = inv.taskPayload.reserve(ctx, cost) // ctx never ends
		inv.drain(ctx)
		_ = workflow.Await(ctx, func() bool { return len(inv.events) > 0 || mustStop() })
	}
}

// cancelAll stops all that is under way. The files of those orders are kept, but
// their outcomes go on no record, so the next invocation finds the run as if killed.
func (inv *invocation) cancelAll(ctx workflow.Context) {
	inv.diverged, inv.interrupted = true, true
	for _, f := range inv.queued {
		f.notStarted()
	}
	for _, id := range slices.Sorted(maps.Keys(inv.running)) {
		inv.running[id].cancel()
	}
	_ = workflow.Await(ctx, func() bool { return len(inv.running) == 0 }) // ctx never ends
}

func (inv *invocation) done(out effect.Outcome) {
	inv.events = append(inv.events, engine.Done{Outcome: out})
}

func (inv *invocation) interrupt() {
	if !inv.interrupted {
		inv.interrupted, inv.events = true, append(inv.events, engine.Interrupt{})
	}
}

// abort interrupts the run for a fault that is no stage's.
func (inv *invocation) abort(err error) {
	inv.hostErr = cmp.Or(inv.hostErr, storageFailure(err))
	inv.interrupt()
}

func storageFailure(err error) *run.Failure {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		err = errors.New(cause.Message())
	}
	return validate.AsFailure(run.StorageFailed, err)
}

func (inv *invocation) dispatch(ctx workflow.Context, step step) {
	for _, order := range step.Orders {
		if h := inv.handlingOf(order.Order); h.immediate != nil {
			inv.done(effect.Outcome{Status: effect.Status{ID: order.ID}, Result: h.immediate()})
		} else {
			inv.queued = append(inv.queued, &pendingOrder{storedOrder: order, handling: h})
		}
	}
	for _, id := range step.Cancel { // the engine gives them in order
		if f := inv.running[id]; f != nil {
			f.cancel()
		}
	}
	inv.queued = slices.DeleteFunc(inv.queued, func(f *pendingOrder) bool {
		_, cancelled := slices.BinarySearch(step.Cancel, f.ID)
		if cancelled {
			inv.done(f.notStarted())
		}
		return cancelled
	})
	inv.backlog = inv.backlog || inv.draining && len(inv.queued)+len(inv.running) > maxRunning
	for !inv.backlog && len(inv.queued) > 0 && len(inv.running) < maxRunning {
		inv.launch(ctx, inv.queued[0])
		inv.queued = inv.queued[1:]
	}
}

func (inv *invocation) launch(ctx workflow.Context, f *pendingOrder) {
	ctx, f.cancel = workflow.WithCancel(ctx)
	inv.running[f.ID] = f
	workflow.Go(ctx, func(ctx workflow.Context) {
		defer f.cancel()
		out := f.run(ctx, f)
		out.ID = f.ID
		inv.progressed = true
		delete(inv.running, f.ID)
		inv.done(out)
	})
}

// wakeAt keeps one durable timer, for the earliest time that the engine asks for.
func (inv *invocation) wakeAt(ctx workflow.Context, at time.Time) {
	if at.IsZero() || !inv.wake.IsZero() && !at.Before(inv.wake) {
		return
	}
	inv.cancelTimer()
	ctx, inv.cancelTimer = workflow.WithCancel(ctx)
	inv.wake = at
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, max(at.Sub(workflow.Now(ctx)), time.Millisecond)) == nil {
			inv.wake, inv.events = time.Time{}, append(inv.events, engine.Tick{})
		}
	})
}

// close moves the run's branch, and only then lets the last record be seen. A run
// whose work cannot be delivered has not completed.
func (inv *invocation) close(ctx, outer workflow.Context, step step) {
	result := step.result()
	if inv.hostErr == nil && !inv.continuesAsNew(outer, result) {
		request := inv.branchRequest()
		request.Message = fmt.Sprintf("Run %s of plan %s, %s", inv.ID, inv.program.Plan.Name, result.Status)
		request.At = workflow.Now(ctx).UTC()
		if err := gitActivity(ctx, Publish, request, &inv.Tip); err != nil {
			inv.hostErr = storageFailure(err)
		}
	}
	if inv.hostErr != nil && (result.Status == run.Completed || result.Status == run.Interrupted) {
		result.Status, result.Failure, result.Outputs = run.Interrupted, inv.hostErr, nil
	}
	inv.Records = append(inv.Records, *step.Record)
}

func (inv *invocation) branchRequest() BranchRequest {
	return BranchRequest{Run: inv.ID, Publication: gitremote.Publication{Start: inv.Start, Now: inv.Workspaces[""].Position, Tip: inv.Tip}}
}

// adopt takes in what people did to the branch between two invocations.
func (inv *invocation) adopt(ctx workflow.Context) {
	var now gitremote.Publication
	if err := gitActivity(ctx, Adopt, inv.branchRequest(), &now); err != nil {
		inv.abort(err)
		return
	}
	inv.Workspaces[""].Position, inv.Tip = now.Now, now.Tip
}

// gitActivity has any worker do something with git that is safe to repeat.
func gitActivity[Request, Result any](ctx workflow.Context, name string, request Request, result *Result) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	return workflow.ExecuteActivity(ctx, name, request).Get(ctx, result)
}
