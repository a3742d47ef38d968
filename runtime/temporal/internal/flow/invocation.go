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
	program *ir.Program
	pilot   pilot
	events  []engine.Event

	salt, brain string // as the run began

	held    []*flight // for want of room, oldest first
	flights map[effect.ID]*flight
	locks   map[lockKey]workflow.Mutex
	pings   map[string]workflow.Future // under way, by backend
	load    load

	wake  time.Time
	alarm workflow.CancelFunc

	landed      bool // a flight has ended, so to continue as new is progress
	draining    bool
	backlog     bool // what is held is left to the next execution
	disowned    bool // no engine will hear the events
	interrupted bool
	trouble     *run.Failure // the remote or a worker's disk failed the run
}

type flight struct {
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
		execution: x, program: program, pilot: pilot{engine: x.newEngine(program, h)}, alarm: func() {},
		salt: cmp.Or(h.Opened.Salt, x.next.Salt), brain: cmp.Or(h.Settings.Brain, x.next.Settings.Brain),
		flights: map[effect.ID]*flight{}, locks: map[lockKey]workflow.Mutex{}, pings: map[string]workflow.Future{},
	}, nil
}

// sit runs the invocation. The end of outer interrupts it, and the engine then says
// which orders to cancel. It returns nil if the engine disowns it.
func (s *invocation) sit(outer workflow.Context, o Opening) *run.Result {
	ctx, _ := workflow.NewDisconnectedContext(outer)
	defer func() { s.alarm() }()

	o.Changes.Redo, s.Unbegun = slices.Concat(o.Changes.Redo, s.Unbegun), nil
	s.events = []engine.Event{engine.Begin{Settings: o.Settings, Base: s.Start.Tree, Salt: o.Salt, Changes: o.Changes, Backends: s.Backends}}
	for _, addr := range slices.Sorted(maps.Keys(s.Spaces)) {
		s.settle(ctx, addr)
	}
	if o.After > 0 && s.trouble == nil {
		s.adopt(ctx)
	}
	mustStop := func() bool { return !s.interrupted && (outer.Err() != nil || full(ctx)) }
	for {
		if mustStop() {
			s.draining = s.draining || full(ctx)
			s.interrupt()
		}
		step, weight := s.pilot.next(ctx, s.events)
		s.events = nil
		switch {
		case step.Disowned:
			s.abandon(ctx)
			return nil
		case step.result() != nil:
			s.close(ctx, outer, step)
			return step.result()
		case step.Record != nil:
			s.Records = append(s.Records, *step.Record)
		}
		s.dispatch(ctx, step)
		s.wakeAt(ctx, step.Wake)
		_ = s.load.admit(ctx, weight) // ctx never ends
		s.drain(ctx)
		_ = workflow.Await(ctx, func() bool { return len(s.events) > 0 || mustStop() })
	}
}

// abandon stops all that is under way. The files of those orders are kept, but
// their outcomes go on no record, so the next invocation finds the run as if killed.
func (s *invocation) abandon(ctx workflow.Context) {
	s.disowned, s.interrupted = true, true
	for _, f := range s.held {
		f.unbegun()
	}
	for _, id := range slices.Sorted(maps.Keys(s.flights)) {
		s.flights[id].cancel()
	}
	_ = workflow.Await(ctx, func() bool { return len(s.flights) == 0 }) // ctx never ends
}

func (s *invocation) done(out effect.Outcome) { s.events = append(s.events, engine.Done{Outcome: out}) }

func (s *invocation) interrupt() {
	if !s.interrupted {
		s.interrupted, s.events = true, append(s.events, engine.Interrupt{})
	}
}

// stumble interrupts the run for a fault that is no stage's.
func (s *invocation) stumble(err error) {
	s.trouble = cmp.Or(s.trouble, storageFailure(err))
	s.interrupt()
}

func storageFailure(err error) *run.Failure {
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		err = errors.New(cause.Message())
	}
	return validate.AsFailure(run.StorageFailed, err)
}

func (s *invocation) dispatch(ctx workflow.Context, step step) {
	for _, order := range step.Orders {
		if h := s.handlingOf(order.Order); h.immediate != nil {
			s.done(effect.Outcome{Status: effect.Status{ID: order.ID}, Result: h.immediate()})
		} else {
			s.held = append(s.held, &flight{storedOrder: order, handling: h})
		}
	}
	for _, id := range step.Cancel { // the engine gives them in order
		if f := s.flights[id]; f != nil {
			f.cancel()
		}
	}
	s.held = slices.DeleteFunc(s.held, func(f *flight) bool {
		_, cancelled := slices.BinarySearch(step.Cancel, f.ID)
		if cancelled {
			s.done(f.unbegun())
		}
		return cancelled
	})
	s.backlog = s.backlog || s.draining && len(s.held)+len(s.flights) > maxFlights
	for !s.backlog && len(s.held) > 0 && len(s.flights) < maxFlights {
		s.launch(ctx, s.held[0])
		s.held = s.held[1:]
	}
}

func (s *invocation) launch(ctx workflow.Context, f *flight) {
	ctx, f.cancel = workflow.WithCancel(ctx)
	s.flights[f.ID] = f
	workflow.Go(ctx, func(ctx workflow.Context) {
		defer f.cancel()
		out := f.run(ctx, f)
		out.ID = f.ID
		s.landed = true
		delete(s.flights, f.ID)
		s.done(out)
	})
}

// wakeAt keeps one durable timer, for the earliest time that the engine asks for.
func (s *invocation) wakeAt(ctx workflow.Context, at time.Time) {
	if at.IsZero() || !s.wake.IsZero() && !at.Before(s.wake) {
		return
	}
	s.alarm()
	ctx, s.alarm = workflow.WithCancel(ctx)
	s.wake = at
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, max(at.Sub(workflow.Now(ctx)), time.Millisecond)) == nil {
			s.wake, s.events = time.Time{}, append(s.events, engine.Tick{})
		}
	})
}

// close moves the run's branch, and only then lets the last record be seen. A run
// whose work cannot be delivered has not completed.
func (s *invocation) close(ctx, outer workflow.Context, step step) {
	result := step.result()
	if s.trouble == nil && !s.continues(outer, result) {
		request := s.publishing()
		request.Message = fmt.Sprintf("Run %s of plan %s, %s", s.ID, s.program.Plan.Name, result.Status)
		request.At = workflow.Now(ctx).UTC()
		if err := chore(ctx, Publish, request, &s.Tip); err != nil {
			s.trouble = storageFailure(err)
		}
	}
	if s.trouble != nil && (result.Status == run.Completed || result.Status == run.Interrupted) {
		result.Status, result.Failure, result.Outputs = run.Interrupted, s.trouble, nil
	}
	s.Records = append(s.Records, *step.Record)
}

func (s *invocation) publishing() Publishing {
	return Publishing{Run: s.ID, Publication: gitremote.Publication{Start: s.Start, Now: s.Spaces[""].Position, Tip: s.Tip}}
}

// adopt takes in what people did to the branch between two invocations.
func (s *invocation) adopt(ctx workflow.Context) {
	var now gitremote.Publication
	if err := chore(ctx, Adopt, s.publishing(), &now); err != nil {
		s.stumble(err)
		return
	}
	s.Spaces[""].Position, s.Tip = now.Now, now.Tip
}

// chore has any worker do something with git that is safe to repeat.
func chore[Request, Result any](ctx workflow.Context, name string, request Request, result *Result) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour, HeartbeatTimeout: HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 3},
	})
	return workflow.ExecuteActivity(ctx, name, request).Get(ctx, result)
}
