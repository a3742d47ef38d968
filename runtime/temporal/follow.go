package temporal

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/converter"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/question"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// The polling interval grows from firstPoll to lastPoll while a run adds no records.
const (
	firstPoll = 200 * time.Millisecond
	lastPoll  = 2 * time.Second
)

// A follower polls a run and passes its events to an observer. Invocations that
// follow each other by themselves, as when the workflow continues as new, appear as one.
type follower struct {
	*runCopy
	observer    run.Observer
	announced   bool       // the observer has seen the run start or resume
	ending      *run.Event // held back, since another invocation may follow
	actions     map[ir.Address]string
	onlyWatches bool // it leaves the run alone when its context ends
	notified    bool // the user has been told that polling fails
}

// wait follows an invocation that has been requested, and returns its result. It asks
// questions only once the run has paused, so that no run depends on this process.
func (r *runCopy) wait(ctx context.Context, audience run.Audience) (*run.Result, error) {
	if r.detach {
		if err := r.awaitPoller(ctx, r.TaskQueue, 0); err != nil {
			r.Notify("The run is queued: " + hostFailure(err).Detail)
		}
		mocked := r.state.Pin.Files.Mock != ""
		return &run.Result{ID: r.state.ID, Status: run.Running, Spent: r.history.Spent[""], Mocked: mocked}, nil
	}
	f := &follower{runCopy: r, observer: audience.Observer, actions: map[ir.Address]string{}}
	if f.observer != nil {
		f.observer.Attach(r.view)
	}
	for {
		if err := f.follow(ctx); err != nil {
			return nil, err
		}
		result := r.history.Closed.Result
		answers, ok := ask(ctx, audience, result.Holds)
		if !ok {
			f.emit(*f.ending)
			return &result, nil
		}
		r.open = true
		request := flow.Request{Changes: run.Changes{Answers: answers}}
		if err := r.beginInvocation(ctx, request); err != nil {
			return nil, err
		}
	}
}

// ask asks the first question among the holds, if the audience can answer, and reports whether
// the run can go on. It can do so without an answer once the question's timeout has passed.
func ask(ctx context.Context, audience run.Audience, holds []run.Hold) ([]run.Answer, bool) {
	i := slices.IndexFunc(holds, func(h run.Hold) bool { return h.Reason == run.PlanPause })
	if i < 0 || audience.Ask == nil || ctx.Err() != nil {
		return nil, false
	}
	asking := ctx
	if deadline := holds[i].Deadline; !deadline.IsZero() {
		var cancel context.CancelFunc
		asking, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	answer, err := question.Ask(asking, audience, holds[i])
	if err != nil {
		return nil, asking.Err() != nil && ctx.Err() == nil
	}
	return []run.Answer{answer}, true
}

// follow returns when the invocation has ended. While the server or the workers are
// unavailable it says so and keeps trying. If ctx ends, it interrupts the run.
func (f *follower) follow(ctx context.Context) error {
	id := f.state.ID
	f.setActive(true)
	f.ending = nil
	interrupted := false
	for pause := firstPoll; ; pause = min(pause*3/2, lastPoll) {
		if !sleep.For(ctx, pause) {
			if f.onlyWatches {
				return nil
			}
			ctx = context.WithoutCancel(ctx)
			pause = firstPoll
			interrupted = true
			if err := f.interrupt(ctx, id); err != nil {
				return run.Failf(run.Signalled, "run %s could not be stopped, and is still running: %s",
					id, hostFailure(err).Detail)
			}
		}
		known := len(f.state.Records)
		err := f.catchUp(ctx)
		switch {
		case err == nil && !f.active && f.ending == nil:
			return run.Failf(run.HostFailed, "the workflow of run %s was ended from outside; the run can be resumed", id)
		case err == nil && !f.active:
			return nil
		case err == nil:
			f.notified = false
			if len(f.state.Records) > known {
				pause = firstPoll
			}
		case ctx.Err() != nil: // the next round interrupts the run
		case interrupted || hostFailure(err).Reason != run.HostFailed:
			return err
		case !f.notified:
			f.notified = true
			f.Notify(hostFailure(err).Detail + "\nThe run loses nothing; still waiting.")
		}
	}
}

func (f *follower) setActive(active bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = active
}

// catchUp emits the events since it was last called.
func (f *follower) catchUp(ctx context.Context) error {
	id := f.state.ID
	d, err := f.describe(ctx, id)
	if err != nil {
		return err
	}
	if d.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		last, err := f.find(ctx, id)
		if err == nil {
			err = f.addRecords(last.state.Records[min(len(f.state.Records), len(last.state.Records)):])
			f.setActive(last.active)
		}
		return err
	}
	page := flow.Page{More: true}
	for page.More {
		page, err = query[flow.Page](ctx, f.Host, id, flow.RecordsQuery, len(f.state.Records))
		if err == nil {
			err = f.addRecords(page.Records)
		}
		if err != nil {
			return err
		}
	}
	f.setActive(page.Active)
	for _, activity := range d.GetPendingActivities() {
		var beat flow.Heartbeat
		if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &beat) == nil {
			f.noteAction(beat)
		}
	}
	return nil
}

// noteAction emits the action in a running stage's heartbeat, if it is new.
func (f *follower) noteAction(beat flow.Heartbeat) {
	in := f.history.Instances[beat.Stage]
	if in == nil || in.Ended != nil || beat.Action == "" || f.actions[beat.Stage] == beat.Action {
		return
	}
	f.actions[beat.Stage] = beat.Action
	f.emit(run.Event{
		At: time.Now().UTC(), Kind: run.ModelActed, Run: f.state.ID, Mocked: f.history.Settings.Mocked,
		Address: beat.Stage, Action: beat.Action,
	})
}

func (f *follower) addRecords(records []history.Record) error {
	for _, record := range records {
		f.mu.Lock()
		f.state.Records = append(f.state.Records, record)
		err := f.history.Add(record)
		f.mu.Unlock()
		if err != nil {
			return validate.AsFailure(run.JournalDamaged, err)
		}
		for _, e := range view.Events(f.history, record) {
			switch {
			case e.Kind == run.RunEnded:
				f.ending = &e
			case e.Kind == run.RunResumed && f.announced:
				f.ending = nil
			default:
				f.announced = true
				f.emit(e)
			}
		}
	}
	return nil
}

func (f *follower) emit(e run.Event) {
	if f.observer != nil {
		f.observer.Observe(e)
	}
}
