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

// longestNap bounds one timer. Timers stand still while a machine sleeps, so a
// long wait is a series of short ones, each checked against the wall clock.
const longestNap = 5 * time.Second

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
	questions interview

	events  chan engine.Event
	cancels map[effect.ID]context.CancelFunc // the orders outstanding
	workers sync.WaitGroup
	trouble *run.Failure // storage failed an order

	state    sync.Mutex // guards the history, and over, against those who view it
	over     bool
	telling  sync.Mutex
	observer run.Observer
}

// sit makes the last checks, pins the plan, and runs an invocation.
func (f *directory) sit(ctx context.Context, config perform.Config, pin journal.Pin, begin engine.Begin, audience run.Audience) (*run.Result, error) {
	s := &invocation{
		directory: f, journal: f.reader.Writer(), observer: audience.Observer,
		events: make(chan engine.Event), cancels: map[effect.ID]context.CancelFunc{},
	}
	defer s.journal.Close()

	writePin := func(string) error { return nil }
	if pin != f.pin {
		writePin = pin.Prepare()
	}
	config.RunDir, config.RunID = f.dir, f.id
	config.Progress = func(stage ir.Address, action string) {
		s.tell(run.Event{At: time.Now().UTC(), Kind: run.ModelActed, Run: f.id, Mocked: pin.Mock != nil, Address: stage, Action: action})
	}
	var err error
	if s.performer, err = perform.New(ctx, config); err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	defer s.performer.Close() // a result is final, however the shutdown goes

	if !s.performer.InGit() {
		err = requireGit(pin.Program.Plan, config.Root)
	}
	if err == nil && !f.history.Begun() {
		begin.Base, err = base(ctx, s.performer, pin.Program.Plan)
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

	begin.Backends, begin.Attended = s.performer.Statuses(), audience.Ask != nil
	s.engine, s.questions.ask = engine.New(pin.Program, &f.history), audience.Ask
	if s.observer != nil {
		s.observer.Attach(s.currentView)
	}
	return s.turn(ctx, begin)
}

func (s *invocation) turn(ctx context.Context, begin engine.Begin) (*run.Result, error) {
	// The engine says when to cancel an order. Only the invocation's end does so behind its back.
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		stop()
		s.workers.Wait()
		s.state.Lock()
		defer s.state.Unlock()
		s.over = true
	}()

	interrupt := ctx.Done()
	for events := []engine.Event{begin}; ; {
		begun, spent := s.history.Begun(), s.history.Spent[""]
		step := s.step(events)
		if err := s.store(step.Record); err != nil && !begun {
			return nil, err
		} else if err != nil {
			// Nothing more can be recorded, so this is as good as a kill.
			return &run.Result{ID: s.id, Status: run.Interrupted, Failure: validate.AsFailure(run.StorageFailed, err), Spent: spent, Mocked: s.pin.Mock != nil}, nil
		}
		if step.Result != nil {
			return step.Result, nil
		}
		for _, order := range step.Orders {
			s.carryOut(work, order)
		}
		for _, id := range step.Cancel {
			if cancel := s.cancels[id]; cancel != nil {
				cancel()
			}
		}
		s.putQuestions(work, step.Ask)

		if events = s.await(interrupt, step.Wake); interrupt != nil && ctx.Err() != nil {
			events, interrupt = append([]engine.Event{engine.Interrupt{}}, events...), nil
		}
	}
}

func (s *invocation) step(events []engine.Event) engine.Step {
	s.state.Lock()
	defer s.state.Unlock()
	step := s.engine.Step(time.Now().UTC().Round(0), events...) // the wall clock, as a record keeps it
	if s.trouble != nil && step.Result != nil && step.Result.Status == run.Interrupted {
		step.Result.Failure, s.history.Closed.Result.Failure = s.trouble, s.trouble
	}
	return step
}

func (s *invocation) store(record *history.Record) error {
	if record == nil {
		return nil
	}
	if err := s.journal.Append(*record); err != nil {
		return err
	}
	if s.observer != nil {
		s.tell(view.Events(&s.history, *record)...)
	}
	return nil
}

func (s *invocation) carryOut(work context.Context, order effect.Order) {
	ctx, cancel := context.WithCancel(work)
	s.cancels[order.ID] = cancel
	s.send(work, func() engine.Event {
		defer cancel()
		return engine.Done{Outcome: s.performer.Do(ctx, order)}
	})
}

// send does something slow, and brings its event to the wheel if that still turns.
func (s *invocation) send(work context.Context, do func() engine.Event) {
	s.workers.Go(func() {
		event := do()
		select {
		case s.events <- event:
		case <-work.Done():
		}
	})
}

// await waits for an event, the time to wake or an interrupt, and returns every
// event that is ready by then.
func (s *invocation) await(interrupt <-chan struct{}, wake time.Time) (events []engine.Event) {
	for len(events) == 0 {
		var nap <-chan time.Time
		if !wake.IsZero() {
			left := time.Until(wake.Round(0))
			if left <= 0 {
				events = append(events, engine.Tick{})
				break
			}
			nap = time.After(min(left, longestNap))
		}
		select {
		case event := <-s.events:
			events = s.admit(events, event)
		case <-interrupt:
			return nil
		case <-nap:
		}
	}
	for {
		select {
		case event := <-s.events:
			events = s.admit(events, event)
		default:
			return events
		}
	}
}

// admit adds an event to a batch. A full disk is no stage's fault, so an order
// that failed for one interrupts the run instead of failing its stage.
func (s *invocation) admit(events []engine.Event, event engine.Event) []engine.Event {
	switch e := event.(type) {
	case engine.Done:
		delete(s.cancels, e.Outcome.ID)
		if failure := e.Outcome.Failure; failure != nil && failure.Reason == run.StorageFailed {
			s.trouble, e.Outcome.Failure, e.Outcome.Interrupted = failure, nil, true
			return append(events, engine.Interrupt{}, e)
		}
	case engine.Answer, engine.Leave, engine.Tick:
		s.questions.done(e)
	}
	return append(events, event)
}

func (s *invocation) tell(events ...run.Event) {
	if s.observer == nil {
		return
	}
	s.telling.Lock()
	defer s.telling.Unlock()
	for _, e := range events {
		s.observer.Observe(e)
	}
}

func (s *invocation) currentView() *run.View {
	s.state.Lock()
	defer s.state.Unlock()
	return s.view(!s.over)
}
