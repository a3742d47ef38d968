package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// The soundness test found each of these.

func redo(stages ...ir.Pattern) run.Changes { return run.Changes{Redo: stages} }

func TestACheckBetweenTwoAttemptsDoesNotExcuseAnUndeclaredWrite(t *testing.T) {
	tr := try(t, `
check "tests" { command = ["test"] }
agent "read" {
  prompt = "p"
  after  = [check.tests]
}`, script{
		"tests": {writes("report", "by the check"), exits(0)},
		"read":  {writes("report", "by the agent"), says("done")},
	})
	require.Equal(t, "failed undeclared-write at read", ending(tr.run()))
	assert.Equal(t, "failed undeclared-write at read", ending(tr.resume(redo("tests"))))
}
