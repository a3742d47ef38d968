package local

import (
	"context"
	"slices"

	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/question"
	"dzplan/runtime/run"
)

// A questionQueue asks a person the engine's questions, one at a time.
type questionQueue struct {
	audience run.Audience // its Ask is nil once the person has left
	waiting  []run.Hold
	open     run.Hold
	cancel   context.CancelFunc // withdraws the open question; nil if there is none
}

// askQuestions queues new questions, drops those that the run no longer waits
// for, and asks the next if none is open.
func (inv *invocation) askQuestions(work context.Context, added []run.Hold) {
	q := &inv.questions
	obsolete := func(hold run.Hold) bool {
		in := inv.history.Instances[hold.Stage]
		return in == nil || in.Hold == nil
	}
	q.waiting = append(q.waiting, added...)
	if q.cancel != nil {
		if obsolete(q.open) {
			q.cancel()
		}
		return
	}
	q.waiting = slices.DeleteFunc(q.waiting, obsolete)
	if q.audience.Ask == nil || len(q.waiting) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(work)
	audience := q.audience
	hold := q.waiting[0]
	q.open = hold
	q.cancel = cancel
	q.waiting = q.waiting[1:]
	inv.send(work, func() engine.Event {
		answer, err := question.Ask(ctx, audience, hold)
		switch {
		case err == nil:
			return engine.Answer{Stage: hold.Stage, Text: answer.Text, Comment: answer.Comment, By: answer.By}
		case ctx.Err() != nil:
			return engine.Tick{} // the question was withdrawn, which the engine already knows
		}
		return engine.Leave{}
	})
}

// done closes the open question, given the event in which it ended.
func (q *questionQueue) done(event engine.Event) {
	q.cancel()
	q.cancel = nil
	if event == (engine.Leave{}) {
		q.audience.Ask = nil
	}
}
