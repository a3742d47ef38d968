//go:build linux || darwin

package bench

import (
	"fmt"
	"testing"
	"time"

	"dzplan/test/testenv"
)

// Each item needs the one before it and one far back, and has an agent, a review and a command that an invariant guards.
const needsPlan = `plan "needs" {}
input "items" { type = number }
fanout "all" {
  over     = range(input.items)
  needs    = each.key == 0 ? [] : [each.key - 1, floor(each.key / 2)]
  parallel = 16
  agent "ask" {
    model  = "opus"
    prompt = "Item ${each.value}."
  }
  review "qe" { of = [agent.ask] }
  gate "approved" { require = review.qe.ok }
  exec "ship" {
    after   = [gate.approved]
    command = [%q]
  }
}
invariant "reviewed" { rule = "every exec after fresh review" }
`

func BenchmarkFanOutWithNeeds1000ItemsAgainst100(tb *testing.B) {
	b := newBench(tb)
	b.write("p.plan.hcl", fmt.Sprintf(needsPlan, testenv.Tool(tb, "true")))
	b.write("p.mock.hcl", `mock "ask" {
  reply { text = "Done." }
}
mock "qe" {
  reply { verdict = { grade = "A" } }
}
`)
	run := func(items int) func() time.Duration {
		return b.command(b.dzplan, "run", "p.plan.hcl", "--mock", "p.mock.hcl", "--arg", fmt.Sprint("items=", items))
	}
	compare(tb, 3, run(1000), run(100)).target(13)
}
