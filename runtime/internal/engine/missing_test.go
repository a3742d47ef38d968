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

func writing(files sim.Files) sim.Act {
	act := says("done")
	act.Writes = files
	return act
}

func answering(pause ir.Pattern) []run.Answer { return []run.Answer{{Pause: pause, Text: "yes"}} }

func TestARedoneStageNeedsNoneOfItsEarlierWork(t *testing.T) {
	tr := try(t, editThenShip, script{
		"edit":   {writing(sim.Files{"first": "1"}), writing(sim.Files{"second": "2"})},
		"polish": {writing(sim.Files{"polished": "1"})},
	})
	tr.run()
	tr.resume(run.Changes{Answers: answering("go")})
	delete(tr.Files(""), "first")
	delete(tr.Files(""), "polished")

	result := tr.resume(run.Changes{Redo: []ir.Pattern{"edit"}})
	assert.Equal(t, run.PlanPause, result.Holds[0].Reason)
	tr.resume(run.Changes{Answers: answering("go")})
	assert.Equal(t, run.Completed, tr.resume(run.Changes{Answers: answering("ship")}).Status)
}

func TestAnInterruptedAgentDoesNotHideMissingWork(t *testing.T) {
	tr := try(t, editThenShip, script{
		"edit":   {writing(sim.Files{"README": "edited\n"})},
		"polish": {writing(sim.Files{"polished": "1"})},
	})
	tr.Answer = func(hold run.Hold) (string, bool) { return "yes", hold.Stage == "go" }
	tr.killAfter("polish")

	for range 2 {
		tr.Files("")["README"] = "hello\n"
		result := tr.resume(run.Changes{})
		require.Equal(t, []run.MissingWork{{Stage: "edit", Path: "README"}}, result.Holds[0].Missing)
		assert.Empty(t, tr.orders)

		tr.script["polish"] = []sim.Act{writing(sim.Files{"polished": "2"})}
		result = tr.resume(run.Changes{Restore: true})
		assert.Equal(t, ir.Address("ship"), result.Holds[0].Stage)
		assert.Equal(t, "edited\n", tr.Files("")["README"])
	}
}
