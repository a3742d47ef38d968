package humanize

import (
	"fmt"
	"time"

	"dzplan/runtime/run"
	"dzplan/stdlib"
)

// Scripted labels a run whose replies come from a script.
const Scripted = "scripted replies: no model is called (--mock)"

// Progress says in a line what an event tells of its stage, if that is worth a line.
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
		if f := e.Attempt.Fault; e.Attempt.Interrupted {
			return "the call of " + e.Attempt.Route + " was cut short"
		} else if f != nil {
			return fmt.Sprintf("%s: %s: %s", e.Attempt.Route, f.Class, FirstLine(f.Detail))
		}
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
	switch s.Kind {
	case stdlib.Loop:
		return "up to " + Plural(s.Total, "round")
	case stdlib.Fanout:
		return Plural(s.Total, "item")
	case stdlib.Exec, stdlib.Check, stdlib.Barrier, stdlib.Workspace, stdlib.Call:
		return "started"
	}
	return "" // its call, question or end is news enough
}
