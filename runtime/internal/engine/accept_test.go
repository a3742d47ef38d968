package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

func TestAcceptDoesNotReachAnEarlierRoundByName(t *testing.T) {
	tr := try(t, `
loop "repair" {
  max   = 2
  until = check.test.ok
  check "test" {
    command = ["test"]
  }
}
pause "approve" {
  after = [loop.repair]
}`, script{"test": {exits(1), exits(0)}})
	require.Equal(t, run.Paused, tr.run().Status)
	_, err := tr.invoke(engine.Begin{Changes: run.Changes{Accept: []ir.Pattern{"test"}}})
	assert.ErrorContains(t, err, "no such stage has failed")
}

func TestAWaivedCheckIsNotSaidToHavePassed(t *testing.T) {
	tr := try(t, tidyPlan+`
check "test" {
  command = ["test"]
  after   = [agent.tidy]
}
gate "green" {
  require = check.test.ok
}
exec "ship" {
  command = ["ship"]
  after   = [gate.green]
}
invariant "tested" {
  rule = "every exec after fresh check"
}`, script{"tidy": {editing(sim.Files{"a": "1\n"})}, "test": {exits(1)}})
	require.Equal(t, run.Failed, tr.run().Status)
	tr.Files("")["a"] = "1\n2\n"
	holds := tr.resume(run.Changes{Accept: []ir.Pattern{"test"}}).Holds
	require.Len(t, holds, 1)
	assert.Contains(t, holds[0].Detail, "a changed after test was accepted")
}
