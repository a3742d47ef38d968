package lint_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lint"
	"dzplan/test/testenv"
)

// compileBody compiles a plan from all but its header.
func compileBody(t testing.TB, body string) *ir.Program {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "main.plan.hcl"), "plan \"main\" {}\n"+body)
	program, diags := compiler.Compile("main.plan.hcl", compiler.Options{Dir: dir})
	require.Empty(t, diags)
	return program
}

func rulesOf(report *lint.Report) []string {
	var ids []string
	for _, d := range report.Diagnostics {
		ids = append(ids, d.Rule)
	}
	return ids
}

const repairPlan = `
input "rounds" { default = 3 }
loop "repair" {
  max   = input.rounds
  until = check.tests.ok && review.qe.ok
  agent "code" {
    model   = "opus"
    prompt  = "Write."
    writes  = ["**"]
    timeout = "10m"
    max_usd = 2
  }
  check "tests" {
    command = ["test"]
    after   = [agent.code]
    timeout = "1m"
  }
  review "qe" {
    model    = "codex"
    of       = [agent.code]
    after    = [check.tests]
    attempts = 1
    timeout  = "5m"
    max_usd  = 0.1
  }
}
`

func TestCost(t *testing.T) {
	for name, tc := range map[string]struct {
		plan   string
		inputs map[string]cty.Value
		want   string
	}{
		"a loop": {repairPlan, nil,
			`{"calls":{"min":2,"max":12},"seconds":{"max":6480},"usd":{"max":6.3}}`},
		"with an input": {repairPlan, map[string]cty.Value{"rounds": cty.NumberIntVal(1)},
			`{"calls":{"min":2,"max":4},"seconds":{"max":2160},"usd":{"max":2.1}}`},
		"nothing to pay for": {`pause "p" {}`, nil,
			`{"calls":{"min":0,"max":0},"seconds":{"max":0},"usd":{"max":0}}`},
		"no bound": {`
			loop "l" {
			  agent "a" { prompt = "Go." }
			}`, nil,
			`{"calls":{"min":1,"max":null},"seconds":{"max":null},"usd":{"max":null}}`},
		"items in waves": {`
			fanout "f" {
			  over = range(10)
			  agent "a" { prompt = "Go." }
			}`, nil,
			`{"calls":{"min":10,"max":30},"seconds":{"max":32400},"usd":{"max":null}}`},
		"a container's budget": {`
			fanout "f" {
			  over      = [run.id == "" ? "a" : "b", "c"]
			  timeout   = "1m"
			  budget {
			    calls = 4
			    usd   = 1
			  }
			  agent "a" { prompt = "Go." }
			}`, nil,
			`{"calls":{"min":2,"max":4},"seconds":{"max":60},"usd":{"max":1}}`},
		"one branch or the other": {`
			pause "big" {}
			agent "small" {
			  prompt   = "Go."
			  attempts = 2
			  when     = !pause.big.answer
			}
			agent "large" {
			  prompt   = "Go."
			  attempts = 5
			  when     = pause.big.answer
			}`, nil,
			`{"calls":{"min":1,"max":5},"seconds":{"max":18000},"usd":{"max":null}}`},
		"an early stop": {`
			gate "g" {
			  require = run.id != "idle"
			  stop    = "nothing-to-do"
			}
			agent "a" {
			  prompt = "Go."
			  after  = [gate.g]
			}`, nil,
			`{"calls":{"min":0,"max":3},"seconds":{"max":10800},"usd":{"max":null}}`},
	} {
		got, err := json.Marshal(lint.Check(compileBody(t, tc.plan), lint.Options{Inputs: tc.inputs}).Cost.Spend)
		require.NoError(t, err)
		assert.JSONEq(t, tc.want, string(got), name)
	}
}

func TestCostByStage(t *testing.T) {
	report := lint.Check(compileBody(t, repairPlan), lint.Options{Calls: new(1)})
	got, err := json.Marshal(report.Cost.Stages[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"code","kind":"agent","routes":["claude:opus"],"instances":3,
		"calls":{"min":1,"max":9},"seconds":{"max":5400},"usd":{"max":6}}`, string(got))
	assert.Equal(t, new(1.0), report.Cost.Budget.Calls)
	assert.Equal(t, []string{"budget-too-small"}, rulesOf(report))
}

func TestModelOverrides(t *testing.T) {
	program := compileBody(t, repairPlan)
	with := func(stage ir.Pattern, routes ...string) lint.Options {
		return lint.Options{Models: []ir.Override{{Stage: stage, Routes: routes}}}
	}
	assert.Empty(t, rulesOf(lint.Check(program, with("qe", "gemini"))))
	assert.Equal(t, []string{"same-family-qe"}, rulesOf(lint.Check(program, with("code", "gemini", "codex"))))
	require.ErrorContains(t, lint.Check(program, with("cod", "opus")).ModelError, `did you mean "code"`)
	require.ErrorContains(t, lint.Check(program, with("code", "opsu")).ModelError, `did you mean "opus"`)
	for _, bad := range []lint.Options{with("cod", "opus"), with("code", "opsu")} {
		require.NotContains(t, lint.Check(program, bad).ModelError.Error(), "--", "an embedder has no flags")
	}

	// One round's override leaves the plan's model in the others.
	options := with("repair[2].code", "gemini")
	options.Models = append(options.Models, ir.Override{Stage: "qe", Routes: []string{"haiku"}})
	assert.Equal(t, []string{"same-family-qe"}, rulesOf(lint.Check(program, options)))
	options.AllowSameFamily = true
	assert.Empty(t, rulesOf(lint.Check(program, options)))
}

func TestRequirements(t *testing.T) {
	program := compileBody(t, `
		input "land" { default = false }
		pause "count" { answer = number }
		fanout "race" {
		  over = { a = "opus", b = "codex" }
		  join = "any"
		  agent "try" {
		    model  = each.value
		    prompt = "Go."
		  }
		}
		agent "maybe" {
		  prompt = "Go."
		  when   = pause.count.answer > 1
		}
		workspace "w" {
		  when = input.land
		  agent "off" { prompt = "Go." }
		}`)
	report := lint.Check(program, lint.Options{})
	var rows []string
	for _, d := range report.Dispatches {
		rows = append(rows, fmt.Sprintf("%s %v automatic=%t never=%t optional=%t tolerated=%t", d.Address, d.Routes, d.Automatic, d.Never, d.Optional, d.Tolerated))
	}
	assert.ElementsMatch(t, []string{
		"race[a].try [claude:opus] automatic=false never=false optional=false tolerated=true",
		"race[b].try [codex] automatic=false never=false optional=false tolerated=true",
		"maybe [claude codex gemini] automatic=true never=false optional=true tolerated=false",
		"w.off [claude codex gemini] automatic=true never=true optional=true tolerated=false",
	}, rows)
	require.Len(t, report.Pauses, 1)
	assert.Equal(t, "count number", report.Pauses[0].Name+" "+report.Pauses[0].Answer.String())
	assert.False(t, report.NeedsGit)
	assert.True(t, lint.Check(program, lint.Options{Inputs: map[string]cty.Value{"land": cty.True}}).NeedsGit)
}

func TestBreachHasItsPath(t *testing.T) {
	report := lint.Check(compileBody(t, repairPlan+`
		agent "tidy" {
		  prompt = "Tidy."
		  writes = ["**"]
		  after  = [loop.repair]
		}
		exec "ship" {
		  command = ["ship"]
		  after   = [agent.tidy]
		}
		invariant "reviewed" { rule = "every exec after fresh review" }`), lint.Options{})
	assert.Equal(t, []lint.Breach{{Invariant: "reviewed", Path: []ir.Address{"repair.qe", "tidy", "ship"}}}, report.Breaches)
}
