package flow_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/runtime/temporal/internal/gitremote"
	"dzplan/test/testenv"
)

// The engine changes under an active run, and again while it is paused.
func TestARunSurvivesAnEngineUpgrade(t *testing.T) {
	state, program := newState(t, `
plan "upgrade" {}
exec "first" { command = ["true"] }
exec "deploy" { command = ["true"] }
exec "test" {
  command    = ["true"]
  idempotent = true
  after      = [exec.first]
}
agent "queued" {
  model  = "opus"
  prompt = "Well?"
}`)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	c, err := client.DialContext(ctx, client.Options{HostPort: testenv.Temporal(t).Address, Logger: silent})
	require.NoError(t, err)
	defer c.Close()

	var release atomic.Value
	release.Store("1")
	begun, deploying := make(chan string, 100), make(chan struct{})
	perform := func(ctx context.Context, job flow.Job) (flow.Report, error) {
		begun <- job.Order.Name
		switch job.Order.Name {
		case "deploy1":
			close(deploying)
			for ctx.Err() == nil {
				activity.RecordHeartbeat(ctx)
				time.Sleep(20 * time.Millisecond)
			}
			return flow.Report{Outcome: effect.Outcome{Status: effect.Status{Interrupted: true}}}, nil
		case "test1":
			<-deploying
			release.Store("2")
		}
		var result effect.Result = &effect.CommandResult{Exit: &effect.Exit{}}
		if _, isCall := job.Order.Effect.(*effect.Call); isCall {
			result = &effect.CallResult{Reply: &backend.Reply{Text: "Yes."}}
		}
		return flow.Report{Outcome: effect.Outcome{Result: result}}, nil
	}
	worker.SetStickyWorkflowCacheSize(0) // so every task is a replay, as on a worker that has just started
	serve := func(queue string) {
		w := worker.New(c, queue, worker.Options{
			DeadlockDetectionTimeout: time.Minute, MaxHeartbeatThrottleInterval: 50 * time.Millisecond,
		})
		versioned := flow.RunAs(func() string { return release.Load().(string) })
		w.RegisterWorkflowWithOptions(versioned, workflow.RegisterOptions{Name: flow.Workflow})
		w.RegisterActivityWithOptions(perform, activity.RegisterOptions{Name: flow.Perform})
		w.RegisterActivityWithOptions(publish, activity.RegisterOptions{Name: flow.Publish})
		adopt := func(req flow.BranchRequest) (gitremote.Publication, error) { return req.Publication, nil }
		w.RegisterActivityWithOptions(adopt, activity.RegisterOptions{Name: flow.Adopt})
		require.NoError(t, w.Start())
		t.Cleanup(w.Stop)
	}
	await := func(fact func(history.Fact) bool) (page flow.Page) {
		hasFact := func(r history.Record) bool { return slices.ContainsFunc(r.Facts, fact) }
		for !slices.ContainsFunc(page.Records, hasFact) {
			time.Sleep(50 * time.Millisecond)
			answer, err := c.QueryWorkflow(ctx, state.ID, "", flow.RecordsQuery, 0)
			require.NoError(t, err)
			require.NoError(t, answer.Get(&page))
		}
		return page
	}

	queues := flow.Queues("upgrade")
	serve(string(queues))
	serve(queues.Commands())
	request := flow.Request{Backends: map[string]backend.Status{"claude": {Installed: true}}}
	options := client.StartWorkflowOptions{ID: state.ID, TaskQueue: string(queues)}
	execution, err := c.ExecuteWorkflow(ctx, options, flow.Workflow, state, request)
	require.NoError(t, err)
	await(func(f history.Fact) bool { return f.Resumed != nil })
	serve(queues.Calls(program.Backend("claude")))
	paused := await(func(f history.Fact) bool { return f.Closed != nil })

	release.Store("3")
	_, err = c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: state.ID, UpdateName: flow.ResumeUpdate, WaitForStage: client.WorkflowUpdateStageCompleted,
		Args: []any{flow.Request{After: len(paused.Records), Changes: run.Changes{Redo: []ir.Pattern{"deploy"}}}},
	})
	require.NoError(t, err)
	require.NoError(t, execution.Get(ctx, &state))
	_, h, err := state.Load()
	require.NoError(t, err)
	assert.Equal(t, run.Completed, h.Closed.Result.Status)
	assert.EqualValues(t, 1, h.Closed.Result.Spent.Calls, "the call that was only queued is not charged")
	var orders []string
	for len(begun) > 0 {
		orders = append(orders, <-begun)
	}
	assert.ElementsMatch(t, []string{"first1", "deploy1", "test1", "test2", "queued2", "deploy3"}, orders)
}
