package engine

// This file takes the messages that people send to a run: cancel, answer and steer.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/internal/values"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Limits on a message, in bytes.
const (
	maxMessageText = 64 << 10
	maxMessageName = 1 << 10
)

// An Ack answers a [Message]. A host sends it once the step's record is stored.
type Ack struct {
	ID       string       `json:"id"`
	Delivery run.Delivery `json:"delivery"`
	Refusal  *run.Failure `json:"refusal,omitempty"` // the message changed nothing
}

// Note returns the record that gives a message to a run on which no engine works, and
// adds it to h. The record is nil if the run has the message already.
func Note(program *ir.Program, h *history.History, now time.Time, m run.Message) (*history.Record, error) {
	if h.Delivery(m.ID) != nil {
		return nil, nil
	}
	if h.Closed != nil && h.Closed.Result.Status == run.Completed {
		return nil, run.Failf(run.AlreadyCompleted, "run %s has completed", h.Settings.ID)
	}
	received, refusal := resolveMessage(program, h, m)
	if refusal != nil {
		return nil, refusal
	}
	record := history.Record{At: now.UTC().Round(0), Elapsed: h.Elapsed, Facts: []history.Fact{{Received: received}}}
	return &record, h.Add(record)
}

func (e *Engine) receive(m run.Message) {
	if e.history.Delivery(m.ID) != nil {
		if m.Kind == run.CancelMessage {
			e.cancelRun(m) // the invocation that recorded it may have been killed
		}
		e.acknowledge(m.ID)
		return
	}
	received, refusal := resolveMessage(e.program, e.history, m)
	if refusal != nil {
		e.step.Acks = append(e.step.Acks, Ack{ID: m.ID, Refusal: refusal})
		return
	}
	e.record(history.Fact{Received: received})
	switch m.Kind {
	case run.SteerMessage:
		e.steerRunningCalls(received, func() { e.acknowledge(m.ID) })
		return
	case run.CancelMessage:
		e.cancelRun(m)
	}
	e.acknowledge(m.ID)
}

// cancelRun also applies to a run that its host has interrupted only to go on elsewhere.
func (e *Engine) cancelRun(m run.Message) {
	if e.cause == nil {
		e.handle(Interrupt{Cause: run.Failf(run.Signalled, "cancelled by %s", cmp.Or(m.By, "a message"))})
	}
}

func (e *Engine) acknowledge(id string) {
	delivery := *e.history.Delivery(id)
	delivery.Status = run.Running
	e.step.Acks = append(e.step.Acks, Ack{ID: id, Delivery: delivery})
}

// resolveMessage finds the stages that a message is for, or refuses it.
func resolveMessage(program *ir.Program, h *history.History, m run.Message) (*history.Received, *run.Failure) {
	received := &history.Received{Message: m}
	err := CheckMessage(m)
	switch {
	case err != nil:
	case m.Kind == run.AnswerMessage:
		received.Stages, err = pausesToAnswer(h, m)
	case m.Kind == run.SteerMessage:
		received.Stages, err = agentsToSteer(program, h, m.Stage)
	}
	if err != nil {
		return nil, run.Failf(run.BadUsage, "%v", err)
	}
	return received, nil
}

// CheckMessage reports a message that no run would take.
func CheckMessage(m run.Message) error {
	switch {
	case !slices.Contains([]run.MessageKind{run.CancelMessage, run.AnswerMessage, run.SteerMessage}, m.Kind):
		return fmt.Errorf("%.40q is no kind of message; the kinds are cancel, answer and steer", m.Kind)
	case m.ID == "" || max(len(m.ID), len(m.By), len(m.Stage)) > maxMessageName:
		return fmt.Errorf("a message needs an id, and its id, sender and stage may each have %d bytes", maxMessageName)
	case max(len(m.Text), len(m.Comment)) > maxMessageText:
		return fmt.Errorf("the text is over the limit of %d KiB; put it in a file, and name that", maxMessageText>>10)
	case slices.ContainsFunc([]string{m.ID, m.By, string(m.Stage), m.Text, m.Comment}, func(s string) bool { return !utf8.ValidString(s) }):
		return errors.New("the text is not valid UTF-8; save or type it in that encoding")
	case m.Kind == run.SteerMessage && strings.TrimSpace(m.Text) == "":
		return errors.New("the text is empty; say what the agent should do")
	}
	return nil
}

func pausesToAnswer(h *history.History, m run.Message) (stages []ir.Address, _ error) {
	pauses, hint := findInstances(h, m.Stage, func(in *history.Instance) bool { return isAsking(in) && in.Answer == nil })
	if pauses == nil {
		return nil, fmt.Errorf("no pause %q is waiting for an answer%s", m.Stage, hint)
	}
	for _, in := range pauses {
		v, err := values.ParseArg(in.Hold.Answer, m.Text)
		if err == nil && v.IsNull() {
			err = errors.New("null is no answer")
		}
		if err != nil {
			return nil, fmt.Errorf("the answer to pause %q: %w", in.Address, err)
		}
		stages = append(stages, in.Address)
	}
	return stages, nil
}

// agentsToSteer returns the agents at work that a pattern names. There may be none yet.
func agentsToSteer(program *ir.Program, h *history.History, p ir.Pattern) (stages []ir.Address, _ error) {
	for _, in := range h.Order {
		atWork := in.StartSeq > 0 && in.Ended == nil && kind.Of(in.Kind).Authors()
		if atWork && (p == "" || p.Match(in.Address, in.Name)) {
			stages = append(stages, in.Address)
		}
	}
	if stages != nil {
		return stages, nil
	}
	return nil, requireAgent(program, p)
}
