package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/run"
)

// The review opens after round 6, and the state of the earlier rounds decides who wrote its subject.
func TestTheStateOfAnEarlierRoundDecidesAnAuthor(t *testing.T) {
	const plan = `
		agent "first" {
			model  = "opus"
			prompt = "go"
		}
		agent "second" {
			model  = "codex"
			prompt = "go"
		}
		loop "pick" {
			max = 6
			locals { more = concat(state.seen, ["item ${round}"]) }
			state "seen" {
				initial = []
				next    = local.more
			}
			state "text" {
				initial = agent.first.text
				next    = length(local.more) == %d ? agent.second.text : state.text
			}
			gate "counted" { require = length(state.seen) == round - 1 }
			result = state.text
		}
		pause "wait" { after = [loop.pick] }
		review "qe" {
			after   = [pause.wait]
			subject = { text = loop.pick.result }
		}`
	for round, reviewer := range map[int]string{1: "claude", 3: "claude", 5: "claude", 6: "codex"} {
		tr := try(t, fmt.Sprintf(plan, round), script{"first": {says("one")}, "second": {says("two")}})
		tr.start(run.Settings{Answers: answer("wait", "true")})
		assert.Contains(t, tr.ran(), "qe "+reviewer, "round %d", round)

		tr = try(t, fmt.Sprintf(plan, round), script{"first": {says("one")}, "second": {says("two")}})
		tr.run()
		tr.resume(run.Changes{Answers: answer("wait", "true")})
		assert.Equal(t, []string{"qe " + reviewer}, tr.ran(), "round %d, resumed", round)
	}
}

// The result has the outputs of rounds 1 and 2, so only a change made in round 1 can be in it.
func TestOutputsInAStateHaveTheAuthorsOfTheLatestTree(t *testing.T) {
	const plan = `
		loop "l" {
			max = 3
			state "seen" {
				initial = []
				next    = concat(state.seen, [exec.print.stdout])
			}
			exec "print" { command = ["cat", "main.go"] }
			agent "code" {
				after  = [exec.print]
				when   = round == %d
				model  = "opus"
				prompt = "go"
				writes = ["main.go"]
			}
			result = state.seen
		}
		exec "other" {
			after   = [loop.l]
			command = ["true"]
		}
		review "qe" {
			of      = [exec.other]
			subject = { text = join("", loop.l.result) }
		}`
	for round, reviewer := range map[int]string{1: "codex", 2: "claude"} {
		tr := try(t, fmt.Sprintf(plan, round), script{"code": {writes("main.go", "new\n")}})
		tr.run()
		assert.Contains(t, tr.ran(), "qe "+reviewer, "round %d", round)
	}
}

// A command reads both states in each round, so their sources are kept, and each is made of the other.
func TestAStateThatIsReadInEachRoundKeepsItsEarliestAuthor(t *testing.T) {
	tr := try(t, `
		loop "l" {
			max = 40
			state "a" {
				initial = ""
				next    = substr("${state.a}${state.b}", 0, 10)
			}
			state "b" {
				initial = ""
				next    = round == 1 ? agent.say.text : substr("${state.b}${state.a}", 0, 10)
			}
			agent "say" {
				when   = round == 1
				model  = "opus"
				prompt = "go"
			}
			exec "read" { command = ["echo", "--", state.a, state.b] }
			result = state.a
		}
		exec "other" {
			after   = [loop.l]
			command = ["true"]
		}
		review "qe" {
			of      = [exec.other]
			subject = { text = loop.l.result }
		}`, nil)
	tr.run()
	assert.Contains(t, tr.ran(), "qe codex")
}
