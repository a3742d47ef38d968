package engine

// A stored conversation never changes: each call leaves a new one. So a session is
// just the name of the latest, a fork is a copy of that name, and a resume or a
// redo gets the right one by replaying the stages that stand.

import (
	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// sessions are the latest conversations in one plan or fanout item.
type sessions map[sessionKey]session

type session struct {
	conversation string
	route        string // of its last call
}

// A sessionKey keeps a review out of an agent's conversation, even if lint could not see the names.
type sessionKey struct {
	name     string
	isReview bool
}

func (t *task) joinSession(name string) { t.session = sessionKey{name, t.traits().Reviews()} }

// advanceSession makes the conversation of a task that has ended the latest of its session.
func (t *task) advanceSession() {
	if t.session.name != "" && t.ended.Conversation != "" {
		t.frame.sessions[t.session] = session{t.ended.Conversation, t.ended.Route}
	}
}

// hasSessionOn reports whether a route would continue the task's session in the CLI's own record.
func (t *task) hasSessionOn(route ir.Route) bool {
	program := t.engine.program
	s, begun := t.frame.sessions[t.session]
	if !begun || !vendors.Supports(program.Backend(route.Backend).Protocol, vendors.Sessions) {
		return false
	}
	last, err := program.Route(s.route)
	return err == nil && last.Backend == route.Backend
}

// unfinishedConversation returns the conversation that the stage's next call, which
// has been recorded, should carry on: one that a fault cut off or that gave an unusable reply.
func (c *caller) unfinishedConversation() string {
	t := c.task
	in := t.instance()
	for i := len(in.Calls) - 2; i >= 0; i-- {
		call := in.Calls[i]
		called := call.Called
		sameWork := call.Key == t.key && call.Seq > max(t.depSeq, in.RedoSeq)
		finished := i < c.earlierCalls && called.Fault == nil && !called.Interrupted
		if !sameWork || finished || called.Fault != nil && called.Fault.Class == backend.ContextFull {
			return ""
		}
		if called.Conversation != "" && call.Route.Backend == in.Calls[len(in.Calls)-1].Route.Backend {
			return called.Conversation
		}
	}
	return ""
}
