package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/retry"
	"dzplan/runtime/run"
)

const opusWrites = `
agent "code" {
  model  = "opus"
  prompt = "x"
  writes = ["**"]
}
`

const formats = `
exec "format" {
  command = ["x"]
  after   = [agent.code]
}
`

// tryLoggedOut makes a trial in which the check finds no login for the backends.
func tryLoggedOut(t *testing.T, plan string, names ...string) *trial {
	tr := try(t, plan, script{"code": {writes("a", "1")}})
	tr.BackendFaults = map[string]*backend.Fault{}
	for _, name := range names {
		tr.BackendFaults[name] = &backend.Fault{Class: backend.Login, Detail: "log in"}
	}
	for _, b := range tr.program.ReserveRoutes() {
		delete(tr.backends, b.Backend)
	}
	return tr
}

func (tr *trial) runWith(begin engine.Begin) run.Result {
	result, err := tr.invoke(begin)
	require.NoError(tr.t, err)
	return result
}

func reviewWith(attrs string) string { return "review \"qe\" {\n" + attrs + "\n}\n" }

func TestPreflight(t *testing.T) {
	const byCodex = "of = [agent.code]\nmodel = \"codex\"\n"
	const paused = "paused route-unavailable at qe"
	asPlanned := []string{"code claude:opus", "qe codex"}
	for name, c := range map[string]struct {
		plan, ending, warning string
		ran                   []string
	}{
		"a named reviewer":                {plan: reviewWith(byCodex), ending: paused},
		"only the author's family works":  {plan: reviewWith("of = [agent.code]"), ending: paused},
		"the author is an earlier writer": {plan: reviewWith("after = [agent.code]"), ending: paused},
		"in a workspace":                  {plan: "workspace \"w\" {\n" + reviewWith(byCodex) + "}", ending: "paused route-unavailable at w.qe"},
		"after a check": {
			plan: "check \"c\" {\ncommand = [\"x\"]\nafter = [agent.code]\n}\n" + reviewWith(byCodex+"when = check.c.ok"), ending: paused,
		},
		"after a command": {plan: formats + reviewWith(byCodex+"after = [exec.format]"), ending: paused},
		"the stage has a key of its own": {
			plan: reviewWith(byCodex + `env = { CODEX_API_KEY = "k" }`), ran: asPlanned, warning: "qe may not be able to run",
		},
		"a debt is allowed": {
			plan: reviewWith("of = [agent.code]\nsame_family = \"debt\""), ran: asPlanned,
		},
		"it is switched off": {plan: reviewWith(byCodex + "when = false"), ran: asPlanned[:1]},
		"it may be skipped": {
			plan: reviewWith(byCodex + `when = agent.code.text == "risky"`), ran: asPlanned[:1], warning: "qe may not be able to run",
		},
		"a gate may stop the run": {
			plan: "gate \"g\" {\nrequire = agent.code.text == \"go\"\nstop = \"early\"\n}\n" + reviewWith(byCodex+"after = [gate.g]"),
			ran:  asPlanned[:1], warning: "qe may not be able to run",
		},
		"a fanout may be empty": {
			plan: "fanout \"f\" {\nover = agent.code.text == \"go\" ? [1] : []\nmax_items = 1\n" + reviewWith(byCodex) + "}",
			ran:  asPlanned[:1], warning: "qe may not be able to run",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := tryLoggedOut(t, opusWrites+c.plan, "codex", "gemini")
			result := tr.runWith(engine.Begin{Preflight: true})
			assert.ElementsMatch(t, c.ran, tr.ran())
			if c.ending != "" {
				require.Equal(t, c.ending, ending(result))
				assert.Contains(t, result.Holds[0].Detail, "codex: login: log in")
				tr.BackendFaults = nil
				result = tr.runWith(engine.Begin{Preflight: true})
			}
			assert.Equal(t, "completed", ending(result))
			if c.warning != "" {
				require.Len(t, result.Warnings, 1)
				assert.Contains(t, result.Warnings[0].Detail, c.warning)
			}
		})
	}
}

func (tr *trial) logInAtFirstCommand() {
	tr.BeforeOrder = func(o effect.Order) {
		if commandOf(o) != nil {
			tr.BackendFaults = nil
		}
	}
}

func TestACommandMayLogIn(t *testing.T) {
	for name, attrs := range map[string]string{
		"login":   "command = [\"x\"]\nafter = [agent.code]",
		"prepare": "command = [\"codex\", \"login\"]\nafter = [agent.code]",
		"setup":   "command = [\"x\"]",
	} {
		review := reviewWith("model = \"codex\"\nafter = [agent.code, exec." + name + "]")
		tr := tryLoggedOut(t, opusWrites+"exec \""+name+"\" {\n"+attrs+"\n}\n"+review, "codex")
		tr.logInAtFirstCommand()
		assert.Equal(t, "completed", ending(tr.runWith(engine.Begin{Preflight: true})), name)
	}
}

func TestAPauseDoesNotHideAMissingLogin(t *testing.T) {
	tr := tryLoggedOut(t, opusWrites+"pause \"p\" { after = [agent.code] }\n"+reviewWith("model = \"codex\"\nafter = [pause.p]"), "codex")
	assert.Equal(t, "paused route-unavailable at qe", ending(tr.runWith(engine.Begin{Preflight: true})))
	assert.Empty(t, tr.ran())
}

func TestAResumeTrustsACommandToLogIn(t *testing.T) {
	tr := tryLoggedOut(t, opusWrites+formats+reviewWith("model = \"codex\"\nafter = [exec.format]"), "codex")
	paused := tr.runWith(engine.Begin{Preflight: true})
	require.Equal(t, "paused route-unavailable at qe", ending(paused))
	assert.Contains(t, paused.Holds[0].Detail, "if an earlier stage will log in, resume to go on")
	assert.Empty(t, tr.ran())
	tr.logInAtFirstCommand()
	assert.Equal(t, "completed", ending(tr.runWith(engine.Begin{Preflight: true})))
}

func TestARouteThatFailedTheCheckIsTriedLast(t *testing.T) {
	tr := tryLoggedOut(t, opusWrites+reviewWith("of = [agent.code]"), "codex")
	tr.script["qe"] = append(tr.script["qe"], faults(backend.UsageLimit), grades("A"))
	result := tr.runWith(engine.Begin{Preflight: true})
	assert.Equal(t, []string{"code claude:opus", "qe gemini", "qe codex"}, tr.ran())
	require.Len(t, result.Warnings, 1)
	assert.Equal(t, "gemini is tried first, because codex failed its check: log in", result.Warnings[0].Detail)
}

func TestRememberedLimits(t *testing.T) {
	const twoRoutes = "agent \"a\" {\nmodel = [\"sonnet\", \"codex\"]\nprompt = \"x\"\n}\n"
	near := retry.Limit{Quota: "five_hour", Used: 0.95}
	spent := retry.Limit{Used: 1}
	for name, c := range map[string]struct {
		plan   string
		limits map[string]retry.Limit
		reset  bool
		want   string
	}{
		"near":              {plan: twoRoutes, limits: map[string]retry.Limit{"claude": near}, want: "a codex"},
		"reset":             {plan: twoRoutes, limits: map[string]retry.Limit{"claude": spent}, reset: true, want: "a claude:sonnet"},
		"near before spent": {plan: twoRoutes, limits: map[string]retry.Limit{"claude": spent, "codex": near}, want: "a codex"},
		"all spent":         {plan: twoRoutes, limits: map[string]retry.Limit{"claude": spent, "codex": spent}, want: "a claude:sonnet"},
		"another model's":   {plan: twoRoutes, limits: map[string]retry.Limit{"claude": {Quota: "seven_day_opus", Used: 1}}, want: "a claude:sonnet"},
		"not at the cost of a debt": {
			plan:   opusWrites + reviewWith("of = [agent.code]\nsame_family = \"debt\""),
			limits: map[string]retry.Limit{"codex": spent, "gemini": spent}, want: "qe codex",
		},
		"nor of a known family": {
			plan: opusWrites + reviewWith("of = [agent.code]\nmodel = [\"codex\", \"hub\"]") +
				"backend \"hub\" {\nprotocol = \"acp\"\ncommand = [\"x\"]\nfamily = \"by-model\"\n}",
			limits: map[string]retry.Limit{"codex": spent}, want: "qe codex",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := tryLoggedOut(t, c.plan)
			limits := map[string]retry.Limits{}
			for name, limit := range c.limits {
				limit.Until = tr.Now.Add(time.Hour)
				limits[name] = retry.Limits{limit}
			}
			if c.reset {
				tr.Now = tr.Now.Add(time.Hour)
			}
			result := tr.runWith(engine.Begin{Limits: limits})
			assert.Equal(t, c.want, tr.ran()[len(tr.ran())-1])
			assert.Equal(t, c.want == "a codex", len(result.Warnings) == 1, "it says why")
		})
	}
}

func TestAQuotaChangesTheOrderWithinARun(t *testing.T) {
	nearlySpent := says("done")
	nearlySpent.Reply.Quotas = []backend.Quota{{Name: "five_hour", Used: 0.93}}
	tr := try(t, `
	agent "a" {
	  model  = "opus"
	  prompt = "x"
	}
	agent "b" {
	  model  = ["opus", "codex"]
	  prompt = agent.a.text
	}`, script{"a": {nearlySpent}})
	result := tr.runWith(engine.Begin{Limits: map[string]retry.Limits{}})
	assert.Equal(t, []string{"a claude:opus", "b codex"}, tr.ran())
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0].Detail, "claude:opus has used 93% of its five_hour quota")
}

func TestAConfinedCustomDriverIsFoundBeforeAnyCall(t *testing.T) {
	const own = "backend \"own\" {\nprotocol = \"custom\"\nfamily = \"own\"\n}\n"
	for attrs, ran := range map[string][]string{
		`model = "own"`:                             {"code claude:opus", "format", "qe own"},
		`model = "own"` + "\nsandbox {}":            {},
		`model = ["own", "codex"]` + "\nsandbox {}": {"code claude:opus", "format", "qe codex"},
	} {
		tr := tryLoggedOut(t, own+opusWrites+formats+reviewWith("after = [exec.format]\n"+attrs))
		result := tr.runWith(engine.Begin{Preflight: true})
		assert.Equal(t, ran, tr.ran(), attrs)
		if len(ran) == 0 {
			require.Equal(t, "paused route-unavailable at qe", ending(result))
			assert.Contains(t, result.Holds[0].Detail, "the sandbox cannot confine a custom driver")
		}
	}
}
