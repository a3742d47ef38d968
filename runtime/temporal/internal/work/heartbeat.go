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
	beatInterval = 2 * time.Second // and so the delay of a cancellation
	maxAction    = 400
)

// A heartbeat is an activity's heartbeat. It is our own, since the SDK's gives an
// activity up at the first beat that fails, and a call should outlive a restart
// of the server. We give up when the server will have.
type heartbeat struct {
	reportCtx context.Context // ends when no result will be taken any more
	workCtx   context.Context // ends before that if the work should stop and report
	stop      func()
	action    atomic.Pointer[string]
}

func (p *heartbeat) setAction(action string) {
	p.action.Store(new(strings.ToValidUTF8(action[:min(len(action), maxAction)], "")))
}

func (w *Worker) startHeartbeat(ctx context.Context, stage ir.Address) *heartbeat {
	reportCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	workCtx, interrupt := context.WithCancel(reportCtx)
	p := &heartbeat{reportCtx: reportCtx, workCtx: workCtx}
	p.setAction("")
	// A server may also send a cancellation straight to the worker, and then
	// wants a report all the same.
	context.AfterFunc(ctx, func() {
		if interrupt(); !temporal.IsCanceledError(context.Cause(ctx)) {
			abandon()
		}
	})

	token, stopping := activity.GetInfo(ctx).TaskToken, activity.GetWorkerStopChannel(ctx)
	beat := func() error {
		ctx, cancel := context.WithTimeout(reportCtx, 2*beatInterval)
		defer cancel()
		return w.Client.RecordActivityHeartbeat(ctx, token, flow.Heartbeat{Stage: stage, Action: *p.action.Load()})
	}
	ended := make(chan struct{})
	p.stop = func() {
		close(ended)
		<-reportCtx.Done()
	}
	go func() {
		defer abandon()
		defer interrupt()
		// A result is held back while the server is known to be away.
		for last, finish := time.Now(), ended; time.Since(last) < flow.HeartbeatTimeout; {
			select {
			case <-finish:
				return
			case <-stopping:
				interrupt()
				stopping = nil
				continue
			case <-time.After(beatInterval):
			}
			err := beat()
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || reportCtx.Err() != nil {
				return
			}
			if temporal.IsCanceledError(err) || errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset) {
				interrupt()
			} else if err != nil {
				finish = nil
				continue
			}
			last, finish = time.Now(), ended
		}
	}()
	return p
}
