package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

// timeline returns a function that lists the calls, commands, starts and stops since it was last called.
func (tr *trial) timeline() func() string {
	var events []string
	tr.BeforeOrder = func(o effect.Order) {
		switch o.Effect.(type) {
		case *effect.Service:
			events = append(events, "+"+string(o.Stage))
		case *effect.StopService:
			events = append(events, "-"+string(o.Stage))
		case *effect.Call, *effect.Command:
			events = append(events, string(o.Stage))
		}
	}
	return func() string {
		defer func() { events = nil }()
		return strings.Join(events, " ")
	}
}

// interruptAt sends an interrupt as soon as a stage's command or call has begun.
func (tr *trial) interruptAt(stage ir.Address) {
	tr.Watch = func(step engine.Step) bool {
		for _, o := range step.Orders {
			if o.Stage == stage && effect.TakesServices(o.Effect) {
				tr.Send(engine.Interrupt{})
				tr.Watch = nil
			}
		}
		return true
	}
}

const webService = `service "web" { command = ["serve"] }` + "\n"

func TestAServiceRunsFromItsFirstUserToItsLast(t *testing.T) {
	tr := try(t, webService+`
service "idle" { command = ["serve"] }
exec "before" { command = ["a"] }
exec "first" {
  after   = [exec.before]
  command = ["curl", "localhost:${service.web.port}", format("%v", service.web.port), jsonencode([service.web.log])]
}
exec "last" {
  after   = [exec.first]
  uses    = [service.web]
  command = ["b"]
}
exec "later" {
  after   = [exec.last]
  command = ["c"]
}`, script{"web": {{Exit: effect.Exit{Log: "\"up\"\n"}}}})
	timeline := tr.timeline()
	result := tr.run()
	assert.Equal(t, "completed", ending(result))
	assert.Equal(t, "before +web first last later -web", timeline())
	assert.Equal(t, []string{"curl", "localhost:8001", "8001", `["\"up\"\n"]`}, commandOf(tr.orders[2]).Argv)
}

func TestAResumeStartsAServiceOnlyForAUserThatMustRun(t *testing.T) {
	tr := try(t, webService+`
agent "look" { prompt = "Open port ${service.web.port}." }
pause "one" { after = [agent.look] }
check "e2e" {
  after   = [pause.one]
  command = ["test", service.web.port]
}
pause "two" { after = [check.e2e] }`, nil)
	timeline := tr.timeline()
	assert.Equal(t, "paused plan-pause at one", ending(tr.run()))
	assert.Equal(t, "+web look -web", timeline())
	assert.Equal(t, "paused plan-pause at one", ending(tr.resume(run.Changes{})))
	assert.Empty(t, timeline())
	assert.Equal(t, "paused plan-pause at two", ending(tr.resume(run.Changes{Answers: answer("one", "yes")})))
	assert.Equal(t, "+web e2e -web", timeline())
	assert.Equal(t, []string{"test", "8002"}, commandOf(tr.orders[1]).Argv, "the port is a new one")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("two", "yes")})))
	assert.Empty(t, timeline())
}

func TestServicesInContainers(t *testing.T) {
	tr := try(t, `
service "db" { command = ["db"] }
loop "twice" {
  max = 2
  service "app" { command = ["app", service.db.port] }
  call "probe" {
    source = "./sub1.plan.hcl"
    inputs = { port = service.app.port }
  }
}
fanout "each" {
  over     = ["a", "b"]
  parallel = 1
  after    = [loop.twice]
  workspace "w" {
    service "own" { command = ["app"] }
    exec "hit" { command = ["curl", service.own.port] }
  }
}`, nil, `
input "port" { type = number }
exec "hit" { command = ["curl", input.port] }`)
	timeline := tr.timeline()
	assert.Equal(t, "completed", ending(tr.run()))
	events := timeline()
	assert.Contains(t, events, "+db +twice[1].app twice[1].probe.hit -twice[1].app +twice[2].app twice[2].probe.hit -twice[2].app")
	assert.Contains(t, events, "+each[1].w.own each[1].w.hit -each[1].w.own")
	assert.Equal(t, 1, strings.Count(events, "-db"))
	assert.Zero(t, tr.RunningServices())
}

func TestUsersShareTheFailureOfAStart(t *testing.T) {
	tr := try(t, webService+`
exec "a" { command = ["curl", service.web.port] }
exec "b" { command = ["curl", service.web.port] }`, script{"web": {exits(3), taking(time.Hour, sim.Act{}), {}}})
	timeline := tr.timeline()
	assert.Equal(t, "failed service-failed at web", ending(tr.run()))
	assert.Equal(t, "+web", timeline())
	assert.Contains(t, tr.resume(run.Changes{}).Failure.Detail, "not ready within 2m0s")
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, "+web +web a b -web", timeline())
}

func TestAServiceRestartsForChangedFiles(t *testing.T) {
	const users = `
agent "code" {
  uses   = [service.web]
  prompt = "Work."
  writes = ["main.go"]
}
check "e2e" {
  after   = [agent.code]
  uses    = [service.web]
  command = ["test"]
}
exec "ship" {
  after   = [check.e2e]
  command = ["ship"]
}
`
	const fresh = `invariant "tested" { rule = "every exec after fresh check" }`
	restartingOn := func(globs string) string {
		return "service \"web\" {\ncommand = [\"serve\"]\nrestart_on = " + globs + "\n}\n"
	}
	for plan, starts := range map[string]int{
		webService + users:                 1,
		webService + users + fresh:         2,
		restartingOn(`["*.go"]`) + users:   2,
		restartingOn(`["*.css"]`) + users:  1,
		restartingOn(`[]`) + users + fresh: 1,
	} {
		tr := try(t, plan, script{"code": {writes("main.go", "new\n")}})
		timeline := tr.timeline()
		assert.Equal(t, "completed", ending(tr.run()), plan)
		assert.Equal(t, starts, strings.Count(timeline(), "+web"), plan)
	}
}

func TestAServiceIsNoWayRoundTheGuarantees(t *testing.T) {
	const user = `
agent "code" {
  model  = "opus"
  uses   = [service.web]
  prompt = "Work."
  writes = ["main.go"]
}
`
	stray := writes("main.go", "new\n")
	stray.Writes["stray"] = "x\n"
	assert.Equal(t, "failed undeclared-write at code", ending(try(t, webService+user, script{"code": {stray}}).run()))

	tr := try(t, webService+user+`invariant "i" { rule = "every service after review" }`, nil)
	assert.Equal(t, "failed invariant at code", ending(tr.run()))
	assert.Empty(t, tr.ran())

	tr = try(t, `
invariant "i" { rule = "every service after fresh review" }
review "qe" { subject = { plan = "A plan." } }
service "web" {
  after   = [review.qe]
  command = ["serve"]
}`+user, nil)
	assert.Contains(t, tr.run().Failure.Detail, "no stage that uses it may write main.go")

	// What it writes has the authors of what it was given.
	tr = try(t, `
agent "draft" {
  model  = "opus"
  prompt = "Draft."
}
service "web" { command = ["serve", agent.draft.text] }
exec "hit" { command = ["curl", service.web.port] }
review "qe" {
  model = "sonnet"
  after = [exec.hit]
}`, script{"web": {writes("page.html", "done\n")}})
	assert.Equal(t, "failed same-family-qe at qe", ending(tr.run()))
}

func TestAUsageLimitStopsTheServiceAndLeavesTheCleanUp(t *testing.T) {
	tr := try(t, webService+`
finally "down" { command = ["down"] }
agent "code" {
  model  = "opus"
  prompt = "Open ${service.web.port}."
}`, script{"code": {faults(backend.UsageLimit), says("done")}})
	timeline := tr.timeline()
	assert.Equal(t, "paused route-unavailable at code", ending(tr.run()))
	assert.Equal(t, "+web code -web", timeline())
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
	assert.Equal(t, "+web code -web down", timeline())
}

// A write in the service's script stands for a person's edit while it starts.
func TestAVerdictNeedsAServiceThatStartedOnItsFiles(t *testing.T) {
	const plan = webService + `
invariant "tested" { rule = "every exec after fresh check" }
check "e2e" {
  uses    = [service.web]
  command = ["test"]
}
exec "ship" {
  after   = [check.e2e]
  command = ["ship"]
}`
	tr := try(t, plan, script{"web": {writes("README", "edited\n"), {}}})
	timeline := tr.timeline()
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Regexp(t, `^\+web -web \+web e2e `, timeline())

	tr = try(t, plan, script{"web": {writes("README", "1\n"), writes("README", "2\n"), writes("README", "3\n")}})
	result := tr.run()
	assert.Equal(t, "failed service-failed at e2e", ending(result))
	assert.Contains(t, result.Failure.Detail, "README changed each time that service web started")
	assert.NotContains(t, tr.ran(), "e2e")
}

func TestAnEditBesideAServiceMakesVerdictsStale(t *testing.T) {
	for _, declared := range []string{`[]`, `["README"]`} {
		tr := try(t, `
invariant "judged" { rule = "every exec[tag=ship] after fresh review" }
service "web" {
  command = ["serve"]
  writes  = `+declared+`
}
exec "first" { command = ["curl", service.web.port] }
review "qe" { after = [exec.first] }
exec "last" {
  after   = [review.qe]
  command = ["curl", service.web.port]
}
exec "ship" {
  after   = [exec.last]
  tags    = ["ship"]
  command = ["ship"]
}`, script{"first": {writes("a", "1\n")}})
		tr.BeforeOrder = func(o effect.Order) {
			if o.Stage == "last" && commandOf(o) != nil {
				tr.Files("")["README"] = "edited\n"
			}
		}
		assert.Equal(t, "paused stale-evidence at ship", ending(tr.run()), declared)
	}
}

func TestAServiceDoesNotHideAPossibleAuthor(t *testing.T) {
	work := writes("main.go", "new\n")
	work.Writes["gen/page.html"] = "by the agent\n"
	tr := try(t, `
service "web" {
  command = ["serve"]
  writes  = ["gen/**"]
}
agent "code" {
  model  = "opus"
  prompt = "Open ${service.web.port}."
  writes = ["main.go"]
}
review "qe" {
  after  = [agent.code]
  covers = ["gen/**"]
}`, script{"code": {work}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Contains(t, tr.ran(), "qe codex")
}
