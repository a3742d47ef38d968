package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/sim"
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

func TestWaivingAnEarlierRoundLeavesALaterRoundsDebt(t *testing.T) {
	tr := try(t, `
loop "fix" {
  max   = 2
  until = review.qe.ok
  agent "code" {
    model  = "opus"
    prompt = "p"
    writes = ["a.go"]
  }
  review "qe" {
    model       = round == 1 ? "codex" : "sonnet"
    same_family = "debt"
    after       = [agent.code]
  }
}`, script{"code": {writes("a.go", "1"), writes("a.go", "2")}, "qe": {grades("D"), grades("A")}})
	require.Len(t, tr.run().Debts, 1)

	result := tr.resume(run.Changes{Accept: []ir.Pattern{"fix[1].qe"}})
	require.Equal(t, "completed", ending(result))
	require.Len(t, result.Debts, 1)
	assert.Equal(t, ir.Address("fix[2].qe"), result.Debts[0].Stage)
}

func TestACommandFromBeforeAnAttemptDoesNotExcuseANewFile(t *testing.T) {
	// Only their paths order the two, so the agent does not depend on the command.
	tr := try(t, `
exec "build" {
  command = ["build"]
  writes  = ["out"]
}
agent "code" {
  prompt     = "p"
  writes     = ["out"]
  must_write = false
}`, script{"code": {writes("stray", "x"), says("done")}})
	require.Equal(t, "failed undeclared-write at code", ending(tr.run()))
	require.Equal(t, []string{"build", "code claude"}, tr.ran())
	assert.Equal(t, "failed undeclared-write at code", ending(tr.resume(run.Changes{})))
}

func TestASecondAttemptMayNotRewriteAFileThatItFound(t *testing.T) {
	const plan = `
exec "build" {
  command    = ["build"]
  idempotent = true
}
agent "read" { prompt = "p" }`
	for want, second := range map[string]sim.Act{
		"completed":                       says("done"),
		"failed undeclared-write at read": writes("out", "by the agent"),
	} {
		tr := try(t, plan, script{"build": {taking(time.Minute, exits(0))}, "read": {says("done"), second}})
		tr.killAfter("read")
		tr.Files("")["out"] = "by the command"
		assert.Equal(t, want, ending(tr.resume(run.Changes{})))
	}
}

func TestAResultThatAStopGateCutOffDoesNotFailTheRun(t *testing.T) {
	const body = `
  result = exec.find.stdout
  exec "find" {
    command = ["find"]
    when    = run.id == ""
  }
  gate "found" {
    require = exec.find.ok
    stop    = "nothing to do"
  }
}`
	for name, header := range map[string]string{
		"loop":      `loop "c" {` + "\nmax = 1",
		"fanout":    `fanout "c" {` + "\nover = [1]",
		"workspace": `workspace "c" {`,
	} {
		t.Run(name, func(t *testing.T) {
			result := try(t, header+body, nil).run()
			assert.Equal(t, "completed", ending(result))
			assert.Equal(t, "nothing to do", result.Stopped)
		})
	}
}

const writingService = `
service "web" {
  command = ["serve"]
  writes  = ["gen/**"]
}
`

func TestAServiceHoldsItsWritesWhileItRuns(t *testing.T) {
	const plan = writingService + `
exec "first" { command = ["curl", service.web.port] }
exec "wait" { command = ["sleep"] }
exec "other" {
  after   = [exec.wait]
  command = ["generate"]
  writes  = [%q]
}
exec "last" {
  after   = [exec.first, exec.other]
  command = ["curl", service.web.port]
}`
	for path, want := range map[string]string{
		"gen/a": "wait +web first -web other +web last -web",
		"src/a": "wait +web first other last -web",
	} {
		tr := try(t, fmt.Sprintf(plan, path), script{"first": {taking(time.Minute, exits(0))}, "wait": {taking(time.Second, exits(0))}})
		timeline := tr.timeline()
		assert.Equal(t, "completed", ending(tr.run()))
		assert.Equal(t, want, timeline())
	}
}

func TestAServiceWaitsForAWriterOfItsPaths(t *testing.T) {
	tr := try(t, writingService+`
exec "generate" {
  command = ["generate"]
  writes  = ["gen/a"]
}
exec "user" { command = ["curl", service.web.port] }`, script{"generate": {taking(time.Minute, exits(0))}})
	assert.Equal(t, "completed", ending(tr.run()))
	require.Equal(t, []string{"generate", "web", "user"}, tr.ran())
	assert.Equal(t, time.Minute, tr.at(1))
}

func TestUsersThatWriteThePathsOfEachOthersServicesTakeTurns(t *testing.T) {
	tr := try(t, writingService+`
service "db" {
  command = ["serve"]
  writes  = ["data/**"]
}
exec "a" {
  command = ["curl", service.web.port]
  writes  = ["data/**"]
}
exec "b" {
  command = ["curl", service.db.port]
  writes  = ["gen/**"]
}`, nil)
	timeline := tr.timeline()
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, "+db b -db +web a -web", timeline())
}

func TestAServiceMayNotWriteThePathsOfItsUser(t *testing.T) {
	const writer = writingService + `
exec "user" {
  command = ["curl", service.web.port]
  writes  = %s
}`
	assert.Equal(t, "failed service-failed at user", ending(try(t, fmt.Sprintf(writer, `["**"]`), nil).run()))
	assert.Equal(t, "completed", ending(try(t, fmt.Sprintf(writer, `["**", "!gen/**"]`), nil).run()))

	const guarded = writingService + `
invariant "tested" { rule = "every exec after fresh check" }
check "tests" {
  command = ["test", service.web.port]
  covers  = %s
}
exec "ship" {
  after   = [check.tests]
  command = ["ship", service.web.port]
}`
	assert.Equal(t, "failed invariant at ship", ending(try(t, fmt.Sprintf(guarded, `["**"]`), nil).run()))
	assert.Equal(t, "completed", ending(try(t, fmt.Sprintf(guarded, `["src/**"]`), nil).run()))
}

func TestABackendsProgramIsNotReplacedJustBeforeItsCall(t *testing.T) {
	const reader = `
backend "proxy" {
  command = ["./ask.sh"]
  family  = "anthropic"
}
workspace "draft" {
  agent "code" {
    model  = "opus"
    prompt = "p"
    writes = ["ask.sh"]
  }
}
agent "read" {
  model  = "proxy"
  prompt = "p"
  after  = [workspace.draft]
}
`
	const save = `
save "land" {
  path  = "ask.sh"
  text  = "changed"
  after = [workspace.draft]
}`
	// Whichever is ready first goes first, and the other waits for its end.
	for writer, want := range map[string]string{
		`apply "land" { patch = workspace.draft.patch }`: "completed",
		save: "paused judge-changed at read",
	} {
		tr := try(t, reader+writer, script{"code": {writes("ask.sh", "changed")}})
		tr.BeforeOrder = func(o effect.Order) {
			if o.Stage == "read" && callOf(o) != nil {
				assert.Empty(t, tr.Files("")["ask.sh"], writer)
			}
		}
		assert.Equal(t, want, ending(tr.run()), writer)
	}
}

func TestSinceDoesNotHideWhatWasPutBackToItsRevision(t *testing.T) {
	tr := try(t, shipReviewed+`
exec "format" {
  command = ["format"]
  writes  = ["README"]
}
review "qe" {
  since = "HEAD"
  after = [exec.format]
}
exec "ship" {
  command = ["ship"]
  after   = [review.qe]
  tags    = ["ship"]
}`, script{"format": {writes("README", "hello\nworld\n")}})
	tr.Files("")["README"] = "an uncommitted fix\n"
	require.Equal(t, "completed", ending(tr.run()))

	given, err := tr.Prompt(callOf(tr.orders[1]), tr.Files(""), true)
	require.NoError(t, err)
	assert.Contains(t, given.Text, "-an uncommitted fix\n+hello\n")
}
