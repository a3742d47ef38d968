package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

func TestAnExecIsTriedAgainUpToItsAttempts(t *testing.T) {
	tr := try(t, `
exec "fetch" {
  command    = ["fetch"]
  idempotent = true
  attempts   = 3
  timeout    = "1m"
  output     = number
}
output "n" { value = exec.fetch.output }
`, script{"fetch": {exits(1), taking(time.Hour, prints("1")), exits(2), prints("no number"), prints("7")}})
	assert.Equal(t, "failed command-failed at fetch", ending(tr.run()))
	assert.Len(t, tr.ran(), 3)
	assert.Equal(t, time.Second, tr.at(1))
	assert.Equal(t, time.Minute+3*time.Second, tr.at(2))

	assert.JSONEq(t, `{"n": 7}`, outputs(t, tr.resume(run.Changes{})))
	assert.Len(t, tr.ran(), 2)
}

func TestTheRulesOfASensitiveCommandHoldWhereItMayRunAgain(t *testing.T) {
	tr := try(t, `
check "vet" { command = ["vet"] }
exec "token" {
  after     = [check.vet]
  command   = ["./login"]
  sensitive = true
}
pause "go" { after = [exec.token] }
exec "use" {
  after   = [pause.go]
  command = ["use"]
  stdin   = exec.token.stdout
}
invariant "vetted" { rule = "every exec[name=\"token\"] after fresh check" }
`, nil)
	tr.run()
	tr.Files("")["login"] = "changed"
	assert.Equal(t, "paused stale-evidence at use", ending(tr.resume(run.Changes{Answers: answer("go", "yes")})))
}

func TestAStageThatReadsABranchAnswersForItsLaterCommits(t *testing.T) {
	tr := try(t, `
workspace "one" {
  agent "a" {
    model  = "opus"
    prompt = "Go."
    writes = ["**"]
  }
  check "tests" {
    after   = [agent.a]
    command = ["test"]
  }
}
apply "first" {
  patch  = workspace.one.patch
  branch = "topic"
}
workspace "two" {
  from = [workspace.one.patch]
  agent "b" {
    model  = "opus"
    prompt = "Go."
    writes = ["**"]
  }
}
apply "second" {
  after  = [apply.first]
  patch  = workspace.two.patch
  branch = "topic"
}
exec "push" {
  wait_for = [apply.second]
  command  = ["push", apply.first.branch]
}
invariant "tested" { rule = "every exec after fresh check" }
`, script{"a": {writes("a", "tested")}, "b": {writes("a", "untested")}})
	assert.Equal(t, "failed invariant at push", ending(tr.run()))
}
