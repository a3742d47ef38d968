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
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/gitremote"
)

// An invocation runs one engine from its Begin to its Result. One coroutine is the
// event loop. Each order that needs a worker has a coroutine of its own, which
// ends by adding a Done event.
type invocation struct {
	*execution
	program  *ir.Program
	replayer stepReplayer
	events   []engine.Event         // for the next step
	acks     map[string]*engine.Ack // by message

	salt, brain string // as when the run began

	queued  []*pendingOrder // waiting because maxRunning are running, oldest first
	running map[effect.ID]*pendingOrder
	locks   map[lockKey]workflow.Mutex
	pings   map[string]workflow.Future // the latest, by backend
	payload taskPayload

	wake        time.Time // when the timer fires; zero if there is none
	cancelTimer workflow.CancelFunc

	progressed  bool // an order has ended, so continuing as new cannot loop for ever
	draining    bool
	backlog     bool // the queued orders are left to the next execution
	diverged    bool // the engine cannot go on from the recorded steps
	interrupted bool
	cancelled   bool         // by a client, so the `finally` stages are to run
	hostErr     *run.Failure // a failure of the remote or of a worker's disk
}

// A pendingOrder is an order that needs a worker and has not ended.
type pendingOrder struct {
	storedOrder
	handling
	cancel workflow.CancelFunc // nil while it is queued
}

func (x *execution) newInvocation() (*invocation, error) {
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
		execution:   x,
		program:     program,
		replayer:    stepReplayer{engine: x.newEngine(program, h)},
		salt:        cmp.Or(h.Opened.Salt, x.next.Salt),
		brain:       cmp.Or(h.Settings.Brain, x.next.Settings.Brain),
		acks:        map[string]*engine.Ack{},
		running:     map[effect.ID]*pendingOrder{},
		locks:       map[lockKey]workflow.Mutex{},
		pings:       map[string]workflow.Future{},
		cancelTimer: func() {},
	}, nil
}

// run is the event loop: it steps the engine, keeps the record, and starts the
// orders. When outer ends it interrupts the engine, which says what to cancel.
// It returns nil if the engine diverged from the recorded steps.
func (inv *invocation) run(outer workflow.Context, req Request) *run.Result {
	ctx, _ := workflow.NewDisconnectedContext(outer)
	defer func() { inv.cancelTimer() }()

	inv.begin(ctx, req)
	if req.Cancel != nil {
		inv.addMessage(*req.Cancel)
	}
	inv.current = inv
	defer func() { inv.current = nil }()
	mustStop := func() bool { return !inv.interrupted && (outer.Err() != nil || historyFull(ctx)) }
	for {
		if mustStop() {
			inv.draining = inv.draining || historyFull(ctx)
			inv.cancelled = outer.Err() != nil
			inv.interrupt()
		}
		step, cost := inv.replayer.next(ctx, inv.events)
		inv.events = nil
		for _, ack := range step.Acks {
			inv.acks[ack.ID] = &ack
		}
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
		_ = inv.payload.reserve(ctx, cost) // ctx never ends
		inv.drain(ctx)
		_ = workflow.Await(ctx, func() bool { return len(inv.events) > 0 || mustStop() })
	}
}

// begin adds the engine's first event, and brings the workspaces up to date.
func (inv *invocation) begin(ctx workflow.Context, req Request) {
	req.Changes.Redo = slices.Concat(req.Changes.Redo, inv.NotStarted)
	inv.NotStarted = nil
	begin := engine.Begin{
		Settings: req.Settings, Base: inv.Start.Tree, Salt: req.Salt, Changes: req.Changes, Backends: inv.Backends,
		Inherited: inv.Start.Inherited,
	}
	if inv.Checks && inv.Pin.Files.Mock == "" {
		begin.Preflight = true
		begin.Limits = map[string]retry.Limits{} // the checks bring the workers'
	}
	inv.events = []engine.Event{begin}
	for _, addr := range slices.Sorted(maps.Keys(inv.Workspaces)) {
		inv.mergePending(ctx, addr)
	}
	if req.After > 0 && inv.hostErr == nil {
		inv.adopt(ctx)
	}
}

// cancelAll stops every pending order. Their files are kept but their outcomes
// are not recorded, so to the next invocation the run looks as if it was killed.
func (inv *invocation) cancelAll(ctx workflow.Context) {
	inv.diverged = true
	inv.interrupted = true
	for _, p := range inv.queued {
		p.notStarted()
	}
	for _, id := range slices.Sorted(maps.Keys(inv.running)) {
		inv.running[id].cancel()
	}
	_ = workflow.Await(ctx, func() bool { return len(inv.running) == 0 }) // ctx never ends
}

func (inv *invocation) done(id effect.ID, out effect.Outcome) {
	out.ID = id
	inv.events = append(inv.events, engine.Done{Outcome: out})
}

func (inv *invocation) interrupt() {
	if !inv.interrupted {
		inv.interrupted = true
		inv.events = append(inv.events, engine.Interrupt{Suspend: !inv.cancelled})
	}
}

// abort interrupts the run because of an error that no stage caused.
func (inv *invocation) abort(err error) {
	inv.hostErr = cmp.Or(inv.hostErr, storageFailure(err))
	if inv.cancelled { // its `finally` stages can no longer run
		inv.cancelled = false
		inv.interrupted = false
	}
	inv.interrupt()
}

func storageFailure(err error) *run.Failure {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		err = errors.New(cause.Message())
	}
	return validate.AsFailure(run.StorageFailed, err)
}

// dispatch starts and cancels the orders of a step.
func (inv *invocation) dispatch(ctx workflow.Context, step step) {
	for _, order := range step.Orders {
		if h := inv.handlingOf(order.Order); h.immediate != nil {
			inv.done(order.ID, effect.Outcome{Result: h.immediate()})
		} else {
			inv.queued = append(inv.queued, &pendingOrder{storedOrder: order, handling: h})
		}
	}
	for _, id := range step.Cancel {
		if p := inv.running[id]; p != nil {
			p.cancel()
		}
	}
	inv.queued = slices.DeleteFunc(inv.queued, func(p *pendingOrder) bool {
		_, cancelled := slices.BinarySearch(step.Cancel, p.ID) // the engine sorts them
		if cancelled {
			inv.done(p.ID, p.notStarted())
		}
		return cancelled
	})
	if inv.draining && len(inv.queued)+len(inv.running) > maxRunning {
		inv.backlog = true
	}
	for (!inv.backlog || inv.cancelled) && len(inv.queued) > 0 && len(inv.running) < maxRunning {
		inv.launch(ctx, inv.queued[0])
		inv.queued = inv.queued[1:]
	}
}

func (inv *invocation) launch(ctx workflow.Context, p *pendingOrder) {
	ctx, p.cancel = workflow.WithCancel(ctx)
	inv.running[p.ID] = p
	workflow.Go(ctx, func(ctx workflow.Context) {
		defer p.cancel()
		out := p.run(ctx, p)
		inv.progressed = true
		delete(inv.running, p.ID)
		inv.done(p.ID, out)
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
			inv.wake = time.Time{}
			inv.events = append(inv.events, engine.Tick{})
		}
	})
}

// close moves the run's branch, and only then adds the last record, which clients
// wait for. If the branch cannot be moved, the run is interrupted, not completed.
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
		result.Status = run.Interrupted
		result.Failure = inv.hostErr
		result.Outputs = nil
	}
	if !inv.continuesAsNew(outer, result) {
		inv.notify(ctx, result)
	}
	inv.Records = append(inv.Records, *step.Record)
}

func (inv *invocation) branchRequest() BranchRequest {
	publication := gitremote.Publication{Start: inv.Start, Now: inv.Workspaces[""].Position, Tip: inv.Tip}
	return BranchRequest{Run: inv.ID, Publication: publication}
}

// adopt takes in the commits that people pushed to the branch between two invocations.
func (inv *invocation) adopt(ctx workflow.Context) {
	var adopted gitremote.Publication
	if err := gitActivity(ctx, Adopt, inv.branchRequest(), &adopted); err != nil {
		inv.abort(err)
		return
	}
	inv.Workspaces[""].Position = adopted.Now
	inv.Tip = adopted.Tip
}
