package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const tidyPlan = `
agent "tidy" {
  model  = "claude"
  prompt = "Tidy up"
  writes = ["**"]
}`

func editing(writes sim.Files) sim.Act {
	act := says("done")
	act.Writes = writes
	return act
}

func TestWorkLostBeforeAKillIsNoticed(t *testing.T) {
	tr := try(t, tidyPlan, script{"tidy": {editing(sim.Files{"README": "hello\n"}), editing(sim.Files{"new": "x"})}})
	tr.Files("")["README"] = "mine\n"
	tr.killAfter("tidy")
	failure := tr.resume(run.Changes{}).Failure
	require.NotNil(t, failure)
	assert.Equal(t, run.UserWorkLost, failure.Reason)

	assert.Equal(t, run.UserWorkLost, tr.resume(run.Changes{}).Failure.Reason)
	assert.Empty(t, tr.ran())

	tr.Files("")["README"] = "mine\n"
	assert.Equal(t, run.Completed, tr.resume(run.Changes{}).Status)
}

func TestAnEditMadeDuringAPauseCanBeLost(t *testing.T) {
	plan := `
pause "wait" {}
agent "tidy" {
  model  = "claude"
  prompt = "Tidy up"
  writes = ["**"]
  after  = [pause.wait]
}`
	tr := try(t, plan, script{"tidy": {editing(sim.Files{"README": "hello\n"})}})
	require.Equal(t, run.Paused, tr.run().Status)
	tr.Files("")["README"] = "mine\n"
	failure := tr.resume(run.Changes{Answers: []run.Answer{{Pause: "wait", Text: "yes"}}}).Failure
	require.NotNil(t, failure)
	assert.Equal(t, run.UserWorkLost, failure.Reason)
}
