package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const deploy = `
	exec "build" {
		command    = ["build"]
		idempotent = true
	}
	exec "deploy" {
		command = ["deploy"]
		after   = [exec.build]
	}
	exec "notify" {
		command = ["notify"]
		after   = [exec.deploy]
	}`

func TestAnInterruptedCommandIsNotReplayedBlindly(t *testing.T) {
	tr := try(t, deploy, nil)
	tr.killAfter("build")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))

	for want, changes := range map[string]run.Changes{
		"notify":        {Accept: []ir.Pattern{"deploy"}},
		"deploy notify": {Redo: []ir.Pattern{"deploy"}},
	} {
		tr = try(t, deploy, nil)
		tr.killAfter("deploy")
		assert.Equal(t, "paused outcome-unknown at deploy", ending(tr.resume(run.Changes{})))
		assert.Equal(t, "completed", ending(tr.resume(changes)))
		assert.Equal(t, want, strings.Join(tr.ran(), " "))
	}
}

func TestChangesThatNameNothingAreRefused(t *testing.T) {
	tr := try(t, fix, fixScript())
	tr.run()
	for want, changes := range map[string]run.Changes{
		`did you mean "code"?`:     {Redo: []ir.Pattern{"cod"}},
		"no such stage has failed": {Accept: []ir.Pattern{"code"}},
		"no such pause is waiting": {Answers: answer("ship", "yes")},
		"--arg approve: ":          {Answers: answer("approve", "perhaps")},
	} {
		_, err := tr.invoke(engine.Begin{Changes: changes})
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAnswerOnResumeIsForOneInstanceAndOnRunForAll(t *testing.T) {
	plan := `
		loop "l" {
			max = 2
			pause "ask" { answer = string }
		}`
	tr := try(t, plan, nil)
	tr.run()
	assert.Equal(t, "paused plan-pause at l[2].ask", ending(tr.resume(run.Changes{Answers: answer("ask", "hello")})))
	assert.Equal(t, "completed", ending(try(t, plan, nil).start(run.Settings{Answers: answer("ask", "hello")})))
}

func TestAPauseTimesOut(t *testing.T) {
	tr := try(t, `
		pause "ask" { timeout = "1h" }`, nil)
	tr.run()
	tr.Now = tr.Now.Add(2 * time.Hour)
	assert.Equal(t, "failed timeout at ask", ending(tr.resume(run.Changes{})))
}

func TestReplanKeepsExactlyWhatIsUnchanged(t *testing.T) {
	plan := `
		exec "a" { command = ["%s"] }
		exec "b" {
			command  = ["b"]
			wait_for = [exec.a]
		}
		exec "c" { command = ["c"] }
		loop "l" {
			max      = %d
			until    = round == 3
			wait_for = [exec.c]
			exec "d" { command = ["d"] }
		}`
	tr := try(t, fmt.Sprintf(plan, "a", 2), nil)
	assert.Equal(t, "failed not-converged at l", ending(tr.run()))
	tr.replan(fmt.Sprintf(plan, "A", 3))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.ElementsMatch(t, []string{"a", "b", "l[3].d"}, tr.ran())
}

func TestRedoOfAWorkspaceForksItAfresh(t *testing.T) {
	tr := try(t, relay, script{"a": {writes("a", "1")}, "b": {writes("b", "2"), writes("b", "3")}})
	tr.run()
	delete(tr.Files(""), "a")
	delete(tr.Files(""), "b")
	assert.Equal(t, "paused plan-pause at last", ending(tr.resume(run.Changes{Redo: []ir.Pattern{"two"}})))
	assert.Equal(t, []string{"two.b codex", "qe gemini"}, tr.ran())
	assert.Equal(t, "3", tr.Files("")["b"])
}

func TestInterruptAndDrain(t *testing.T) {
	for _, c := range []struct {
		event   engine.Event
		cancels int
	}{{engine.Interrupt{}, 1}, {engine.Drain{}, 0}} {
		tr := try(t, deploy, nil)
		h, err := tr.History()
		require.NoError(t, err)
		e := engine.New(tr.program, h)
		order := e.Step(tr.Now, engine.Begin{}).Orders[0]
		step := e.Step(tr.Now, c.event)
		assert.Len(t, step.Cancel, c.cancels)
		assert.Nil(t, step.Result)

		step = e.Step(tr.Now, engine.Done{Outcome: effect.Outcome{Status: effect.Status{ID: order.ID}, Result: &effect.CommandResult{Exit: &effect.Exit{}}}})
		assert.Empty(t, step.Orders)
		assert.Equal(t, run.Interrupted, step.Result.Status)
		assert.NotNil(t, h.Instances["build"].Ended, "a result that comes late is kept")
	}
}

// Whichever step a run dies at, it ends as it would have, and repeats no stage
// that had ended.
func TestKilledAtEveryStep(t *testing.T) {
	plan := `
		call "impl" { source = "sub1.plan.hcl" }
		fanout "f" {
			over   = ["x", "y"]
			result = workspace.w.patch
			join   = "settled"
			after  = [call.impl]
			workspace "w" {
				agent "edit" {
					prompt = "go"
					writes = [each.value]
				}
				exec "lint" {
					command    = ["lint"]
					idempotent = true
					after      = [agent.edit]
				}
			}
		}
		apply "land" { patch = fanout.f.results }
		review "qe" { of = [apply.land] }
		output "all" { value = [call.impl.outputs.rounds, apply.land.files, review.qe.model, length(fanout.f.failures)] }`
	callee := `
		loop "l" {
			max   = 3
			until = check.tests.ok
			agent "code" {
				prompt = "go"
				writes = ["src"]
			}
			check "tests" {
				command = ["tests"]
				after   = [agent.code]
			}
		}
		output "rounds" { value = loop.l.rounds }`
	s := script{
		"impl.l[1].code": {writes("src", "1")}, "impl.l[1].tests": {exits(1)}, "impl.l[2].code": {writes("src", "2")},
		"f[0].w.edit": {taking(time.Minute, writes("x", "1"))}, "f[1].w.edit": {writes("y", "1")}, "f[1].w.lint": {exits(1)},
	}
	for fatal := 1; ; fatal++ {
		tr, steps := try(t, plan, s, callee), 0
		tr.Watch = func(engine.Step) bool { steps++; return steps != fatal }
		result, err := tr.invoke(engine.Begin{})
		if killed := err != nil; killed {
			before, err := tr.History()
			require.NoError(t, err)
			result = tr.resume(run.Changes{})
			for _, o := range tr.orders {
				in := before.Instances[o.Stage]
				assert.True(t, in == nil || in.Ended == nil, "step %d: %s ran again", fatal, o.Stage)
			}
		}
		assert.JSONEq(t, `{"all": [2, ["x"], "codex", 1]}`, outputs(t, result), "step %d", fatal)
		assert.Equal(t, sim.Files{"README": "hello\n", "src": "2", "x": "1"}, tr.Files(""), "step %d", fatal)
		assert.Nil(t, tr.Files("f[0].w"), "step %d", fatal)
		if err == nil {
			require.Greater(t, fatal, 20)
			return
		}
	}
}
