package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const editThenShip = `
	agent "edit" {
		model  = "opus"
		prompt = "Edit."
		writes = ["**"]
	}
	pause "go" { after = [agent.edit] }
	agent "polish" {
		model  = "opus"
		prompt = "Polish."
		writes = ["**"]
		after  = [pause.go]
	}
	pause "ship" { after = [agent.polish] }`

func TestARedoneStageNeedsNoneOfItsEarlierWork(t *testing.T) {
	tr := try(t, editThenShip, script{
		"edit":   {writes("first", "1"), writes("second", "2")},
		"polish": {writes("polished", "1")},
	})
	tr.run()
	tr.resume(run.Changes{Answers: answer("go", "yes")})
	delete(tr.Files(""), "first")
	delete(tr.Files(""), "polished")

	result := tr.resume(run.Changes{Redo: []ir.Pattern{"edit"}})
	assert.Equal(t, run.PlanPause, result.Holds[0].Reason)
	tr.resume(run.Changes{Answers: answer("go", "yes")})
	assert.Equal(t, run.Completed, tr.resume(run.Changes{Answers: answer("ship", "yes")}).Status)
}

func TestAnInterruptedAgentDoesNotHideMissingWork(t *testing.T) {
	tr := try(t, editThenShip, script{
		"edit":   {writes("README", "edited\n")},
		"polish": {writes("polished", "1")},
	})
	tr.Answer = func(hold run.Hold) (string, bool) { return "yes", hold.Stage == "go" }
	tr.killAfter("polish")

	for range 2 {
		tr.Files("")["README"] = "hello\n"
		result := tr.resume(run.Changes{})
		require.Equal(t, []run.MissingWork{{Stage: "edit", Path: "README"}}, result.Holds[0].Missing)
		assert.Empty(t, tr.orders)

		tr.script["polish"] = []sim.Act{writes("polished", "2")}
		result = tr.resume(run.Changes{Restore: true})
		assert.Equal(t, ir.Address("ship"), result.Holds[0].Stage)
		assert.Equal(t, "edited\n", tr.Files("")["README"])
	}
}

func TestARedoDoesNotKeepAnApplyWhoseWorkIsGone(t *testing.T) {
	tr := try(t, `
		workspace "w" {
			agent "edit" {
				model  = "opus"
				prompt = "Edit."
				writes = ["**"]
			}
		}
		check "tests" { command = ["true"] }
		apply "land" {
			patch = workspace.w.patch
			after = [check.tests]
		}`, script{"edit": {writes("new", "1")}})
	tr.run()
	delete(tr.Files(""), "new")

	result := tr.resume(run.Changes{Redo: []ir.Pattern{"tests"}})
	assert.Equal(t, run.Completed, result.Status)
	assert.Equal(t, "1", tr.Files("")["new"], "the apply ran again")
	assert.Empty(t, result.Evidence.Dropped)
}
