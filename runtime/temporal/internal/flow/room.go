package flow

// What keeps a run inside the limits of a server.

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/engine"
	"dzplan/runtime/run"
)

const (
	// maxFlights is the most orders under way at once. A server allows 2,000
	// pending activities, but ends a workflow at 50 MB of history; and each flight
	// may add a job, a report and a step of MaxInline after a drain has begun.
	maxFlights = 250

	// From here a history has no room left to wait for its flights.
	fullBytes, fullEvents = 44 << 20, 48_000

	// maxLoad is the most bytes of payloads in one workflow task, whose reply to
	// the server may have 4 MB. The task also waits while those over MaxInline are
	// pushed, so each of them counts for a share of it.
	maxLoad, maxPushes = 2 << 20, 8
)

// A load is what one workflow task has added to the history.
type load struct{ task, bytes int }

// weigh returns what a payload of some size adds to a load.
func weigh(size int) int {
	if size >= MaxInline {
		return maxLoad / maxPushes
	}
	return size
}

// admit waits for a workflow task that has room for more. It fails if ctx ends.
func (l *load) admit(ctx workflow.Context, weight int) error {
	for ctx.Err() == nil {
		if task := workflow.GetInfo(ctx).GetCurrentHistoryLength(); task != l.task {
			*l = load{task: task}
		}
		if l.bytes < maxLoad {
			l.bytes += weight
			return nil
		}
		_ = workflow.Sleep(ctx, time.Millisecond) // the loop sees if ctx ends
	}
	return ctx.Err()
}

// drain brings the invocation to an end once the server finds its history long. A
// barrier may wait for a stage that will now not start, so it is not waited for.
func (s *invocation) drain(ctx workflow.Context) {
	if !s.draining {
		if s.landed && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			s.draining, s.events = true, append(s.events, engine.Drain{})
		}
		return
	}
	for _, f := range s.flights { // in any order
		if !f.idles {
			return
		}
	}
	if len(s.events) == 0 {
		s.interrupt()
	}
}

// full reports whether the server is about to end the workflow for its history.
func full(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistorySize() > fullBytes || info.GetCurrentHistoryLength() > fullEvents
}

// continues reports whether the invocation ended only to shed its history.
func (s *invocation) continues(outer workflow.Context, result *run.Result) bool {
	return s.draining && result.Status == run.Interrupted && s.trouble == nil && outer.Err() == nil
}
