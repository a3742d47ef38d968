package temporal

import (
	"context"
	"time"

	"dzplan/compiler/ir"
	"dzplan/internal/sleep"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// sendTries bounds how often a message is sent to a run that keeps stopping or starting just then.
const sendTries = 50

// Send gives a run a message, and returns once that is in its history. It does not start a
// run that has stopped. After a cancel it also waits until the run has stopped.
func (h *Host) Send(ctx context.Context, id string, m run.Message) (*run.Delivery, error) {
	if err := engine.CheckMessage(m); err != nil {
		return nil, validate.AsFailure(run.BadUsage, err)
	}
	delivery, err := h.trySend(ctx, id, m)
	for try := 1; try < sendTries && err != nil && hostFailure(err).Reason == run.RunLocked && sleep.For(ctx, firstPoll); try++ {
		delivery, err = h.trySend(ctx, id, m)
	}
	if m.Kind != run.CancelMessage || err != nil && hostFailure(err).Reason != run.HostFailed {
		return delivery, err
	}
	// The server keeps a cancellation even while no worker can record who sent it.
	v, err := h.Cancel(ctx, id)
	if err == nil && delivery == nil {
		delivery = &run.Delivery{Status: v.Status}
	}
	return delivery, err
}

func (h *Host) trySend(ctx context.Context, id string, m run.Message) (*run.Delivery, error) {
	r, err := h.find(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case !r.active:
		return r.note(ctx, m)
	case h.startedBy(id):
		return nil, run.Failf(run.BadUsage, "a process that the run started cannot answer, steer or cancel it")
	}
	var ack engine.Ack
	if err := r.update(ctx, flow.MessageUpdate, m, &ack); err != nil {
		return nil, err
	}
	if ack.Refusal != nil {
		return nil, ack.Refusal
	}
	return &ack.Delivery, nil
}

// startedBy reports whether a stage that may be the run's started this process. Only commands are told their run's id.
func (h *Host) startedBy(id string) bool {
	own := proc.Getenv(h.environ, "DZPLAN_RUN_ID")
	return (own == "" || own == id) && proc.UnderReaper()
}

// note adds a message to a run that has stopped.
func (r *runCopy) note(ctx context.Context, m run.Message) (*run.Delivery, error) {
	status := r.history.Status()
	if m.Kind == run.CancelMessage && !r.open {
		// A workflow that was terminated, or that lost its remote, has not cleaned up.
		if engine.HasFinally(r.program) && (r.history.CleanupOwed() || status == run.Paused) {
			return &run.Delivery{Status: status}, r.beginInvocation(ctx, flow.Request{Cancel: &m})
		}
		return &run.Delivery{Status: status}, nil
	}
	record, err := engine.Note(r.program, r.history, time.Now(), m)
	switch {
	case record == nil || err != nil:
	case r.open:
		err = r.update(ctx, flow.NoteUpdate, flow.Note{Record: *record, After: len(r.state.Records)}, nil)
	default:
		r.state.Records = append(r.state.Records, *record)
		err = r.beginInvocation(ctx, flow.Request{Paused: true, Close: true})
	}
	if err != nil {
		return nil, err
	}
	delivery := r.history.Delivery(m.ID)
	delivery.Status = status
	return delivery, nil
}

// Wait returns a run once it has stopped, or as it stands when ctx ends.
func (h *Host) Wait(ctx context.Context, id string) (*run.View, error) {
	r, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	if r.active {
		err = (&follower{runCopy: r, onlyWatches: true, actions: map[ir.Address]string{}}).follow(ctx)
	}
	return r.view(), err
}
