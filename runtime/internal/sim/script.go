package sim

import (
	"time"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// A Script says what the effects do that the simulator cannot work out itself.
// Each method is given a copy of the workspace's files as the order finds them.
type Script interface {
	Call(effect.Header, *effect.Call, Files) Act
	Command(effect.Header, *effect.Command, Files) Act
	Save(effect.Header, *effect.Save, Files) Act
	Service(effect.Header, *effect.Service, Files) Act
	Barrier(effect.Header, *effect.Barrier, Files) Act
	Recall(effect.Header, *effect.Recall, Files) Act
	Teach(effect.Header, *effect.Teach, Files) Act
}

// An Actor is a Script written as one function.
type Actor func(order effect.Order, files Files) Act

// Call implements Script.
func (a Actor) Call(h effect.Header, e *effect.Call, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// Command implements Script.
func (a Actor) Command(h effect.Header, e *effect.Command, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// Save implements Script. It only writes the file.
func (Actor) Save(_ effect.Header, e *effect.Save, _ Files) Act {
	return Act{Writes: Files{e.Path: e.Text}}
}

// Service implements Script.
func (a Actor) Service(h effect.Header, e *effect.Service, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// Barrier implements Script.
func (a Actor) Barrier(h effect.Header, e *effect.Barrier, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// Recall implements Script.
func (a Actor) Recall(h effect.Header, e *effect.Recall, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// Teach implements Script.
func (a Actor) Teach(h effect.Header, e *effect.Teach, files Files) Act {
	return a(effect.Order{Header: h, Effect: e}, files)
}

// An Act is one scripted effect. The zero Act succeeds at once and says nothing.
type Act struct {
	Takes   time.Duration // past the order's timeout, it times out
	Writes  Files         // made at the start, so a cancelled act has made them too
	Deletes []string
	Late    bool // Writes and Deletes are made only if, and when, it ends in time

	// Until, if set, keeps a barrier waiting until it holds, and returns its Matches.
	Until func(Files) ([]effect.FileName, bool)

	// AtEnd, if set, is called before the host measures what changed. Finished
	// is false if the act timed out or was cancelled.
	AtEnd func(finished bool)

	Conversation string // the name under which a call's is stored

	Reply   backend.Reply
	Hidden  []effect.FileName // from a reviewer
	Exit    effect.Exit
	Matches []effect.FileName // a barrier's
	Lessons []effect.Lesson
	Failure *run.Failure
}
