package work

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"dzplan/compiler/ir"
	"dzplan/runtime/temporal/internal/flow"
)

const (
	beatInterval = 2 * time.Second // also how long a cancellation takes to arrive
	maxAction    = 400             // bytes
)

// A heartbeat tells the server that an activity is alive. The SDK's own abandons
// the activity at the first beat that fails, but a call should survive a restart
// of the server. This one gives up only when the server's timeout has passed.
type heartbeat struct {
	reportCtx context.Context // ends when the server will no longer accept a result
	workCtx   context.Context // ends earlier if the work should stop and report
	finished  chan struct{}   // closed by stop
	action    atomic.Pointer[string]
}

// setAction sets the text that the next beats carry.
func (hb *heartbeat) setAction(action string) {
	hb.action.Store(new(strings.ToValidUTF8(action[:min(len(action), maxAction)], "")))
}

// stop ends the heartbeat. While the server is unreachable it blocks, so that the
// activity's result is not sent and lost.
func (hb *heartbeat) stop() {
	close(hb.finished)
	<-hb.reportCtx.Done()
}

func (w *Worker) startHeartbeat(ctx context.Context, stage ir.Address) *heartbeat {
	reportCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	workCtx, interrupt := context.WithCancel(reportCtx)
	hb := &heartbeat{reportCtx: reportCtx, workCtx: workCtx, finished: make(chan struct{})}
	hb.setAction("")
	// A server may also send a cancellation straight to the worker, and it then
	// still expects a report.
	context.AfterFunc(ctx, func() {
		interrupt()
		if !temporal.IsCanceledError(context.Cause(ctx)) {
			abandon()
		}
	})

	token := activity.GetInfo(ctx).TaskToken
	beat := func() error {
		ctx, cancel := context.WithTimeout(reportCtx, 2*beatInterval)
		defer cancel()
		return w.Client.RecordActivityHeartbeat(ctx, token, flow.Heartbeat{Stage: stage, Action: *hb.action.Load()})
	}
	workerStopping := activity.GetWorkerStopChannel(ctx)
	go func() {
		defer abandon()
		defer interrupt()
		hb.loop(beat, interrupt, workerStopping)
	}()
	return hb
}

// loop beats until stop is called, or the server has given the activity up.
func (hb *heartbeat) loop(beat func() error, interrupt func(), workerStopping <-chan struct{}) {
	lastBeat := time.Now()
	finished := hb.finished
	for time.Since(lastBeat) < flow.HeartbeatTimeout {
		select {
		case <-finished:
			return
		case <-workerStopping:
			interrupt()
			workerStopping = nil
			continue
		case <-time.After(beatInterval):
		}
		err := beat()
		_, gone := errors.AsType[*serviceerror.NotFound](err)
		switch {
		case gone || hb.reportCtx.Err() != nil:
			return
		case asksToStop(err):
			interrupt()
		case err != nil:
			finished = nil // make stop wait until a beat gets through
			continue
		}
		lastBeat = time.Now()
		finished = hb.finished
	}
}

// asksToStop reports whether the server's answer to a beat tells the activity to stop.
func asksToStop(err error) bool {
	return temporal.IsCanceledError(err) ||
		errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
}
