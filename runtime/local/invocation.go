package local

import (
	"context"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
)

// maxTimer bounds one timer. Timers stand still while a machine sleeps, so a
// long wait is a series of short ones, each checked against the wall clock.
const maxTimer = 5 * time.Second

// An invocation is one stretch of a run, from a start or resume to a result.
//
// One goroutine turns the wheel: it hands the engine the events that are ready,
// stores the record, and only then carries out the orders, each in a goroutine
// that ends by sending an event. Events that arrive during one sync share the
// next, so a wide fan-out costs few.
type invocation struct {
	*directory
	engine    *engine.Engine
	journal   *journal.Writer
	performer *perform.Performer
	questions questionQueue

	events         chan engine.Event
	cancels        map[effect.ID]context.CancelFunc // the orders outstanding
	workers        sync.WaitGroup
	storageFailure *run.Failure // storage failed an order

	mu        sync.Mutex // guards the history, and over, against those who view it
	ended     bool
	observing sync.Mutex
	observer  run.Observer
}

// invoke makes the last checks, pins the plan, and runs an invocation.
func (f *directory) invoke(ctx context.Context, config perform.Config, pin journal.Pin, begin engine.Begin, audience run.Audience) (*run.Result, error) {
	inv := &invocation{
		directory: f, journal: f.reader.Writer(), observer: audience.Observer,
		events: make(chan engine.Event), cancels: map[effect.ID]context.CancelFunc{},
	}
	defer inv.journal.Close()

	writePin := func(string) error { return nil }
	if pin != f.pin {
		writePin = pin.Prepare()
	}
	config.RunDir, config.RunID = f.dir, f.id
	config.Progress = func(stage ir.Address, action string) {
		inv.notify(run.Event{At: time.Now().UTC(), Kind: run.ModelActed, Run: f.id, Mocked: pin.Mock != nil, Address: stage, Action: action})
	}
	var err error
	if inv.performer, err = perform.New(ctx, config); err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	defer inv.performer.Close() // a result is final, however the shutdown goes

	if !inv.performer.InGit() {
		err = requireGit(pin.Program.Plan, config.Root)
	}
	if err == nil && !f.history.Begun() {
		begin.Base, err = base(ctx, inv.performer, pin.Program.Plan)
	}
	if ctx.Err() != nil {
		err = run.Failf(run.Signalled, "stopped before any stage began")
	}
	if err == nil {
		err = writePin(f.dir)
	}
	if err != nil {
		return nil, validate.AsFailure(run.StorageFailed, err)
	}
	f.pin = pin

	begin.Backends, begin.Attended = inv.performer.Statuses(), audience.Ask != nil
	inv.engine, inv.questions.ask = engine.New(pin.Program, &f.history), audience.Ask
	if inv.observer != nil {
		inv.observer.Attach(inv.currentView)
	}
	return inv.loop(ctx, begin)
}

func (inv *invocation) loop(ctx context.Context, begin engine.Begin) (*run.Result, error) {
	// The engine says when to cancel an order. Only the invocation's end does so behind its back.
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		stop()
		inv.workers.Wait()
		inv.mu.Lock()
		defer inv.mu.Unlock()
		inv.ended = true
	}()

	interrupt := ctx.Done()
	for events := []engine.Event{begin}; ; {
		begun, spent := inv.history.Begun(), inv.history.Spent[""]
		step := inv.step(events)
		if err := inv.store(step.Record); err != nil && !begun {
			return nil, err
		} else if err != nil {
			// Nothing more can be recorded, so this is as good as a kill.
			return &run.Result{ID: inv.id, Status: run.Interrupted, Failure: validate.AsFailure(run.StorageFailed, err), Spent: spent, Mocked: inv.pin.Mock != nil}, nil
		}
		if step.Result != nil {
			return step.Result, nil
		}
		for _, order := range step.Orders {
			inv.startOrder(work, order)
		}
		for _, id := range step.Cancel {
			if cancel := inv.cancels[id]; cancel != nil {
				cancel()
			}
		}
		inv.askQuestions(work, step.Ask)

		if events = inv.await(interrupt, step.Wake); interrupt != nil && ctx.Err() != nil {
			events, interrupt = append([]engine.Event{engine.Interrupt{}}, events...), nil
		}
	}
}

func (inv *invocation) step(events []engine.Event) engine.Step {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	step := inv.engine.Step(time.Now().UTC().Round(0), events...) // the wall clock, as a record keeps it
	if inv.storageFailure != nil && step.Result != nil && step.Result.Status == run.Interrupted {
		step.Result.Failure, inv.history.Closed.Result.Failure = inv.storageFailure, inv.storageFailure
	}
	return step
}

func (inv *invocation) store(record *history.Record) error {
	if record == nil {
		return nil
	}
	if err := inv.journal.Append(*record); err != nil {
		return err
	}
	if inv.observer != nil {
		inv.notify(view.Events(&inv.history, *record)...)
	}
	return nil
}

func (inv *invocation) startOrder(work context.Context, order effect.Order) {
	ctx, cancel := context.WithCancel(work)
	inv.cancels[order.ID] = cancel
	inv.send(work, func() engine.Event {
		defer cancel()
		return engine.Done{Outcome: inv.performer.Do(ctx, order)}
	})
}

// send does something slow, and brings its event to the wheel if that still turns.
func (inv *invocation) send(work context.Context, do func() engine.Event) {
	inv.workers.Go(func() {
		event := do()
		select {
		case inv.events <- event:
		case <-work.Done():
		}
	})
}

// await waits for an event, the time to wake or an interrupt, and returns every
// event that is ready by then.
func (inv *invocation) await(interrupt <-chan struct{}, wake time.Time) (events []engine.Event) {
	for len(events) == 0 {
		var timer <-chan time.Time
		if !wake.IsZero() {
			left := time.Until(wake.Round(0))
			if left <= 0 {
				events = append(events, engine.Tick{})
				break
			}
			timer = time.After(min(left, maxTimer))
		}
		select {
		case event := <-inv.events:
			events = inv.addEvent(events, event)
		case <-interrupt:
			return nil
		case <-timer:
		}
	}
	for {
		select {
		case event := <-inv.events:
			events = inv.addEvent(events, event)
		default:
			return events
		}
	}
}

// addEvent adds an event to a batch. A full disk is no stage's fault, so an order
// that failed for one interrupts the run instead of failing its stage.
func (inv *invocation) addEvent(events []engine.Event, event engine.Event) []engine.Event {
	switch e := event.(type) {
	case engine.Done:
		delete(inv.cancels, e.Outcome.ID)
		if failure := e.Outcome.Failure; failure != nil && failure.Reason == run.StorageFailed {
			inv.storageFailure, e.Outcome.Failure, e.Outcome.Interrupted = failure, nil, true
			return append(events, engine.Interrupt{}, e)
		}
	case engine.Answer, engine.Leave, engine.Tick:
		inv.questions.done(e)
	}
	return append(events, event)
}

func (inv *invocation) notify(events ...run.Event) {
	if inv.observer == nil {
		return
	}
	inv.observing.Lock()
	defer inv.observing.Unlock()
	for _, e := range events {
		inv.observer.Observe(e)
	}
}

func (inv *invocation) currentView() *run.View {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.view(!inv.ended)
}
