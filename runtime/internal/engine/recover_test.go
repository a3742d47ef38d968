package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// killAfterReply starts the run, and kills it between a stage's reply and the snapshot that follows.
func (tr *trial) killAfterReply(stage ir.Address) {
	tr.t.Helper()
	tr.RecordsReplies = true
	tr.Watch = func(step engine.Step) bool {
		return step.Record == nil || !slices.ContainsFunc(step.Record.Facts, func(f history.Fact) bool {
			return f.Stage == stage && f.Replied != nil
		})
	}
	_, err := tr.invoke(engine.Begin{})
	require.ErrorIs(tr.t, err, sim.ErrKilled)
	tr.Watch = nil
}

func TestARecordedReplyIsNotBoughtAgain(t *testing.T) {
	for stage, rest := range map[ir.Address][]string{"code": {"qe codex"}, "qe": {}} {
		tr := try(t, reviewed, script{"code": {costing(0.25, writes("a.go", "x"))}, "qe": {costing(0.5, grades("A"))}})
		tr.killAfterReply(stage)
		result := tr.resume(run.Changes{})
		assert.JSONEq(t, `{"ok": true}`, outputs(t, result))
		assert.Equal(t, rest, tr.ran())
		assert.Equal(t, 2, result.Spent.Calls)
		assert.InDelta(t, 0.75, result.Spent.Reported, 1e-9)
		assert.Equal(t, []run.ChangedFile{{
			Path: "a.go", Authors: []string{"anthropic"}, Reviews: []run.Reviewer{{Stage: "qe", Family: "openai"}},
		}}, result.Evidence.Files)
	}
}

func TestARecordedReplyIsNoUseWithoutItsFiles(t *testing.T) {
	tr := try(t, reviewed, script{"code": {writes("a.go", "x")}})
	tr.killAfterReply("code")
	delete(tr.Files(""), "a.go")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, []string{"code claude:opus", "qe codex"}, tr.ran())
}

func TestARevertLeavesAnEditMadeBetweenAReplyAndTheResume(t *testing.T) {
	tr := try(t, `
agent "code" {
  model  = "opus"
  prompt = "go"
  writes = ["a.go"]
}`, script{"code": {writes("a.go", "x")}})
	tr.killAfterReply("code")
	tr.Files("")["notes.txt"] = "edited by hand"
	tr.resume(run.Changes{})

	h, err := tr.History()
	require.NoError(t, err)
	steps := provenance.Of(h).Steps()
	require.Len(t, steps, 1)
	require.Len(t, steps[0].Files, 1)
	assert.EqualValues(t, "a.go", steps[0].Files[0].Path)
	assert.Equal(t, []effect.FileName{"notes.txt"}, steps[0].Unknown)
}

func TestARecordedVerdictIsNoUseOnOtherFiles(t *testing.T) {
	tr := try(t, reviewed, script{"code": {writes("a.go", "x")}})
	tr.killAfterReply("qe")
	tr.Files("")["a.go"] = "edited by hand"
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Len(t, tr.ran(), 1)
}

func TestTimeBeforeAKillCounts(t *testing.T) {
	tr := try(t, budgeted(`time = "1m"`, reviewed), script{"code": {writes("a.go", "x")}})
	tr.killAfter("code")
	result, err := tr.invoke(engine.Begin{Elapsed: time.Minute})
	require.NoError(t, err)
	assert.Equal(t, "paused budget-exhausted at code", ending(result))
}
