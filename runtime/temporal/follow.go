package temporal

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/converter"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/internal/values"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/internal/view"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// A run is asked for news often while it has some, and more rarely while it has none.
const (
	firstPoll = 200 * time.Millisecond
	lastPoll  = 2 * time.Second
)

// An follower is an audience's view of a run. Invocations that follow each other
// without a new command, as when the workflow continues as new, look like one.
type follower struct {
	*runCopy
	observer  run.Observer
	announced bool
	ending    *run.Event
	actions   map[ir.Address]string
	lastError string // the last trouble that was told
}

// wait follows an invocation that has been asked for. Questions are put when the
// run has parked, so that no run ever depends on this process.
func (f *runCopy) wait(ctx context.Context, audience run.Audience) (*run.Result, error) {
	if f.detach {
		if err := f.awaitPoller(ctx, f.TaskQueue, 0); err != nil {
			f.Notify("The run waits: " + validate.AsFailure(run.HostFailed, err).Detail)
		}
		return &run.Result{ID: f.state.ID, Status: run.Running, Spent: f.history.Spent[""], Mocked: f.state.Pin.Files.Mock != ""}, nil
	}
	a := &follower{runCopy: f, observer: audience.Observer, actions: map[ir.Address]string{}}
	if a.observer != nil {
		a.observer.Attach(f.view)
	}
	for {
		if err := a.follow(ctx); err != nil {
			return nil, err
		}
		result := f.history.Closed.Result
		answer, ok := ask(ctx, audience, result.Holds)
		if !ok {
			a.emit(*a.ending)
			return &result, nil
		}
		f.open = true
		if err := f.beginInvocation(ctx, flow.Request{Changes: run.Changes{Answers: []run.Answer{answer}}}); err != nil {
			return nil, err
		}
	}
}

// ask puts the first question among some holds, if anybody is there.
func ask(ctx context.Context, audience run.Audience, holds []run.Hold) (run.Answer, bool) {
	i := slices.IndexFunc(holds, func(h run.Hold) bool { return h.Reason == run.PlanPause })
	if i < 0 || audience.Ask == nil || ctx.Err() != nil {
		return run.Answer{}, false
	}
	text, err := audience.Ask(ctx, holds[i])
	if err == nil {
		_, err = values.ParseArg(holds[i].Answer, text)
	}
	return run.Answer{Pause: ir.Pattern(holds[i].Stage), Text: text}, err == nil
}

// follow returns when the invocation has ended. It waits out the absence of the
// server or of workers, and says so. The end of ctx interrupts the run.
func (a *follower) follow(ctx context.Context) error {
	a.setActive(true)
	a.ending = nil
	for pause, interrupted := firstPoll, false; ; pause = min(pause*3/2, lastPoll) {
		if !sleep.For(ctx, pause) {
			ctx, pause, interrupted = context.WithoutCancel(ctx), firstPoll, true
			if err := a.interrupt(ctx, a.state.ID); err != nil {
				return run.Failf(run.Signalled, "run %s was not stopped, and goes on: %s", a.state.ID, validate.AsFailure(run.HostFailed, err).Detail)
			}
		}
		known := len(a.state.Records)
		switch err := a.catchUp(ctx); {
		case err == nil && !a.active && a.ending == nil:
			return run.Failf(run.HostFailed, "the workflow of run %s was ended from outside; the run can be resumed", a.state.ID)
		case err == nil && !a.active:
			return nil
		case err == nil:
			if a.lastError = ""; len(a.state.Records) > known {
				pause = firstPoll
			}
		case ctx.Err() != nil:
		case interrupted || validate.AsFailure(run.HostFailed, err).Reason != run.HostFailed:
			return err
		case a.lastError == "":
			a.lastError = validate.AsFailure(run.HostFailed, err).Detail
			a.Notify(a.lastError + "\nThe run loses nothing; still waiting.")
		}
	}
}

func (a *follower) setActive(active bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.active = active
}

// catchUp tells all that has happened since it was last called.
func (a *follower) catchUp(ctx context.Context) error {
	id := a.state.ID
	d, err := a.describe(ctx, id)
	if err != nil {
		return err
	}
	if d.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		last, err := a.find(ctx, id)
		if err == nil {
			err = a.addRecords(last.state.Records[min(len(a.state.Records), len(last.state.Records)):])
			a.setActive(last.active)
		}
		return err
	}
	page := flow.Page{More: true}
	for page.More {
		if page, err = query[flow.Page](ctx, a.Host, id, flow.RecordsQuery, len(a.state.Records)); err == nil {
			err = a.addRecords(page.Records)
		}
		if err != nil {
			return err
		}
	}
	a.setActive(page.Active)
	for _, activity := range d.GetPendingActivities() {
		var beat flow.Heartbeat
		if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &beat) == nil {
			a.noteAction(beat)
		}
	}
	return nil
}

func (a *follower) noteAction(beat flow.Heartbeat) {
	if in := a.history.Instances[beat.Stage]; in != nil && in.Ended == nil && beat.Action != "" && a.actions[beat.Stage] != beat.Action {
		a.actions[beat.Stage] = beat.Action
		a.emit(run.Event{At: time.Now().UTC(), Kind: run.ModelActed, Run: a.state.ID, Mocked: a.history.Settings.Mocked, Address: beat.Stage, Action: beat.Action})
	}
}

func (a *follower) addRecords(records []history.Record) error {
	for _, r := range records {
		a.mu.Lock()
		a.state.Records = append(a.state.Records, r)
		err := a.history.Add(r)
		a.mu.Unlock()
		if err != nil {
			return validate.AsFailure(run.JournalDamaged, err)
		}
		for _, e := range view.Events(a.history, r) {
			switch {
			case e.Kind == run.RunEnded:
				a.ending = &e
			case e.Kind == run.RunResumed && a.announced:
				a.ending = nil
			default:
				a.announced = true
				a.emit(e)
			}
		}
	}
	return nil
}

func (a *follower) emit(e run.Event) {
	if a.observer != nil {
		a.observer.Observe(e)
	}
}
