package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const twoRoutes = `
	agent "a" {
		model  = ["opus", "codex"]
		prompt = "go"
	}`

func TestWhatFollowsAFault(t *testing.T) {
	const opus, codex = "a claude:opus", "a codex"
	for _, c := range []struct {
		acts   []sim.Act
		ran    []string
		ending string
		calls  int
	}{
		{[]sim.Act{faults(backend.Transient), says("ok")}, []string{opus, opus}, "completed", 2},
		{[]sim.Act{faults(backend.Transient), faults(backend.Transient), says("ok")}, []string{opus, opus, codex}, "completed", 3},
		{[]sim.Act{faults(backend.Failed), says("ok")}, []string{opus, codex}, "completed", 2},
		{[]sim.Act{faults(backend.UsageLimit), says("ok")}, []string{opus, codex}, "completed", 1},
		{[]sim.Act{faults(backend.Login)}, []string{opus, codex}, "paused route-unavailable at a", 0},
		{[]sim.Act{faults(backend.Rejected)}, []string{opus, codex}, "failed call-failed at a", 2},
		{[]sim.Act{taking(2*time.Hour, says("late"))}, []string{opus, codex}, "failed timeout at a", 2},
		{[]sim.Act{faults(backend.ContextFull)}, []string{opus, opus, codex}, "failed context-exhausted at a", 3},
		{[]sim.Act{says(" \n")}, []string{opus, opus, opus}, "failed invalid-output at a", 3},
	} {
		tr := try(t, twoRoutes, script{"a": c.acts})
		result := tr.run()
		assert.Equal(t, c.ending, ending(result))
		assert.Equal(t, c.ran, tr.ran(), c.ending)
		assert.Equal(t, c.calls, result.Spent.Calls, c.ending)
	}
}

func TestBackoffHeedsTheVendorsHint(t *testing.T) {
	hinted := faults(backend.Transient)
	hinted.Reply.Fault.RetryAfter = time.Minute
	tr := try(t, `
		agent "a" {
			model  = "opus"
			prompt = "go"
		}`, script{"a": {faults(backend.Transient), hinted, says("ok")}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.InDelta(t, 1.5, tr.at(1).Seconds(), 0.5)
	assert.InDelta(t, 60.25, (tr.at(2) - tr.at(1)).Seconds(), 0.25)
}

func TestATypedReplyIsAskedForAgain(t *testing.T) {
	tr := try(t, `
		agent "a" {
			prompt = "go"
			output = object({ n = number })
		}
		output "n" { value = agent.a.output.n }`, script{"a": {says(`{"n": "one"}`), says(`{"n": 1}`)}})
	assert.JSONEq(t, `{"n": 1}`, outputs(t, tr.run()))
	assert.Empty(t, callOf(tr.orders[0]).Correction)
	assert.Contains(t, callOf(tr.orders[1]).Correction, "does not fit")
}

func limitedUntil(at time.Time) sim.Act {
	act := faults(backend.UsageLimit)
	act.Reply.Fault.ResetsAt = at
	return act
}

func TestAUsageLimitIsSharedAndWaitedOut(t *testing.T) {
	plan := `plan "p" {
			budget { time = "1m" }
		}
		agent "a" {
			model  = "opus"
			prompt = "go"
		}
		exec "slow" { command = ["slow"] }
		agent "b" {
			model  = "sonnet"
			prompt = "go"
			after  = [exec.slow]
		}`
	limited := func() (*trial, time.Time) {
		tr := try(t, plan, script{"slow": {taking(time.Second, exits(0))}})
		reset := tr.Now.Add(5 * time.Hour)
		tr.script["a"] = []sim.Act{limitedUntil(reset), says("ok")}
		return tr, reset
	}

	tr, reset := limited()
	result := tr.run()
	assert.Equal(t, "paused route-unavailable at a", ending(result))
	assert.Equal(t, reset, result.Holds[0].ResetsAt)
	assert.Equal(t, "paused route-unavailable at a", ending(tr.resume(run.Changes{})))
	assert.Empty(t, tr.ran(), "no call before the reset")

	tr, _ = limited()
	result = tr.start(run.Settings{Wait: true})
	assert.Equal(t, "completed", ending(result), "sleep is not charged to the time budget")
	assert.Equal(t, 5*time.Hour, tr.at(2))
	assert.Equal(t, 2, result.Spent.Calls)
}

func TestResumeClearsACooldownWithNoReset(t *testing.T) {
	tr := try(t, twoRoutes, script{"a": {faults(backend.UsageLimit), faults(backend.UsageLimit), says("ok")}})
	assert.Equal(t, "paused route-unavailable at a", ending(tr.run()))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
}

func TestAMissingRouteFailsAnItemOnlyWhileTheJoinCanBeMet(t *testing.T) {
	plan := `
		fanout "f" {
			over = ["claude", "codex", "gemini"]
			join = "%s"
			agent "a" {
				model  = each.value
				prompt = "go"
			}
		}`
	for join, want := range map[string]string{
		"any": "completed", "quorum:2": "paused route-unavailable at f[2].a", "all": "paused route-unavailable at f[1].a",
	} {
		tr := try(t, fmt.Sprintf(plan, join), nil)
		delete(tr.backends, "codex")
		delete(tr.backends, "gemini")
		assert.Equal(t, want, ending(tr.run()), join)
	}
}

func TestAnOuterJoinSparesAnInnerFanoutWithNoRoute(t *testing.T) {
	plan := `
		fanout "vendor" {
			over = ["claude", "codex"]
			join = "%s"
			locals { model = each.value }
			fanout "file" {
				over = ["a", "b"]
				agent "a" {
					model  = local.model
					prompt = each.value
				}
			}
		}`
	for join, want := range map[string]string{"any": "completed", "all": "paused route-unavailable at vendor[1].file[0].a"} {
		tr := try(t, fmt.Sprintf(plan, join), nil)
		delete(tr.backends, "codex")
		assert.Equal(t, want, ending(tr.run()), join)
	}
}

func TestSuccessMeansDone(t *testing.T) {
	plan := `
		agent "a" {
			prompt = "go"
			writes = ["src/**"]
		}`
	denied := says("all done")
	denied.Reply.Denials = []string{"Write src/a.go"}
	result := try(t, plan, script{"a": {denied}}).run()
	assert.Equal(t, "failed deliverable-not-landed at a", ending(result))
	assert.Contains(t, result.Failure.Detail, "denied Write src/a.go")

	stray := writes("src/a.go", "x")
	stray.Writes["go.mod"] = "y"
	tr := try(t, plan, script{"a": {stray}})
	result = tr.run()
	assert.Equal(t, "failed undeclared-write at a", ending(result))
	assert.Contains(t, result.Failure.Detail, "go.mod")
	assert.Equal(t, "failed undeclared-write at a", ending(tr.resume(run.Changes{})), "a second try does not launder it")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Accept: []ir.Pattern{"a"}})))
	assert.Empty(t, tr.ran())

	assert.Equal(t, "failed undeclared-write at a", ending(try(t, twoRoutes, script{"a": {writes("x", "y")}}).run()))
}

func TestANeighboursWritesAreNotHeldAgainstAnAgent(t *testing.T) {
	tr := try(t, `
		agent "a" {
			prompt = "go"
			writes = ["a/**"]
		}
		agent "b" {
			prompt = "go"
			writes = ["b/**"]
		}
		output "files" { value = agent.a.files }`,
		script{"a": {taking(time.Minute, writes("a/1", "x"))}, "b": {taking(time.Second, writes("b/1", "x"))}})
	assert.JSONEq(t, `{"files": ["a/1"]}`, outputs(t, tr.run()))
	assert.Zero(t, tr.at(1))
}

func TestOverlappingWritersTakeTurns(t *testing.T) {
	tr := try(t, `
		exec "paths" {
			command = ["paths"]
			output  = list(string)
		}
		fanout "f" {
			over      = exec.paths.output
			max_items = 3
			exec "w" {
				command = ["w"]
				writes  = [each.value]
			}
		}`, script{"paths": {prints(`["a/**", "a/x", "b"]`)}, "w": {taking(time.Minute, exits(0))}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, []string{"paths", "f[0].w", "f[2].w", "f[1].w"}, tr.ran())
	assert.Equal(t, []time.Duration{0, time.Minute}, []time.Duration{tr.at(2), tr.at(3)})
}

func TestMaxParallelQueuesABackEndsCalls(t *testing.T) {
	tr := try(t, `
		backend "claude" { max_parallel = 1 }
		`+fmt.Sprintf(scan, "all"), script{"read": {taking(time.Minute, says("ok"))}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, []time.Duration{time.Minute, 2 * time.Minute}, []time.Duration{tr.at(1), tr.at(2)})
}

func TestRetryOnChoosesTheFaultsThatAreTriedAgain(t *testing.T) {
	const plan = `
		agent "a" {
			model    = "opus"
			prompt   = "go"
			retry_on = [%s]
		}`
	classes := []backend.Class{backend.Transient, backend.Failed, backend.BadOutput, backend.Timeout, backend.Rejected}
	for _, listed := range classes {
		for _, met := range classes {
			result := try(t, fmt.Sprintf(plan, `"`+listed+`"`), script{"a": {faults(met), says("ok")}}).run()
			assert.Equal(t, listed == met, result.Status == run.Completed, "%s under retry_on %s", met, listed)
		}
	}
	result := try(t, fmt.Sprintf(plan, ""), script{"a": {faults(backend.Transient), says("ok")}}).run()
	assert.Equal(t, "failed call-failed at a", ending(result))
}
