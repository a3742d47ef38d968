package flow_test

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
	"dzplan/test/testenv"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func publish(flow.BranchRequest) (string, error) { return "tip", nil }

// newState returns a run of a plan that has not begun.
func newState(t *testing.T, plan string) (flow.State, *ir.Program) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "plan.hcl"), plan)
	program, problems := compiler.Compile("plan.hcl", compiler.Options{Dir: dir, Project: dir})
	require.Empty(t, problems)
	source, err := json.Marshal(program)
	require.NoError(t, err)
	return flow.State{
		Version: flow.Version, ID: "r1", Pin: flow.Pin{Program: source, Digest: program.Digest},
		Workspaces: map[ir.Address]*flow.Workspace{"": {}},
	}, program
}

func newEnvironment(perform func(flow.Job) (flow.Report, error)) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	env.RegisterWorkflowWithOptions(flow.Run, workflow.RegisterOptions{Name: flow.Workflow})
	env.RegisterActivityWithOptions(publish, activity.RegisterOptions{Name: flow.Publish})
	env.RegisterActivityWithOptions(perform, activity.RegisterOptions{Name: flow.Perform})
	return env
}

// successor returns what an execution that continued as new gave the next.
func successor(t *testing.T, env *testsuite.TestWorkflowEnvironment) (state flow.State, request flow.Request) {
	var next *workflow.ContinueAsNewError
	require.ErrorAs(t, env.GetWorkflowError(), &next)
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &state, &request))
	return state, request
}

func TestADrainFitsInAHistory(t *testing.T) {
	const suggested = 4 << 20 // the size at which a server asks for a new execution
	assert.Less(t, suggested+flow.MaxRunning*3*flow.MaxInline, flow.FullBytes)
}

func TestAFullHistoryDoesNotWaitForOrders(t *testing.T) {
	state, _ := newState(t, `
plan "full" {}
exec "queued" { command = ["true"] }`)
	env := newEnvironment(func(flow.Job) (flow.Report, error) { return flow.Report{}, activity.ErrResultPending })
	env.RegisterDelayedCallback(func() { env.SetCurrentHistorySize(flow.FullBytes + 1) }, 10*time.Millisecond)
	env.ExecuteWorkflow(flow.Workflow, state, flow.Request{})
	state, _ = successor(t, env)
	assert.Equal(t, []ir.Pattern{"queued"}, state.NotStarted)
}

// Commands that are not idempotent are queued while the history grows too
// long. They must go to the next execution as not started.
func TestQueuedOrdersPassToTheNextExecution(t *testing.T) {
	state, _ := newState(t, `
plan "wide" {}
fanout "all" {
  over     = range(400)
  parallel = 400
  exec "work" { command = ["true"] }
}`)
	var request flow.Request
	var mu sync.Mutex
	ran := map[ir.Address]bool{}
	var progress []int
	for {
		env := newEnvironment(func(job flow.Job) (flow.Report, error) {
			mu.Lock()
			defer mu.Unlock()
			assert.False(t, ran[job.Order.Stage], "%s ran twice", job.Order.Stage)
			ran[job.Order.Stage] = true
			return flow.Report{Outcome: effect.Outcome{Result: &effect.CommandResult{Exit: &effect.Exit{}}}}, nil
		})
		env.SetContinueAsNewSuggested(true)
		env.ExecuteWorkflow(flow.Workflow, state, request)
		state = flow.State{}
		progress = append(progress, len(ran))
		if env.GetWorkflowError() == nil {
			require.NoError(t, env.GetWorkflowResult(&state))
			break
		}
		state, request = successor(t, env)
	}
	_, history, err := state.Load()
	require.NoError(t, err)
	assert.Equal(t, run.Completed, history.Closed.Result.Status)
	assert.Len(t, ran, 400)
	assert.Less(t, progress[0], 400, "the first execution left its queued orders to the next")
}
