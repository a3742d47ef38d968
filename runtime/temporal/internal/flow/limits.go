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
	maxRunning = 250

	// From here a history has no room left to wait for its flights.
	fullBytes, fullEvents = 44 << 20, 48_000

	// maxLoad is the most bytes of payloads in one workflow task, whose reply to
	// the server may have 4 MB. The task also waits while those over MaxInline are
	// pushed, so each of them counts for a share of it.
	maxTaskPayload, maxPushes = 2 << 20, 8
)

// A taskPayload is what one workflow task has added to the history.
type taskPayload struct{ task, bytes int }

// payloadCost returns what a payload of some size adds to a load.
func payloadCost(size int) int {
	if size >= MaxInline {
		return maxTaskPayload / maxPushes
	}
	return size
}

// reserve waits for a workflow task that has room for more. It fails if ctx ends.
func (l *taskPayload) reserve(ctx workflow.Context, cost int) error {
	for ctx.Err() == nil {
		if task := workflow.GetInfo(ctx).GetCurrentHistoryLength(); task != l.task {
			*l = taskPayload{task: task}
		}
		if l.bytes < maxTaskPayload {
			l.bytes += cost
			return nil
		}
		_ = workflow.Sleep(ctx, time.Millisecond) // the loop sees if ctx ends
	}
	return ctx.Err()
}

// drain brings the invocation to an end once the server finds its history long. A
// barrier may wait for a stage that will now not start, so it is not waited for.
func (inv *invocation) drain(ctx workflow.Context) {
	if !inv.draining {
		if inv.progressed && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			inv.draining, inv.events = true, append(inv.events, engine.Drain{})
		}
		return
	}
	for _, f := range inv.running { // in any order
		if !f.onlyWaits {
			return
		}
	}
	if len(inv.events) == 0 {
		inv.interrupt()
	}
}

// historyFull reports whether the server is about to end the workflow for its history.
func historyFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistorySize() > fullBytes || info.GetCurrentHistoryLength() > fullEvents
}

// continuesAsNew reports whether the invocation ended only to shed its history.
func (inv *invocation) continuesAsNew(outer workflow.Context, result *run.Result) bool {
	return inv.draining && result.Status == run.Interrupted && inv.hostErr == nil && outer.Err() == nil
}
