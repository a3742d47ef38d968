package run

import (
	"time"

	"dzplan/compiler/ir"
)

// An Observer receives the events of a run.
type Observer interface {
	// Attach comes before any event. The function that it is given returns the
	// run as it then is. Any goroutine may call that, at any time after the
	// first event; its cost grows with the run, so not on every event.
	Attach(view func() *View)

	// Observe is never called twice at once. The run waits for it to return.
	Observe(Event)
}

// An Event is one thing that happened in a run. Every kind but an action is
// stored before it is sent.
type Event struct {
	At      time.Time  `json:"at"`
	Kind    EventKind  `json:"event"`
	Run     string     `json:"run"`
	Mocked  bool       `json:"mocked,omitempty"`
	Address ir.Address `json:"address,omitempty"`

	Stage   *Stage   `json:"stage,omitempty"` // without its attempts or the stages inside it
	Attempt *Attempt `json:"attempt,omitempty"`
	Action  string   `json:"action,omitempty"`
	Hold    *Hold    `json:"hold,omitempty"`
	Warning *Warning `json:"warning,omitempty"`
	Message *Message `json:"message,omitempty"`
	Result  *Result  `json:"result,omitempty"`
}

// EventKind says what happened, and so which of an Event's fields are set.
type EventKind string

// The kinds of event.
const (
	RunStarted      EventKind = "run-started"
	RunResumed      EventKind = "run-resumed"
	RunEnded        EventKind = "run-ended"     // Result
	StageStarted    EventKind = "stage-started" // Stage
	StageHeld       EventKind = "stage-held"    // Hold
	StageEnded      EventKind = "stage-ended"   // Stage
	StageWarned     EventKind = "stage-warned"  // Warning
	StageReset      EventKind = "stage-reset"   // its result is withdrawn
	CallStarted     EventKind = "call-started"  // Attempt
	CallEnded       EventKind = "call-ended"    // Attempt
	MessageReceived EventKind = "message"       // Message
	ModelActed      EventKind = "action"        // Action
)
