package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const reviewed = `
	agent "code" {
		model  = ["opus", "codex"]
		prompt = "go"
		writes = ["**"]
	}
	review "qe" { of = [agent.code] }
	output "ok" { value = review.qe.ok }`

func TestAFamilyThatWroteHalfAChangeIsAnAuthor(t *testing.T) {
	half := faults(backend.UsageLimit)
	half.Writes = sim.Files{"a.go": "half"}
	tr := try(t, reviewed, script{"code": {half, writes("a.go", "whole")}})
	result := tr.run()
	assert.Equal(t, []string{"code claude:opus", "code codex", "qe gemini"}, tr.ran())
	assert.True(t, callOf(tr.orders[1]).Continues)
	assert.Equal(t, 3, result.Spent.Calls)
}

func TestAFamilyThatWroteNothingMayReview(t *testing.T) {
	tr := try(t, reviewed, script{"code": {faults(backend.Failed), writes("a.go", "x")}})
	tr.run()
	assert.Equal(t, []string{"code claude:opus", "code codex", "qe claude"}, tr.ran())
}

func TestAKilledCallCountsAsAnAuthor(t *testing.T) {
	tr := try(t, reviewed, script{"code": {writes("a.go", "x"), says("it was done already")}})
	tr.killAfter("code")
	result := tr.resume(run.Changes{Models: []ir.Override{{Stage: "code", Routes: []string{"codex"}}}})
	assert.Equal(t, "completed", ending(result))
	assert.Equal(t, []string{"code codex", "qe gemini"}, tr.ran())
	assert.Equal(t, 3, result.Spent.Calls)
}

func TestTheModelThatAnsweredCounts(t *testing.T) {
	swapped := writes("a.go", "x")
	swapped.Reply.Model = "gpt-5.6"
	insider := grades("A")
	insider.Reply.Model = "openai/gpt-5.6"
	tr := try(t, reviewed, script{"code": {swapped}, "qe": {insider, grades("F")}})
	assert.JSONEq(t, `{"ok": false}`, outputs(t, tr.run()))
	assert.Equal(t, []string{"code claude:opus", "qe claude", "qe gemini"}, tr.ran())
}

func TestWithOneVendorAReviewPausesOrOwes(t *testing.T) {
	tr := try(t, reviewed, script{"code": {writes("a.go", "x")}})
	tr.backends = map[string]backend.Status{"claude": {Installed: true}}
	assert.Equal(t, "paused route-unavailable at qe", ending(tr.run()))

	result := tr.resume(run.Changes{AllowSameFamily: true})
	assert.Equal(t, []run.Debt{{Stage: "qe", Authors: []string{"anthropic"}, Reviewer: "anthropic", Grade: "A"}}, result.Debts)
}

func TestDebtModeStillPrefersAnotherFamily(t *testing.T) {
	tr := try(t, reviewed, script{"code": {writes("a.go", "x")}})
	assert.Empty(t, tr.start(run.Settings{AllowSameFamily: true}).Debts)

	tr = try(t, reviewed, script{"code": {writes("a.go", "x")}, "qe": {faults(backend.Failed), faults(backend.Failed), grades("B")}})
	assert.Len(t, tr.start(run.Settings{AllowSameFamily: true}).Debts, 1)
	assert.Equal(t, []string{"code claude:opus", "qe codex", "qe gemini", "qe claude"}, tr.ran())
}

func TestWhatAVerdictMeans(t *testing.T) {
	for reply, want := range map[string]string{
		`{"grade": "B", "summary": "", "findings": [{"severity": "major", "title": "t"}]}`:   `{"ok": true}`,
		`{"grade": "A", "summary": "", "findings": [{"severity": "blocker", "title": "t"}]}`: `{"ok": false}`,
		`{"grade": "C", "summary": "", "findings": []}`:                                      `{"ok": false}`,
	} {
		assert.JSONEq(t, want, outputs(t, try(t, reviewed, script{"code": {writes("a", "x")}, "qe": {says(reply)}}).run()))
	}
	for _, reply := range []string{"", "Grade: A", `{"summary": "", "findings": []}`, `{"grade": null, "summary": "", "findings": []}`, `{"grade": "A", "summary": "", "findings": [null]}`, "null"} {
		result := try(t, reviewed, script{"code": {writes("a", "x")}, "qe": {says(reply)}}).run()
		assert.Equal(t, "failed invalid-output at qe", ending(result), reply)
	}
}

func TestAnEditWhileParkedMakesEvidenceStale(t *testing.T) {
	s := fixScript()
	s["tests"][1].Writes = sim.Files{"coverage.out": "not held against it"}
	s["qe"][1].Takes = time.Second
	tr := try(t, fix, s)
	tr.run()
	tr.Files("")["a.go"] = "edited by hand"

	result := tr.resume(run.Changes{Answers: answer("approve", "yes")})
	require.Equal(t, "paused stale-evidence at ship", ending(result))
	assert.Equal(t, `invariant "reviewed": a.go changed after repair[2].qe passed`, result.Holds[0].Detail)

	result = tr.resume(run.Changes{Redo: []ir.Pattern{ir.Pattern(result.Holds[0].Redo[0])}})
	assert.Equal(t, "paused plan-pause at approve", ending(result), "the approval was of the old tree")
	assert.Equal(t, []string{"repair[2].qe codex"}, tr.ran())
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("approve", "yes")})))
}
