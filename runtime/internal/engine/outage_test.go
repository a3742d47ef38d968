package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/sim"
	"dzplan/runtime/run"
)

const oneRoute = `
	agent "a" {
		model    = "claude"
		prompt   = "go"
		attempts = 1
	}`

func TestAShortOutageCostsNoAttempt(t *testing.T) {
	busy := faults(backend.Transient)
	tr := try(t, oneRoute, script{"a": {busy, busy, busy, busy, says("at last")}})
	result := tr.run()
	assert.Equal(t, "completed", ending(result))
	assert.Equal(t, 1, result.Spent.Calls)
}

func TestALongOutageFailsTheStage(t *testing.T) {
	tr := try(t, oneRoute, script{"a": {faults(backend.Transient)}})
	began := tr.Now
	assert.Equal(t, "failed call-failed at a", ending(tr.run()))
	assert.InDelta(t, 6, tr.Now.Sub(began).Minutes(), 1)
}

func TestTheVendorsHintIsHonoured(t *testing.T) {
	limited := faults(backend.Transient)
	limited.Reply.Fault.RetryAfter = 55 * time.Second
	tr := try(t, oneRoute, script{"a": {limited, says("at last")}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.InDelta(t, 55, tr.at(1).Seconds(), 1)
}

func TestScatteredErrorsStayWithinTheTimeout(t *testing.T) {
	cutOff := taking(10*time.Minute, faults(backend.Transient))
	cutOff.Reply.Usage.Output = 100
	tr := try(t, oneRoute, script{"a": []sim.Act{cutOff}})
	began := tr.Now
	result := tr.run()
	assert.Equal(t, "failed timeout at a", ending(result))
	assert.Equal(t, time.Hour, tr.Now.Sub(began))
	assert.Equal(t, run.Spend{Calls: 1, Tokens: 500}, run.Spend{Calls: result.Spent.Calls, Tokens: result.Spent.Tokens})
}

func TestAnOutageDoesNotMoveASession(t *testing.T) {
	first := says("one")
	first.Conversation = "1.session"
	busy := faults(backend.Transient)
	for began, want := range map[string]string{"opus": "b claude:opus", "gemini": "b codex"} {
		tr := try(t, `
		agent "a" {
			model   = "`+began+`"
			session = "s"
			prompt  = "go"
		}
		agent "b" {
			model   = ["opus", "codex"]
			session = "s"
			prompt  = agent.a.text
		}`, script{"a": {first}, "b": {busy, busy, says("two")}})
		assert.Equal(t, "completed", ending(tr.run()))
		assert.Equal(t, want, tr.ran()[3], began)
	}
}
