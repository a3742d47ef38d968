package view

import (
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// Events returns the events of a record, which must be the last that h took in.
func Events(h *history.History, r history.Record) []run.Event {
	var events []run.Event
	seq := h.Seq - history.Seq(len(r.Facts))
	for _, f := range r.Facts {
		seq++
		e := run.Event{At: r.At, Run: h.Settings.ID, Mocked: h.Settings.Mocked, Address: f.Stage}
		in := h.Instances[f.Stage]
		switch {
		case f.Opened != nil:
			e.Kind = run.RunStarted
		case f.Resumed != nil:
			e.Kind = run.RunResumed
		case f.Closed != nil:
			e.Kind = run.RunEnded
			e.Result = &f.Closed.Result
		case f.Started != nil:
			e.Kind, e.Stage = run.StageStarted, &run.Stage{
				Address: f.Stage, Name: f.Started.Name, Kind: f.Started.Kind, Total: f.Started.Total,
				State: run.StageRunning, StartedAt: r.At,
			}
		case f.Held != nil:
			e.Kind = run.StageHeld
			e.Hold = f.Held
		case f.Ended != nil:
			e.Kind = run.StageEnded
			e.Stage = stageOf(in)
			if in.Ended != f.Ended { // withdrawn again within the record
				addEnding(e.Stage, f.Ended)
			}
		case f.Warned != nil:
			e.Kind = run.StageWarned
			e.Warning = f.Warned
		case f.Received != nil:
			e.Kind = run.MessageReceived
			e.Message = &f.Received.Message
		case f.Kept != nil:
			e.Kind = run.StageEnded
			e.Stage = stageOf(in)
		case f.Forgot != nil:
			e.Kind = run.StageReset
		case f.Calling != nil:
			e.Kind = run.CallStarted
			e.Attempt = attemptAt(in, seq)
		case f.Called != nil:
			e.Kind = run.CallEnded
			e.Attempt = attemptAt(in, seq)
			if in.Calls[e.Attempt.Try-1].Replied != nil { // only the look at the files was cut short
				e.Attempt.Interrupted = false
			}
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

// attemptAt returns the call that was the instance's latest at seq.
func attemptAt(in *history.Instance, seq history.Seq) *run.Attempt {
	i := len(in.Calls) - 1
	for in.Calls[i].Seq > seq {
		i--
	}
	a := attemptOf(in, i)
	return &a
}
