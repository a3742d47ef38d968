package engine_test

import (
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

const upAndDown = `
exec "up" { command = ["up"] }
agent "code" {
  after  = [exec.up]
  prompt = "Work."
}
exec "test" {
  after      = [agent.code]
  command    = ["test"]
  idempotent = true
}
finally "down" {
  command = ["down"]
  undoes  = [exec.up]
}
`

var slow = taking(10*time.Minute, sim.Act{})

func TestAResumeRepeatsOnlyWhatACleanUpReversed(t *testing.T) {
	tr := try(t, upAndDown+`
pause "ok" { after = [exec.test] }`, script{"test": {exits(1), exits(1), {}}})
	timeline := tr.timeline()
	assert.Equal(t, "failed command-failed at test", ending(tr.run()))
	assert.Equal(t, "up code test down", timeline())

	h, err := tr.History()
	require.NoError(t, err)
	preview := engine.Preview(tr.program, h, run.Changes{})
	assert.Equal(t, []ir.Address{"code"}, preview.Kept)
	assert.Equal(t, []ir.Address{"up", "test", "down"}, preview.Again)

	tr.resume(run.Changes{})
	assert.Equal(t, "up test down", timeline())
	assert.Equal(t, "paused plan-pause at ok", ending(tr.resume(run.Changes{})))
	assert.Equal(t, "up test", timeline())
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("ok", "yes")})))
	assert.Equal(t, "down", timeline())
}

func TestAFinishedBlockIsNotCleanedUpAgain(t *testing.T) {
	tr := try(t, `
call "work" { source = "./sub1.plan.hcl" }
exec "later" {
  after   = [call.work]
  command = ["x"]
}`, script{"later": {exits(1), {}}}, upAndDown)
	timeline := tr.timeline()
	tr.run()
	assert.Equal(t, "work.up work.code work.test work.down later", timeline())
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, "later", timeline())
	tr.resume(run.Changes{Redo: []ir.Pattern{"work.test"}})
	assert.Equal(t, "work.up work.test work.down", timeline())
}

func TestAResumeWarnsIfACleanUpDoesNotSayWhatItReversed(t *testing.T) {
	tr := try(t, `
exec "up" { command = ["up"] }
exec "test" {
  after   = [exec.up]
  command = ["test"]
}
finally "down" { command = ["down"] }`, script{"test": {exits(1), {}}})
	assert.Empty(t, tr.run().Warnings)
	result := tr.resume(run.Changes{})
	assert.Equal(t, []string{"test", "down"}, tr.ran())
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0].Detail, "up did not run again")
}

func TestAnInterruptCleansUpInnermostFirst(t *testing.T) {
	tr := try(t, `
finally "outer" { command = ["down"] }
fanout "each" {
  over     = [1, 2]
  parallel = 1
  workspace "w" {`+upAndDown+`}
}`, script{"test": {slow, slow, {}}, "outer": {exits(1), {}}})
	timeline := tr.timeline()
	tr.interruptAt("each[0].w.test")
	result := tr.run()
	assert.Equal(t, "interrupted", ending(result))
	assert.Equal(t, "each[0].w.up each[0].w.code each[0].w.test each[0].w.down outer", timeline())
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0].Detail, "the clean-up failed: down exited with 1")

	tr.interruptAt("each[0].w.test")
	tr.resume(run.Changes{})
	assert.Equal(t, "each[0].w.up each[0].w.test each[0].w.down outer", timeline())
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
}

func TestAnInterruptLetsACleanUpFinish(t *testing.T) {
	tr := try(t, upAndDown, script{"down": {slow}})
	tr.interruptAt("down")
	assert.Equal(t, "completed", ending(tr.run()))
}

func TestAfterAKillTheNextInvocationCleansUp(t *testing.T) {
	tr := try(t, upAndDown, nil)
	timeline := tr.timeline()
	tr.killAfter("test")
	timeline()
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, "test down", timeline())

	tr = try(t, upAndDown, nil)
	tr.killAfter("up")
	assert.Equal(t, "paused outcome-unknown at up", ending(tr.resume(run.Changes{})))
	assert.Equal(t, []string{"down"}, tr.ran())

	tr = try(t, upAndDown, nil)
	tr.killAfter("test")
	result, err := tr.invoke(engine.Begin{OnlyCleanUp: true})
	require.NoError(t, err)
	assert.Equal(t, "interrupted", ending(result))
	assert.Equal(t, []string{"down"}, tr.ran())
	tr.resume(run.Changes{})
	assert.Equal(t, []string{"up", "test", "down"}, tr.ran())
}

func TestACleanUpOutlastsItsContainersLimits(t *testing.T) {
	for limit, want := range map[string]string{
		`timeout = "1m"`:       "failed timeout at l",
		`budget { calls = 1 }`: "failed budget-exhausted at l",
	} {
		tr := try(t, "loop \"l\" {\nmax = 2\n"+limit+upAndDown+"}", script{"test": {slow}, "down": {slow}})
		assert.Equal(t, want, ending(tr.run()))
		h, err := tr.History()
		require.NoError(t, err)
		assert.Nil(t, h.Instances[tr.orders[len(tr.orders)-1].Stage].Ended.Failure)
		assert.Equal(t, "down", tr.orders[len(tr.orders)-1].Name)
	}
}

func TestACleanUpSeesHowFarItsBlockGot(t *testing.T) {
	tr := try(t, `
exec "up" { command = ["up"] }
exec "test" {
  after   = [exec.up]
  command = ["test"]
}
finally "a_needs_a_value" { command = ["rm", exec.test.stdout] }
finally "b_after" {
  after   = [exec.test]
  command = ["x"]
}
finally "c_undoes" {
  undoes  = [exec.test]
  command = ["x"]
}
finally "d_fails" { command = ["x"] }
finally "e_on_failure" {
  when    = !exec.test.ok
  command = ["x"]
}`, script{"up": {exits(1)}, "d_fails": {exits(2)}})
	result := tr.run()
	assert.Equal(t, "failed command-failed at up", ending(result))
	assert.Equal(t, []string{"up", "d_fails", "e_on_failure"}, tr.ran())
	assert.Len(t, result.Skipped, 3)
	assert.Len(t, result.Warnings, 1)
}

func TestAFailedCleanUpFailsItsBlockAndIsTriedAgain(t *testing.T) {
	tr := try(t, upAndDown, script{"down": {exits(1), {}}})
	assert.Equal(t, "failed command-failed at down", ending(tr.run()))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, []string{"down"}, tr.ran())
}

func TestACleanUpIsHeldToInvariants(t *testing.T) {
	const plan = `
invariant "i" { rule = "every stage[tag=ship] after fresh check" }
check "tests" { command = ["test"] }
finally "push" {
  tags    = ["ship"]
  command = ["push"]
}`
	tr := try(t, plan, script{"tests": {exits(1)}})
	assert.Equal(t, "failed invariant at push", ending(tr.run()))
	assert.Equal(t, []string{"tests"}, tr.ran())

	tr = try(t, plan, script{"tests": {slow}})
	tr.interruptAt("tests")
	assert.Equal(t, "interrupted", ending(tr.run()))
	assert.Equal(t, []string{"tests"}, tr.ran())
}

func TestEveryKillAndInterruptIsCleanedUp(t *testing.T) {
	const plan = `
exec "up" {
  command    = ["up"]
  idempotent = true
}
finally "down" {
  command = ["down"]
  undoes  = [exec.up]
}
service "db" {
  after   = [exec.up]
  command = ["db"]
}
fanout "each" {
  over = [1, 2]
  workspace "w" {
    service "web" { command = ["serve", service.db.port] }
    agent "code" { prompt = "Open ${service.web.port}." }
    check "e2e" {
      after   = [agent.code]
      command = ["test", service.web.port]
    }
    finally "tidy" { command = ["tidy"] }
  }
}`
	for _, kill := range []bool{true, false} {
		for stopAt, stopped := 1, true; stopped; stopAt++ {
			tr := try(t, plan, script{"e2e": {taking(time.Second, sim.Act{})}})
			isUp := false
			untidy := map[ir.Address]bool{}
			tr.BeforeOrder = func(o effect.Order) {
				switch {
				case !effect.TakesServices(o.Effect):
				case o.Name == "up", o.Name == "down":
					isUp = o.Name == "up"
				case o.Name == "tidy":
					delete(untidy, o.Workspace)
				default:
					assert.True(t, isUp, "%s ran after the clean-up; step %d, kill %t", o.Stage, stopAt, kill)
					if o.Workspace != "" {
						untidy[o.Workspace] = true
					}
				}
			}
			steps := 0
			tr.Watch = func(engine.Step) bool {
				steps++
				if steps == stopAt && !kill {
					tr.Send(engine.Interrupt{})
				}
				return steps != stopAt || !kill
			}
			result, err := tr.invoke(engine.Begin{})
			tr.Watch = nil
			stopped = steps > stopAt || err != nil
			if err != nil && stopAt%2 == 0 {
				result, err = tr.invoke(engine.Begin{OnlyCleanUp: true})
				require.NoError(t, err)
			}
			isClean := func() bool { return !isUp && len(untidy) == 0 && tr.RunningServices() == 0 }
			assert.True(t, err != nil || isClean(), "step %d, kill %t", stopAt, kill)
			if result.Status != run.Completed {
				result = tr.resume(run.Changes{})
			}
			assert.Equal(t, "completed", ending(result), "step %d, kill %t", stopAt, kill)
			assert.True(t, isClean(), "step %d, kill %t", stopAt, kill)
		}
	}
}
