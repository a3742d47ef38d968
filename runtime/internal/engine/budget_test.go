package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/run"
)

func budgeted(limit, stages string) string {
	return "plan \"p\" {\nbudget { " + limit + " }\n}\n" + stages
}

func TestThePlansBudgetPausesAndHoldsAcrossResumes(t *testing.T) {
	for limit, extra := range map[string]run.Extra{"calls = 2": {Calls: 1}, "usd = 0.5": {USD: 1}, "tokens = 200": {Tokens: 1}} {
		tr := try(t, budgeted(limit, `
			loop "l" {
				max = 3
				agent "a" { prompt = "go" }
			}`), script{"a": {costing(0.25, says("ok"))}})
		assert.Equal(t, "paused budget-exhausted at l[3].a", ending(tr.run()), limit)
		assert.Equal(t, "paused budget-exhausted at l[3].a", ending(tr.resume(run.Changes{})), limit)
		result := tr.resume(run.Changes{Extra: extra})
		assert.Equal(t, "completed", ending(result), limit)
		assert.Equal(t, run.Spend{Calls: 3, Tokens: 300, Reported: 0.75}, result.Spent, limit)
	}
}

func TestAContainersBudgetFailsTheContainer(t *testing.T) {
	plan := `
		loop "l" {
			max           = 5
			allow_failure = %v
			budget { %s }
			agent "a" {
				prompt        = "go"
				allow_failure = true
			}
		}
		pause "then" { wait_for = [loop.l] }`
	for _, limit := range []string{"calls = 2", `time = "90s"`} {
		s := script{"a": {taking(time.Minute, says("ok"))}}
		assert.Equal(t, "failed budget-exhausted at l", ending(try(t, fmt.Sprintf(plan, false, limit), s).run()), limit)

		tr := try(t, fmt.Sprintf(plan, true, limit), s)
		assert.Equal(t, "paused plan-pause at then", ending(tr.run()), limit)
		assert.Len(t, tr.ran(), 2, limit)
		assert.Equal(t, "completed", ending(tr.resume(run.Changes{Answers: answer("then", "y")})), limit)
		assert.Empty(t, tr.ran(), limit)
	}
}

func TestACalleesBudgetHolds(t *testing.T) {
	tr := try(t, `
		call "c" { source = "sub1.plan.hcl" }`, nil, budgeted("calls = 2", fmt.Sprintf(scan, "settled")))
	result := tr.run()
	assert.Equal(t, "failed budget-exhausted at c", ending(result))
	assert.Equal(t, 2, result.Spent.Calls)
}

func TestAContainersTimeoutStopsItsStages(t *testing.T) {
	tr := try(t, `
		loop "l" {
			max     = 1
			timeout = "1m"
			exec "e" { command = ["e"] }
		}`, script{"e": {taking(time.Hour, exits(0)), exits(0)}})
	began := tr.Now
	assert.Equal(t, "failed timeout at l", ending(tr.run()))
	assert.Equal(t, time.Minute, tr.Now.Sub(began))
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{})))
}

func TestOutOfTimeStopsOnlyWhatCanBeRepeated(t *testing.T) {
	tr := try(t, budgeted(`time = "1m"`, `
		agent "a" { prompt = "go" }
		exec "deploy" { command = ["deploy"] }`),
		script{"a": {taking(30*time.Minute, says("ok"))}, "deploy": {taking(2*time.Minute, exits(0))}})
	result := tr.run()
	assert.Equal(t, "paused budget-exhausted at a", ending(result))
	assert.Equal(t, run.LimitTime, result.Holds[0].Limit)

	tr.Now = tr.Now.Add(24 * time.Hour) // parked time is free
	assert.Equal(t, "completed", ending(tr.resume(run.Changes{Extra: run.Extra{Time: time.Hour}})))
	assert.Equal(t, []string{"a claude"}, tr.ran())
}

const fourCalls = `
	fanout "f" {
		over = [1, 2, 3, 4]
		agent "a" {
			model  = "claude"
			prompt = "go"
		}
	}`

func TestParallelCallsHoldAnEstimate(t *testing.T) {
	tr := try(t, budgeted("usd = 0.12", fourCalls), script{"a": {taking(time.Minute, costing(0.01, says("ok")))}})
	assert.Equal(t, "completed", ending(tr.run()))
	assert.Equal(t, []time.Duration{0, time.Minute}, []time.Duration{tr.at(1), tr.at(2)})
	assert.InDelta(t, 0.07, callOf(tr.orders[0]).MaxUSD, 1e-9, "the cap less what the other call holds")
	assert.InDelta(t, 0.07, callOf(tr.orders[1]).MaxUSD, 1e-9)
}

func TestOneUnpricedCallAtATimeUnderADollarCap(t *testing.T) {
	tr := try(t, budgeted("usd = 100", fourCalls), script{"a": {taking(time.Minute, says("ok"))}})
	tr.backends["claude"] = backend.Status{Installed: true, Metered: true}
	assert.Equal(t, run.Spend{Calls: 4, Unpriced: 4}, tr.run().Spent)
	assert.Equal(t, 3*time.Minute, tr.at(3))
}

func TestASubscriptionCostsNoCash(t *testing.T) {
	tr := try(t, budgeted("usd = 0.01", fourCalls), script{"a": {costing(1, says("ok"))}})
	tr.backends["claude"] = backend.Status{Installed: true}
	result := tr.run()
	assert.Equal(t, "completed", ending(result))
	assert.Equal(t, run.Spend{Calls: 4, Tokens: 400, Subscription: 4}, result.Spent)
}

func TestAPriceGivesAnEstimate(t *testing.T) {
	act := says("ok")
	act.Reply.Usage = backend.Usage{Input: 1_000_000, Output: 500_000}
	tr := try(t, `
		backend "codex" { price = { input = 1, output = 4 } }
		agent "a" {
			model  = "codex"
			prompt = "go"
		}
		output "usd" { value = agent.a.usd }`, script{"a": {act}})
	result := tr.run()
	assert.JSONEq(t, `{"usd": 3}`, outputs(t, result))
	assert.Equal(t, run.Spend{Calls: 1, Tokens: 1_500_000, Estimated: 3}, result.Spent)
}

func TestMaxUSDCapsAStagesCallsTogether(t *testing.T) {
	tr := try(t, `
		agent "a" {
			model   = "opus"
			prompt  = "go"
			max_usd = 1
		}`, script{"a": {costing(0.75, says(""))}})
	assert.Equal(t, "failed budget-exhausted at a", ending(tr.run()))
	require.Len(t, tr.orders, 2)
	assert.InDelta(t, 0.25, callOf(tr.orders[1]).MaxUSD, 1e-9)
}
