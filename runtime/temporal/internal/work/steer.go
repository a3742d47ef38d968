package work

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/temporal/internal/flow"
)

// serveSteers takes the steers for a job's call until stop is called. The workflow does
// not know which worker has a call, so each call has a queue of its own.
func (s *slot) serveSteers(ctx context.Context, job flow.Job, order effect.Order) (stop func()) {
	if !s.performer.TakesSteers(order.Effect) {
		return func() {}
	}
	performer := s.performer
	steer := func(ctx context.Context, text *effect.Steer) (effect.SteerResult, error) {
		header := effect.Header{Stage: order.Stage}
		return effect.ResultOf(text, performer.Do(ctx, effect.Order{Header: header, Effect: text})), nil
	}
	queue := flow.SteerQueue(activity.GetInfo(ctx).TaskQueue, job.Run, job.Order.Header)
	w := worker.New(s.Client, queue, worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityTaskPollers: 1, WorkerStopTimeout: time.Second,
	})
	w.RegisterActivityWithOptions(steer, activity.RegisterOptions{Name: flow.Steer})
	if err := w.Start(); err != nil {
		s.Log("steers will go to the stage's next call: " + err.Error())
		return func() {}
	}
	return w.Stop
}
