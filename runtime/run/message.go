package run

import "dzplan/compiler/ir"

// A Message is sent to a run from outside its process. The run records it
// before it acknowledges it.
type Message struct {
	ID   string      `json:"id"` // the sender's choice; a run ignores one that it has
	Kind MessageKind `json:"kind"`
	By   string      `json:"by,omitempty"`

	// Stage names the pause to answer, or the agent to steer. For a steer it may be empty.
	Stage   ir.Pattern `json:"stage,omitempty"`
	Text    string     `json:"text,omitempty"`
	Comment string     `json:"comment,omitempty"` // on an answer
}

// MessageKind says what a message asks for.
type MessageKind string

// The kinds of message.
const (
	CancelMessage MessageKind = "cancel"
	AnswerMessage MessageKind = "answer"
	SteerMessage  MessageKind = "steer"
)

// A Delivery says what became of a message.
type Delivery struct {
	Status Status `json:"status"` // of the run, when it got the message

	// Stages are the pauses that it answered, or the agents that were at work when it
	// came. If a steer has none, it goes to the first call that it names.
	Stages []ir.Address `json:"stages,omitempty"`

	// Live are those of Stages whose running call got the steer. The others' next call does.
	Live []ir.Address `json:"live,omitempty"`
}
