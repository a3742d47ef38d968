package flow

// This file keeps a run within the Temporal server's limits.

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"dzplan/runtime/internal/engine"
	"dzplan/runtime/run"
)

const (
	// maxRunning is the most orders that run at once. A server allows 2,000 pending
	// activities, but terminates a workflow at 50 MB of history, and each order may
	// add a job, a report and a step of MaxInline after a drain has begun.
	maxRunning = 250

	// A history beyond either of these has no space left to wait for running orders.
	fullBytes  = 44 << 20
	fullEvents = 48_000

	// maxTaskPayload is the most bytes of payloads in one workflow task, whose reply
	// to the server is limited to 4 MB.
	maxTaskPayload = 2 << 20

	// maxPushes is the most payloads of MaxInline or more in one workflow task, which
	// has to wait while they are pushed to the remote.
	maxPushes = 8
)

// A taskPayload counts what one workflow task has added to the history.
type taskPayload struct {
	task  int // the history's length when the task began
	bytes int
}

// payloadCost returns how much a payload of some size counts against maxTaskPayload.
func payloadCost(size int) int {
	if size >= MaxInline {
		return maxTaskPayload / maxPushes
	}
	return size
}

// reserve waits for a workflow task that can take more payloads. It fails if ctx ends.
func (t *taskPayload) reserve(ctx workflow.Context, cost int) error {
	for ctx.Err() == nil {
		if task := workflow.GetInfo(ctx).GetCurrentHistoryLength(); task != t.task {
			*t = taskPayload{task: task}
		}
		if t.bytes < maxTaskPayload {
			t.bytes += cost
			return nil
		}
		_ = workflow.Sleep(ctx, time.Millisecond) // the loop sees if ctx ends
	}
	return ctx.Err()
}

// drain ends the invocation gradually once the server suggests continuing as new.
// It does not wait for barriers, which may be waiting for a stage that will not start.
func (inv *invocation) drain(ctx workflow.Context) {
	if !inv.draining {
		if inv.progressed && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			inv.draining = true
			inv.events = append(inv.events, engine.Drain{})
		}
		return
	}
	for _, p := range inv.running { // the map's order does not affect the result
		if !p.onlyWaits {
			return
		}
	}
	if len(inv.events) == 0 {
		inv.interrupt()
	}
}

// historyFull reports whether the history is near the size at which the server
// terminates the workflow.
func historyFull(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistorySize() > fullBytes || info.GetCurrentHistoryLength() > fullEvents
}

// continuesAsNew reports whether the invocation ended only because its history was long.
func (inv *invocation) continuesAsNew(outer workflow.Context, result *run.Result) bool {
	return inv.draining && result.Status == run.Interrupted && inv.hostErr == nil && !inv.cancelled && outer.Err() == nil
}
