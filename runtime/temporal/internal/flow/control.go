package flow

// This file takes the messages that people send to a run.

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// A Note is a message for a paused run, as the record that its sender worked out.
// A paused execution has no engine to do that.
type Note struct {
	Record history.Record `json:"record"`
	After  int            `json:"after"` // as in Request
}

// SteerQueue is the queue that a worker polls while it makes one call, given the queue of that call.
func SteerQueue(calls, runID string, call effect.Header) string {
	return fmt.Sprintf("%s/steer/%.8x", calls, sha256.Sum256(fmt.Appendf(nil, "%s %s %d", runID, call.Stage, call.Try)))
}

func (x *execution) setMessageHandlers(ctx workflow.Context) error {
	checkNote := func(n Note) error { return x.check(Request{After: n.After}) }
	note := func(_ workflow.Context, n Note) error {
		err := checkNote(n)
		if err == nil {
			x.Records = append(x.Records, n.Record)
			x.next = &Request{Paused: true} // clients read a paused run from its execution's input
		}
		return err
	}
	return errors.Join(
		workflow.SetUpdateHandler(ctx, MessageUpdate, x.receive),
		workflow.SetUpdateHandlerWithOptions(ctx, NoteUpdate, note, workflow.UpdateHandlerOptions{Validator: checkNote}),
	)
}

// receive passes a message to the engine, and returns its answer once the step is in the history.
func (x *execution) receive(ctx workflow.Context, m run.Message) (engine.Ack, error) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return x.current != nil || x.idle }) // ctx never ends
	inv := x.current
	if inv != nil {
		inv.addMessage(m)
		_ = workflow.Await(ctx, func() bool { return inv.acks[m.ID] != nil || x.current != inv })
	}
	if inv == nil || inv.acks[m.ID] == nil {
		return engine.Ack{}, temporal.NewApplicationError("the run has just stopped", string(run.RunLocked))
	}
	return *inv.acks[m.ID], nil
}

func (inv *invocation) addMessage(m run.Message) {
	if m.Kind == run.CancelMessage {
		inv.interrupted = true
		inv.cancelled = inv.hostErr == nil
	}
	delete(inv.acks, m.ID)
	inv.events = append(inv.events, engine.Message{Message: m})
}

// finishHandlers lets each update that is waiting answer before the execution ends.
func (x *execution) finishHandlers(ctx workflow.Context) {
	x.idle = true
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) }) // ctx never ends
}

// steer has the worker that is making a call pass a text to it. If none takes the job, the call is not running.
func (inv *invocation) steer(ctx workflow.Context, p *pendingOrder, s *effect.Steer) effect.Outcome {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              SteerQueue(inv.queues.Calls(inv.program.Backend(s.Backend)), inv.ID, p.Header),
		ScheduleToStartTimeout: steerTimeout, StartToCloseTimeout: checkTimeout, RetryPolicy: noRetry,
	})
	var result effect.SteerResult
	_ = workflow.ExecuteActivity(ctx, Steer, s).Get(ctx, &result) // after an error it is not delivered
	return effect.Outcome{Result: &result}
}
