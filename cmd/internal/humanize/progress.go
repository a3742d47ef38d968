package humanize

import (
	"fmt"
	"time"

	"dzplan/internal/kind"
	"dzplan/runtime/run"
)

// Scripted labels a run whose replies come from a script.
const Scripted = "scripted replies: no model is called (--mock)"

// Progress returns the log line for an event, or "" if it needs none.
func Progress(e run.Event) string {
	switch e.Kind {
	case run.StageStarted:
		return start(e.Stage)
	case run.CallStarted:
		if e.Mocked {
			return "calling " + e.Attempt.Route + " (scripted)"
		}
		return "calling " + e.Attempt.Route
	case run.CallEnded:
		if e.Attempt.Interrupted {
			return "the call of " + e.Attempt.Route + " was cut short"
		}
		if f := e.Attempt.Fault; f != nil {
			return fmt.Sprintf("%s: %s: %s", e.Attempt.Route, f.Class, FirstLine(f.Detail))
		}
	case run.StageWarned:
		return "warning: " + e.Warning.String()
	case run.MessageReceived:
		return Message(*e.Message)
	case run.StageHeld:
		return "waiting: " + Hold(*e.Hold)
	case run.StageEnded:
		if took := e.Stage.EndedAt.Sub(e.Stage.StartedAt); !e.Stage.StartedAt.IsZero() && took >= time.Second {
			return Outcome(e.Stage) + " (" + Duration(took) + ")"
		}
		return Outcome(e.Stage)
	}
	return ""
}

func start(s *run.Stage) string {
	switch t := kind.Of(s.Kind); {
	case t.Body == kind.Repeated:
		return "up to " + Plural(s.Total, "round")
	case t.Body == kind.PerItem:
		return Plural(s.Total, "item")
	case t.Time == kind.OfBody, t.Time == kind.UpToTimeout && !t.CallsModel:
		return "started"
	}
	return "" // its call, question or end gets a line
}

// Message says in a line who sent a run what.
func Message(m run.Message) string {
	what := Join(" ", string(m.Kind), string(m.Stage))
	if m.By != "" {
		what += " from " + m.By
	}
	return Join(": ", what, FirstLine(m.Text))
}
