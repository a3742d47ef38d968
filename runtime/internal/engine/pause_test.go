package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

const approvalWithDefault = `
pause "approve" {
  timeout = "1h"
  default = true
}
exec "ship" {
  after   = [pause.approve]
  command = ["ship"]
}
invariant "approved" { rule = "every exec after pause" }
`

func TestADefaultIsNoApproval(t *testing.T) {
	tr := try(t, approvalWithDefault, nil)
	assert.Equal(t, "paused plan-pause at approve", ending(tr.run()))
	tr.Now = tr.Now.Add(59 * time.Minute)
	assert.Equal(t, "paused plan-pause at approve", ending(tr.resume(run.Changes{})))

	tr.Now = tr.Now.Add(time.Minute)
	r := tr.resume(run.Changes{})
	assert.Equal(t, "failed invariant at ship", ending(r))
	assert.Contains(t, r.Failure.Detail, "approve took its default")
	assert.Contains(t, r.Remedy.Redo, ir.Address("approve"))

	tr.resume(run.Changes{Redo: []ir.Pattern{"approve"}})
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("approve", "yes")})))
}

func TestALateAnswerWinsOverTheDefault(t *testing.T) {
	tr := try(t, approvalWithDefault, nil)
	tr.run()
	tr.Now = tr.Now.Add(2 * time.Hour)
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("approve", "no")})))
	assert.Empty(t, tr.ran())
}
