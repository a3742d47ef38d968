package local

import (
	"context"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/control"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/reads"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
)

// maxTimer bounds one timer. Timers stop while a machine sleeps, so a
// long wait is a series of short ones, each checked against the wall clock.
const maxTimer = 5 * time.Second

// An invocation is one part of a run, from a start or resume to a result.
//
// One goroutine runs the event loop: it steps the engine with the events that are
// ready, syncs the record, and only then starts the orders. Each order runs in a
// goroutine that ends by sending an event. Events that arrive during one sync go
// into one record, so a wide fan-out needs few syncs.
type invocation struct {
	*directory
	engine    *engine.Engine
	journal   *journal.Writer
	isRead    journal.IsRead
	performer *perform.Performer
	questions questionQueue

	events  chan engine.Event
	cancels map[effect.ID]context.CancelFunc // of the orders under way
	workers sync.WaitGroup
	jobs    chan func()                  // received by idle workers
	replies []chan struct{}              // to close once the next record is stored
	senders map[string][]chan engine.Ack // of the messages that await an answer, by ID
	over    <-chan struct{}              // closed when the loop has ended
	clock   *workClock

	mu        sync.Mutex // guards history and ended, which currentView reads
	ended     bool
	observing sync.Mutex
	observer  run.Observer
}

// invoke makes the last checks, pins the plan, and runs an invocation whose first step has begin and more.
func (f *directory) invoke(
	ctx context.Context, config perform.Config, pin journal.Pin, audience run.Audience, begin engine.Begin, more ...engine.Event,
) (*run.Result, error) {
	inv := &invocation{
		directory: f, journal: f.reader.Writer(), observer: audience.Observer,
		events: make(chan engine.Event), cancels: map[effect.ID]context.CancelFunc{},
		senders: map[string][]chan engine.Ack{}, jobs: make(chan func()),
	}
	defer inv.journal.Close()
	inv.isRead = reads.Output(pin.Program.Plan)
	if err := f.reader.LoadOutput(inv.isRead); err != nil {
		return nil, err
	}

	writePin := func(string) error { return nil }
	if pin != f.pin {
		writePin = pin.Prepare()
	}
	config.RunDir, config.RunID = f.dir, f.id
	config.Progress = func(stage ir.Address, action string) {
		inv.notify(run.Event{
			At: time.Now().UTC(), Kind: run.ModelActed, Run: f.id, Mocked: pin.Mock != nil,
			Address: stage, Action: action,
		})
	}
	config.Replied = inv.recordReply
	var err error
	inv.performer, err = perform.New(ctx, config)
	if err != nil {
		return nil, validate.AsFailure(run.HostFailed, err)
	}
	defer inv.performer.Close() // a result is final, however the shutdown goes

	if !inv.performer.InGit() {
		err = requireGit(pin.Program.Plan, config.Root)
	}
	if err == nil {
		err = describeProject(ctx, inv.performer, pin.Program.Plan, &begin, !f.history.Begun())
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

	describeBackends(inv.performer, pin.Program.Plan, &begin)
	begin.Preflight = pin.Mock == nil
	begin.Conversations = inv.performer.KilledConversations(&f.history)
	begin.SharedCheckout = true
	begin.FilesMayBeLost = true

	inv.clock = openWorkClock(f.dir)
	defer inv.clock.close()
	begin.Elapsed = inv.clock.read()
	begin.Attended = audience.Ask != nil
	inv.engine = engine.New(pin.Program, &f.history)
	inv.questions.audience = audience
	if inv.observer != nil {
		inv.observer.Attach(inv.currentView)
	}
	return inv.loop(ctx, append([]engine.Event{begin}, more...))
}

// loop is the event loop.
func (inv *invocation) loop(ctx context.Context, events []engine.Event) (*run.Result, error) {
	// Only the engine cancels orders, or else the end of the invocation; ctx does not.
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	inv.over = work.Done()
	// A run with no temporary directory can still do its work. A sender is told that it takes no messages.
	if server, err := control.Listen(inv.dir, inv.receive); err == nil {
		defer server.Close()
	}
	defer func() {
		stop()
		inv.workers.Wait()
		inv.mu.Lock()
		defer inv.mu.Unlock()
		inv.ended = true
		inv.engine = nil // an observer keeps inv for its view, which needs only the history
	}()

	interrupt := ctx.Done()
	for {
		begun := inv.history.Begun()
		spent := inv.history.Spent[""]
		step := inv.step(events)
		if err := inv.store(step.Record); err != nil && !begun {
			return nil, err
		} else if err != nil {
			// Nothing more can be recorded, so the run ends as if it were killed.
			return &run.Result{
				ID: inv.id, Status: run.Interrupted, Failure: validate.AsFailure(run.StorageFailed, err),
				Spent: spent, Mocked: inv.pin.Mock != nil,
			}, nil
		}
		inv.acknowledge(step.Acks)
		if step.Result != nil {
			return step.Result, nil
		}
		for _, stored := range inv.replies {
			close(stored)
		}
		inv.replies = nil
		for _, order := range step.Orders {
			inv.startOrder(work, order)
		}
		for _, id := range step.Cancel {
			if cancel := inv.cancels[id]; cancel != nil {
				cancel()
			}
		}
		inv.askQuestions(work, step.Ask)

		events = inv.await(interrupt, step.Wake)
		if interrupt != nil && ctx.Err() != nil {
			events = append([]engine.Event{engine.Interrupt{}}, events...)
			interrupt = nil
		}
	}
}

func (inv *invocation) step(events []engine.Event) engine.Step {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.engine.Step(time.Now().UTC().Round(0), events...) // the wall clock, as a record keeps it
}

func (inv *invocation) store(record *history.Record) error {
	if record == nil {
		return nil
	}
	if err := inv.journal.Append(*record); err != nil {
		return err
	}
	inv.mu.Lock()
	inv.journal.OmitOutput(record, inv.isRead)
	inv.mu.Unlock()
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

// A reply is an event whose sender waits until it is stored.
type reply struct {
	engine.Replied
	stored chan struct{}
}

func (inv *invocation) recordReply(id effect.ID, result effect.CallResult) {
	r := reply{engine.Replied{ID: id, Result: result}, make(chan struct{})}
	select {
	case inv.events <- r:
	case <-inv.over:
	}
	select {
	case <-r.stored:
	case <-inv.over:
	}
}

// send runs do in a goroutine, and passes its event to the loop unless that has ended.
func (inv *invocation) send(work context.Context, do func() engine.Event) {
	job := func() {
		event := do()
		select {
		case inv.events <- event:
		case <-work.Done():
		}
	}
	select {
	case inv.jobs <- job:
	default:
		inv.workers.Go(func() { inv.runWorker(work, job) })
	}
}

// runWorker does a job, and then later ones. A new goroutine for each would have to grow its stack again.
func (inv *invocation) runWorker(work context.Context, job func()) {
	for {
		job()
		select {
		case job = <-inv.jobs:
		case <-work.Done():
			return
		}
	}
}

// await waits for an event, the time to wake or an interrupt, and returns every
// event that is ready by then.
func (inv *invocation) await(interrupt <-chan struct{}, wake time.Time) (events []engine.Event) {
	since := time.Now()
	var working <-chan time.Time
	if len(inv.cancels) > 0 {
		working = inv.clock.ticker.C
	}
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
		case <-working:
			inv.clock.write(inv.history.Elapsed + time.Since(since))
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

// addEvent adds an event to a batch. No stage is to blame for a full disk, so a
// storage failure interrupts the run instead of failing its stage.
func (inv *invocation) addEvent(events []engine.Event, event engine.Event) []engine.Event {
	switch e := event.(type) {
	case engine.Done:
		delete(inv.cancels, e.Outcome.ID)
		if failure := e.Outcome.Failure; failure != nil && failure.Reason == run.StorageFailed {
			e.Outcome.Failure = nil
			e.Outcome.Interrupted = true
			return append(events, engine.Interrupt{Cause: failure}, e)
		}
	case message:
		inv.senders[e.ID] = append(inv.senders[e.ID], e.ack)
		return append(events, e.Message)
	case reply:
		inv.replies = append(inv.replies, e.stored)
		return append(events, e.Replied)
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
