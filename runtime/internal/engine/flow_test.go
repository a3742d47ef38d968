package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const fix = `
	loop "repair" {
		max   = 3
		until = check.tests.ok && review.qe.ok
		state "feedback" {
			initial = ""
			next    = "${check.tests.log}\n${review.qe.report}"
		}
		agent "code" {
			model  = "opus"
			prompt = "fix it ${state.feedback}"
			writes = ["**"]
		}
		check "tests" {
			command = ["test"]
			after   = [agent.code]
		}
		review "qe" { of = [agent.code] }
	}
	pause "approve" { after = [loop.repair] }
	exec "ship" {
		command = ["ship"]
		when    = pause.approve.answer
		tags    = ["ship"]
	}
	invariant "reviewed" { rule = "every exec[tag=ship] after fresh review" }
	output "rounds" { value = loop.repair.rounds }`

func fixScript() script {
	return script{
		"code":  {writes("a.go", "1"), writes("a.go", "2")},
		"tests": {exits(1), exits(0)},
		"qe":    {grades("D"), grades("A")},
	}
}

func TestFixRepairsPausesAndShips(t *testing.T) {
	tr := try(t, fix, fixScript())
	assert.Equal(t, "paused plan-pause at approve", ending(tr.run()))
	assert.Equal(t, []string{
		"repair[1].code claude:opus", "repair[1].tests", "repair[1].qe codex",
		"repair[2].code claude:opus", "repair[2].tests", "repair[2].qe codex",
	}, tr.ran())
	assert.Equal(t, "fix it the log\nGrade D: so it is", callOf(tr.orders[3]).Prompt)
	assert.Equal(t, sim.Files{"README": "hello\n"}, tr.Tree(callOf(tr.orders[5]).Subject.From), "round 2 reviews round 1's change too")

	result := tr.resume(run.Changes{Answers: answer("approve", "yes")})
	assert.JSONEq(t, `{"rounds": 2}`, outputs(t, result))
	assert.Equal(t, []string{"ship"}, tr.ran())
	assert.Equal(t, map[string]string{"code": "claude:opus", "qe": "codex"}, result.Models)
	assert.Equal(t, 4, result.Spent.Calls)
}

func TestAnAttendedPauseIsAnsweredInline(t *testing.T) {
	tr := try(t, fix, fixScript())
	tr.Answer = func(run.Hold) (string, bool) { return "no", true }
	result := tr.run()
	assert.Equal(t, "completed", ending(result))
	assert.Equal(t, []run.Skip{{Stage: "ship", Why: "its `when` was false"}}, result.Skipped)
}

func TestStagesRunInParallelUntilTheyDepend(t *testing.T) {
	tr := try(t, `
		exec "a" { command = ["a"] }
		exec "b" { command = ["b"] }
		exec "c" { command = ["c", exec.a.stdout] }`,
		script{"a": {taking(time.Second, prints("x"))}, "b": {taking(time.Minute, exits(0))}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, []time.Duration{0, time.Second}, []time.Duration{tr.at(1), tr.at(2)})
	assert.Equal(t, []string{"c", "x"}, commandOf(tr.orders[2]).Argv)
}

func TestANoNeverLetsTheNextStepThrough(t *testing.T) {
	tr := try(t, `
		check "red" { command = ["red"] }
		exec "next" {
			command = ["next"]
			after   = [check.red]
		}
		exec "last" {
			command = ["last"]
			after   = [exec.next]
		}
		exec "anyway" {
			command  = ["anyway"]
			wait_for = [exec.last]
		}
		output "text" { value = try(exec.next.stdout, "none") }`, script{"red": {exits(1)}})
	result := tr.run()
	assert.JSONEq(t, `{"text": "none"}`, outputs(t, result))
	assert.Equal(t, []string{"red", "anyway"}, tr.ran())
	assert.Equal(t, []run.Skip{{Stage: "last", Why: "next was skipped"}, {Stage: "next", Why: "red was not ok"}}, result.Skipped)
}

func TestAFailureKeepsRunningSiblingsAndStartsNothing(t *testing.T) {
	tr := try(t, `
		exec "bad" { command = ["bad"] }
		exec "slow" { command = ["slow"] }
		exec "then" {
			command = ["then"]
			after   = [exec.slow]
		}
		pause "ask" {}`,
		script{"bad": {exits(3), exits(0)}, "slow": {taking(time.Minute, exits(0))}})
	result := tr.run()
	assert.Equal(t, "failed command-failed at bad", ending(result))
	assert.Equal(t, "bad exited with 3:\nthe log", result.Failure.Detail)
	assert.Equal(t, []string{"bad", "slow"}, tr.ran())

	assert.Equal(t, "paused plan-pause at ask", ending(tr.resume(run.Changes{})))
	assert.ElementsMatch(t, []string{"bad", "then"}, tr.ran())
}

func TestAGateFailsOrStops(t *testing.T) {
	plan := `
		exec "first" { command = ["first"] }
		gate "g" {
			require = exec.first.stdout == "go"
			message = "not yet"
			stop    = %s
		}
		exec "second" {
			command  = ["second"]
			wait_for = [gate.g]
		}
		output "first" { value = exec.first.stdout }
		output "second" { value = exec.second.stdout }`
	tr := try(t, fmt.Sprintf(plan, `"early"`), script{"first": {prints("wait")}})
	result := tr.run()
	assert.JSONEq(t, `{"first": "wait", "second": null}`, outputs(t, result))
	assert.Equal(t, "early", result.Stopped)

	result = try(t, strings.Replace(plan, "stop    = %s", "", 1), nil).run()
	assert.Equal(t, "failed gate-failed at g", ending(result))
	assert.Equal(t, "not yet", result.Failure.Detail)
}

func TestAStopInTheLastRoundIsNoFailure(t *testing.T) {
	result := try(t, `
		loop "l" {
			max   = 1
			until = check.c.ok
			check "c" { command = ["c"] }
			gate "g" {
				require = check.c.ok
				stop    = "hopeless"
			}
		}
		output "rounds" { value = loop.l.rounds }`, script{"c": {exits(1)}}).run()
	assert.JSONEq(t, `{"rounds": null}`, outputs(t, result))
	assert.Equal(t, "hopeless", result.Stopped)
}

func TestADirectoryInWritesMeansAllInIt(t *testing.T) {
	result := try(t, `
		agent "a" {
			prompt = "p"
			writes = ["src"]
		}`, script{"a": {writes("src/a.go", "x")}}).run()
	assert.Equal(t, "completed", ending(result))
}

func TestHowALoopEnds(t *testing.T) {
	plan := `
		loop "l" {
			max           = 3
			until         = exec.e.stdout == "good"
			stall         = exec.e.stdout
			result        = exec.e.stdout
			allow_failure = %v
			exec "e" { command = ["e"] }
		}
		output "end" { value = [loop.l.rounds, try(loop.l.result, "none")] }`
	for _, c := range []struct {
		acts             []sim.Act
		ending, tolerant string
	}{
		{[]sim.Act{prints("a"), prints("b"), prints("good")}, "completed", `[3, "good"]`},
		{[]sim.Act{prints("a"), prints("b"), prints("c")}, "failed not-converged at l", `[3, "c"]`},
		{[]sim.Act{prints("a")}, "failed no-progress at l", `[2, "a"]`},
		{[]sim.Act{prints("a"), exits(1)}, "failed command-failed at l[2].e", `[2, "none"]`},
	} {
		assert.Equal(t, c.ending, ending(try(t, fmt.Sprintf(plan, false), script{"e": c.acts}).run()))
		assert.JSONEq(t, `{"end": `+c.tolerant+`}`, outputs(t, try(t, fmt.Sprintf(plan, true), script{"e": c.acts}).run()))
	}
}

const scan = `
	fanout "scan" {
		over     = ["a", "b", "c"]
		parallel = 2
		join     = "%s"
		result   = agent.read.text
		agent "read" {
			model    = "opus"
			prompt   = each.value
			attempts = 1
		}
	}
	output "results" { value = fanout.scan.results }
	output "failed" { value = [for f in fanout.scan.failures : "${f.key} ${f.reason}"] }`

func TestAFanoutGivesResultsInDeclaredOrder(t *testing.T) {
	tr := try(t, fmt.Sprintf(scan, "all"), script{
		"scan[0].read": {taking(9*time.Second, says("A"))},
		"scan[1].read": {taking(time.Second, says("B"))},
		"scan[2].read": {says("C")},
	})
	assert.JSONEq(t, `{"results": ["A", "B", "C"], "failed": []}`, outputs(t, tr.run()))
	assert.Equal(t, time.Second, tr.at(2), "only two run at once")
}

func TestJoins(t *testing.T) {
	for join, want := range map[string]string{
		"all": "failed join-unmet at scan", "quorum:3": "failed join-unmet at scan",
		"quorum:2": "completed", "any": "completed", "settled": "completed",
	} {
		tr := try(t, fmt.Sprintf(scan, join), script{"scan[0].read": {faults(backend.Failed), says("A")}})
		result := tr.run()
		assert.Equal(t, want, ending(result), join)
		assert.Len(t, tr.ran(), 3, "a failed item cancels no other")
		if want == "completed" {
			assert.JSONEq(t, `{"results": ["done", "done"], "failed": ["0 call-failed"]}`, outputs(t, result))
		} else {
			assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
			assert.Equal(t, []string{"scan[0].read claude:opus"}, tr.ran())
		}
	}
}

func TestAJoinThatCannotBeMetSpendsNothing(t *testing.T) {
	tr := try(t, fmt.Sprintf(scan, "quorum:4"), nil)
	assert.Equal(t, "failed join-unmet at scan", ending(tr.run()))
	assert.Empty(t, tr.ran())
}

func TestAValueThatOnlyTheRunKnowsIsHeldToItsAttribute(t *testing.T) {
	for attrs, want := range map[string]string{
		`command = compact(split("A=B", exec.ask.stdout))`:        "`command` is empty",
		"command = [\"x\"]\ntimeout = exec.ask.stdout":            "`timeout` must be a duration, not \"A=B\"",
		"command = [\"x\"]\nenv = { (exec.ask.stdout) = \"on\" }": "`env` cannot have the name \"A=B\"",
	} {
		tr := try(t, "exec \"ask\" { command = [\"ask\"] }\nexec \"use\" {\n"+attrs+"\n}", script{"ask": {prints("A=B")}})
		result := tr.run()
		require.Equal(t, "failed bad-value at use", ending(result))
		assert.Contains(t, result.Failure.Detail, want)
		assert.Len(t, tr.ran(), 1)
	}
}

func TestTooManyItemsStopsBeforeAnyStarts(t *testing.T) {
	tr := try(t, `
		exec "list" {
			command = ["list"]
			output  = list(number)
		}
		fanout "f" {
			over      = exec.list.output
			max_items = 2
			exec "work" { command = ["work"] }
		}`, script{"list": {prints("[1, 2, 3]")}})
	assert.Equal(t, "failed too-many-items at f", ending(tr.run()))
	assert.Equal(t, []string{"list"}, tr.ran())
}

func TestContainersNest(t *testing.T) {
	tr := try(t, `
		fanout "f" {
			over   = { api = "x", "a b" = "y" }
			result = call.impl.outputs.said
			call "impl" {
				source = "sub1.plan.hcl"
				inputs = { word = each.value }
			}
		}
		output "all" { value = fanout.f.results }`, nil, `
		input "word" { type = string }
		loop "l" {
			max    = 2
			result = "${input.word}${round}"
			agent "code" {
				model  = "opus"
				prompt = input.word
			}
		}
		output "said" { value = loop.l.result }`)
	result := tr.start(run.Settings{Models: []ir.Override{{Stage: "f[api].impl.code", Routes: []string{"codex"}}}})
	assert.JSONEq(t, `{"all": ["y2", "x2"]}`, outputs(t, result))
	assert.ElementsMatch(t, []string{
		`f["a b"].impl.l[1].code claude:opus`, `f["a b"].impl.l[2].code claude:opus`,
		"f[api].impl.l[1].code codex", "f[api].impl.l[2].code codex",
	}, tr.ran())
	assert.Equal(t, map[string]string{"impl.code": "claude:opus,codex"}, result.Models)
}

func TestValuesThatCannotBeHeldAreNamed(t *testing.T) {
	big := sim.Act{Exit: effect.Exit{Stdout: effect.Stream{TooLarge: true}}}
	assert.Equal(t, "failed value-too-large at b", ending(try(t, `
		exec "a" { command = ["a"] }
		exec "b" {
			command = ["b"]
			stdin   = try(exec.a.stdout, "")
		}`, script{"a": {big}}).run()))

	assert.Equal(t, "failed inexact-file-name at b", ending(try(t, `
		agent "a" {
			prompt = "write"
			writes = ["**"]
		}
		exec "b" { command = concat(["b"], agent.a.files) }`, script{"a": {writes("e\u0301.txt", "x")}}).run()))

	assert.Equal(t, "failed path-escape at b", ending(try(t, `
		exec "a" { command = ["a"] }
		agent "b" {
			prompt = "write"
			writes = [exec.a.stdout]
		}`, script{"a": {prints("../x")}}).run()))
}

func TestASecretNeverEntersTheEngine(t *testing.T) {
	tr := try(t, `
		input "token" {
			type   = string
			secret = true
		}
		exec "e" {
			command = ["e"]
			env     = { AUTH = "Bearer ${input.token}" }
			stdin   = jsonencode({ token = input.token })
		}`, nil)
	assert.Equal(t, "completed", ending(tr.run()))
	reveal := effect.Revealer("", map[string]string{"token": `a"b`})
	assert.Equal(t, `Bearer a"b`, reveal.Replace(commandOf(tr.orders[0]).Env["AUTH"]))
	assert.JSONEq(t, `{"token": "a\"b"}`, reveal.Replace(commandOf(tr.orders[0]).Stdin))
}

func TestAnAnswerGivenInAdvanceOnResumeLastsUntilItsPause(t *testing.T) {
	tr := try(t, `
		pause "a" {}
		pause "b" { after = [pause.a] }
		pause "c" { after = [pause.b] }`, nil)
	assert.Equal(t, "paused plan-pause at a", ending(tr.run()))
	assert.Equal(t, "paused plan-pause at b", ending(tr.resume(run.Changes{Answers: answer("a", "yes"), Advance: answer("c", "yes")})))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("b", "yes")})))
}
