package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// Each of these is a case that the soundness test judges, and that once went wrong.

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

func TestACommandBetweenTwoAttemptsDoesNotExcuseANewFile(t *testing.T) {
	tr := try(t, `
exec "list" { command = ["ls"] }
agent "read" {
  prompt = "p"
  after  = [exec.list]
}`, script{"read": {writes("stray", "x"), says("done")}})
	require.Equal(t, "failed undeclared-write at read", ending(tr.run()))
	assert.Equal(t, "failed undeclared-write at read", ending(tr.resume(redo("list"))))
}

func TestAnAcceptedWorkspaceThatNeverStartedHasNoPatch(t *testing.T) {
	tr := try(t, `
workspace "skipped" { when = run.id == "" }
workspace "next" { from = workspace.skipped.patch }
apply "land" { patch = workspace.next.patch }`, script{})
	require.Equal(t, "failed missing-value at next", ending(tr.run()))
	assert.Equal(t, "failed missing-value at land", ending(tr.resume(run.Changes{Accept: []ir.Pattern{"next"}})))
}

func TestARunningStageIsTheAuthorOfItsStrayWrites(t *testing.T) {
	tr := try(t, `
agent "read" {
  model  = "opus"
  prompt = "p"
}
exec "wait" { command = ["sleep"] }
review "qe" { after = [exec.wait] }`, script{
		"read": {taking(time.Minute, writes("stray", "x"))},
		"wait": {taking(time.Second, exits(0))},
	})
	tr.run()
	assert.Contains(t, tr.ran(), "qe codex")
}

func TestAKilledWriterExplainsNoLaterChange(t *testing.T) {
	const reader = `agent "read" { prompt = "p" }`
	tr := try(t, reader+`
agent "code" {
  prompt = "p"
  writes = ["**"]
}`, script{"read": {writes("README", "stray")}})
	tr.killAfter("code")
	tr.replan(reader)
	assert.Equal(t, "failed undeclared-write at read", ending(tr.resume(run.Changes{})))
}

func TestAnItemThatHasNotBegunStillCoversItsFiles(t *testing.T) {
	const plan = `
invariant "tested" { rule = "every exec after fresh check" }
fanout "dirs" {
  over     = ["a", "b"]
  parallel = 1
  agent "code" {
    prompt     = "p"
    writes     = ["**"]
    must_write = false
  }
  check "tests" {
    command = ["test"]
    covers  = [each.value]
    after   = [agent.code]
  }
  exec "ship" {
    command = ["ship"]
    after   = [check.tests]
  }
}`
	tr := try(t, plan, script{"dirs[0].code": {writes("b/x", "untested")}})
	tr.run()
	assert.NotContains(t, tr.ran(), "dirs[0].ship")

	tr = try(t, plan, script{"dirs[0].code": {writes("NOTES", "no check covers it")}})
	assert.Equal(t, "completed", ending(tr.run()))
}

const shipReviewed = `
invariant "reviewed" { rule = "every exec[tag=ship] after fresh review" }
`

func TestACommitNeedsAVerdictOnWhatItHolds(t *testing.T) {
	const plan = shipReviewed + `
workspace "draft" {
  agent "code" {
    model  = "opus"
    prompt = "p"
    writes = ["a.go"]
  }
}
apply "land" {
  patch = workspace.draft.patch
  mode  = "commit"
}
agent "fix" {
  model      = "opus"
  prompt     = "p"
  writes     = ["a.go"]
  must_write = false
  after      = [apply.land]
}
review "qe" { after = [agent.fix] }
exec "push" {
  command = ["push", apply.land.commit]
  after   = [review.qe]
  tags    = ["ship"]
}`
	tr := try(t, plan, script{"code": {writes("a.go", "draft")}})
	assert.Equal(t, "completed", ending(tr.run()))

	tr = try(t, plan, script{"code": {writes("a.go", "draft")}, "fix": {writes("a.go", "fixed")}})
	assert.Equal(t, "failed invariant at push", ending(tr.run()), "the commit has the draft, which nobody reviewed")
}

const shipAndWrite = shipReviewed + `
agent "code" {
  model  = "opus"
  prompt = "p"
  writes = ["a.go"]
}
review "qe" { after = [agent.code] }
exec "release" {
  command    = ["release"]
  writes     = ["**"]
  idempotent = true
  after      = [review.qe]
  tags       = ["ship"]
}`

func TestAnEditAfterAKillIsNotTheGuardedStagesOwnWork(t *testing.T) {
	tr := try(t, shipAndWrite, script{"code": {writes("a.go", "reviewed")}})
	tr.killAfter("release")
	tr.Files("")["a.go"] = "edited by hand"
	assert.Equal(t, "paused stale-evidence at release", ending(tr.resume(run.Changes{})))
}

func TestAGuardedStageContinuesFromItsOwnFailedAttempt(t *testing.T) {
	fails := writes("a.go", "stamped")
	fails.Exit.Code = 1
	tr := try(t, shipAndWrite, script{"code": {writes("a.go", "reviewed")}, "release": {fails, exits(0)}})
	require.Equal(t, "failed command-failed at release", ending(tr.run()))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
}

func TestADebtOutlivesItsReviewOnceTheWorkHasShipped(t *testing.T) {
	const code = `
agent "code" {
  model  = "opus"
  prompt = "p"
  writes = ["a.go"]
}`
	tr := try(t, code+shipReviewed+`
review "qe" {
  model       = "sonnet"
  same_family = "debt"
  after       = [agent.code]
}
exec "ship" {
  command = ["ship"]
  after   = [review.qe]
  tags    = ["ship"]
}
pause "done" { after = [exec.ship] }`, script{"code": {writes("a.go", "x")}})
	require.Len(t, tr.run().Debts, 1)

	tr.replan(code)
	result := tr.resume(run.Changes{})
	require.Equal(t, "completed", ending(result))
	assert.Len(t, result.Debts, 1)
}
