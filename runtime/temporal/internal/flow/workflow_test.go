package flow_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

func TestAPauseIsAnExecutionOfItsOwn(t *testing.T) {
	state, _ := newState(t, `
plan "parked" {}
pause "approve" { message = "Go on?" }`)
	idle := func(flow.Job) (flow.Report, error) { return flow.Report{}, nil }
	env := newEnvironment(idle)
	env.ExecuteWorkflow(flow.Workflow, state, flow.Request{})
	paused, request := successor(t, env)
	assert.Equal(t, flow.Request{Paused: true}, request)

	answers := []run.Answer{{Pause: "approve", Text: "yes"}}
	answered := flow.Request{After: len(paused.Records), Changes: run.Changes{Answers: answers}}
	env = newEnvironment(idle)
	resume := func() { env.UpdateWorkflowNoRejection(flow.ResumeUpdate, "answer", t, answered) }
	env.RegisterDelayedCallback(resume, 7*24*time.Hour)
	env.ExecuteWorkflow(flow.Workflow, paused, request)
	state, request = successor(t, env)
	assert.Equal(t, paused, state)
	assert.Equal(t, answered, request)
}
