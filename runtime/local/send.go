package local

import (
	"context"
	"errors"
	"time"

	"dzplan/internal/sleep"
	"dzplan/runtime/internal/control"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

const (
	sendInterval = 50 * time.Millisecond
	sendTimeout  = time.Minute // for a run that is starting or stopping
)

// Send gives a run a message, and returns once that is in its journal. It does not start a
// run that has stopped. After a cancel it also waits until the run has stopped.
func (h *Host) Send(ctx context.Context, id string, m run.Message) (*run.Delivery, error) {
	f, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	if err := engine.CheckMessage(m); err != nil {
		return nil, validate.AsFailure(run.BadUsage, err)
	}
	resent := false
	for deadline := time.Now().Add(sendTimeout); ; {
		delivery, err := h.trySend(ctx, f.dir, id, m)
		switch {
		case err == nil && m.Kind == run.CancelMessage && h.killedWhileStopping(ctx, id) && !resent:
			resent = true // to finish the clean-up in this process
			deadline = time.Now().Add(sendTimeout)
		case !errors.Is(err, control.ErrNotListening):
			return delivery, err
		case time.Now().After(deadline):
			return nil, run.Failf(run.RunLocked, "a process is working on run %s and takes no messages, "+
				"as in another container or with an older dzplan; stop it with a signal (%v)", id, err)
		case !sleep.For(ctx, sendInterval):
			return nil, run.Failf(run.Signalled, "stopped before run %s had acknowledged the message", id)
		}
	}
}

// killedWhileStopping waits for a cancelled run to stop, and reports whether it did so without a result.
func (h *Host) killedWhileStopping(ctx context.Context, id string) bool {
	v, err := h.waitWhile(ctx, id, func() bool { return isAlive(h.Dir(id)) })
	return err == nil && ctx.Err() == nil && v.Result == nil
}

func (h *Host) trySend(ctx context.Context, dir, id string, m run.Message) (*run.Delivery, error) {
	if isAlive(dir) {
		return control.Send(ctx, dir, m)
	}
	f, err := h.reopen(id)
	if failure, ok := errors.AsType[*run.Failure](err); ok && failure.Reason == run.RunLocked {
		return nil, control.ErrNotListening
	}
	if err != nil {
		return nil, err
	}
	defer f.release()
	status := f.history.Status()
	if m.Kind == run.CancelMessage {
		return &run.Delivery{Status: status}, f.cancelStopped(ctx, m)
	}
	record, err := engine.Note(f.pin.Program, &f.history, time.Now(), m)
	if err == nil && record != nil {
		journal := f.reader.Writer()
		defer journal.Close()
		err = journal.Append(*record)
	}
	if err != nil {
		return nil, validate.AsFailure(run.StorageFailed, err)
	}
	delivery := f.history.Delivery(m.ID)
	delivery.Status = status
	return delivery, nil
}

// cancelStopped gives a run that is paused, or could not clean up, one more invocation in which it does.
func (f *directory) cancelStopped(ctx context.Context, m run.Message) error {
	if !f.history.CleanupOwed() && f.history.Status() != run.Paused {
		return nil
	}
	config, err := f.configureResume(f.pin)
	if err == nil {
		_, err = f.invokeAndNotify(ctx, config, f.pin, run.Audience{}, engine.Begin{}, engine.Message{Message: m})
	}
	return err
}

// A message is an event whose sender waits for the engine's answer.
type message struct {
	engine.Message
	ack chan engine.Ack // with room for one
}

// receive is the invocation's [control.Handler].
func (inv *invocation) receive(m run.Message) (*run.Delivery, error) {
	sent := message{engine.Message{Message: m}, make(chan engine.Ack, 1)}
	select {
	case inv.events <- sent:
	case <-inv.over:
	}
	var ack engine.Ack
	select {
	case ack = <-sent.ack:
	case <-inv.over:
		if len(sent.ack) == 0 {
			return nil, control.ErrNotListening
		}
		ack = <-sent.ack
	}
	if ack.Refusal != nil {
		return nil, ack.Refusal
	}
	return &ack.Delivery, nil
}

// acknowledge answers the senders of the messages that a stored step has dealt with.
func (inv *invocation) acknowledge(acks []engine.Ack) {
	for _, ack := range acks {
		for _, sender := range inv.senders[ack.ID] {
			sender <- ack
		}
		delete(inv.senders, ack.ID)
	}
}

// Wait returns a run once no process is working on it and its `notify` commands
// have ended, or as it stands when ctx ends.
func (h *Host) Wait(ctx context.Context, id string) (*run.View, error) {
	// In this order, since an invocation takes the second lock before it frees the first.
	return h.waitWhile(ctx, id, func() bool { return isAlive(h.Dir(id)) || h.isNotifying(id) })
}

func (h *Host) waitWhile(ctx context.Context, id string, isBusy func() bool) (*run.View, error) {
	for {
		v, err := h.Inspect(id)
		if err != nil || v.Status != run.Running && !isBusy() || ctx.Err() != nil {
			return v, err
		}
		for isBusy() && sleep.For(ctx, sendInterval) {
		}
	}
}
