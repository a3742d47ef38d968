//go:build linux || darwin

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/lint"
	"dzplan/test/testenv"
)

// repeat returns head, followed by format with each i from 1 below n as %[1]d and i-1 as %[2]d.
func repeat(head string, n int, format string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := 1; i < n; i++ {
		fmt.Fprintf(&text, format, i, i-1)
	}
	return text.String()
}

func agentChain(n int) string {
	const rest = `
  model  = "opus"
  output = object({ summary = string, score = number })
}
`
	return repeat("plan \"chain\" {}\nagent \"s0\" {\n  prompt = \"Begin.\""+rest, n,
		"agent \"s%[1]d\" {\n  prompt = \"Improve on ${agent.s%[2]d.output.summary}.\""+rest)
}

func wideWriters(n int) string {
	return repeat("plan \"wide\" {}\n", n+1, `agent "s%[1]d" {
  model  = "opus"
  prompt = "Write part %[1]d."
  writes = ["parts/%[2]d/**"]
}
`)
}

func BenchmarkLint30StagesAgainstActionlint(tb *testing.B) {
	actionlint := testenv.Tool(tb, "actionlint")
	b := newBench(tb)
	b.write("p.plan.hcl", agentChain(30))
	b.write(".github/workflows/w.yml", repeat(`on: push
jobs:
  s0:
    runs-on: ubuntu-latest
    outputs:
      summary: begin
    steps:
      - run: echo begin
`, 30, `  s%[1]d:
    needs: s%[2]d
    runs-on: ubuntu-latest
    outputs:
      summary: ${{ steps.work.outputs.summary }}
    steps:
      - id: work
        run: echo "${{ needs.s%[2]d.outputs.summary }}"
`))
	baseline := b.command(actionlint, "-shellcheck=", "-pyflakes=", ".github/workflows/w.yml")
	tb.Run("release", func(tb *testing.B) {
		compare(tb, 101, b.command(b.dzplan, "lint", "p.plan.hcl"), baseline).target(2)
	})
	tb.Run("cgo", func(tb *testing.B) {
		testenv.Tool(tb, "cc")
		compare(tb, 101, b.command(build(tb, "dzplan", true), "lint", "p.plan.hcl"), baseline).target(2.4)
	})
}

func BenchmarkLint60OptionalFlagsAgainstAPlainPlan(tb *testing.B) {
	b := newBench(tb)
	b.write("flags.plan.hcl", repeat("plan \"p\" {}\nlocals { l0 = [\"make\"] }\nexec \"e\" { command = local.l60 }\n", 61,
		`input "f%[1]d" { default = true }
locals { l%[1]d = input.f%[1]d ? concat(local.l%[2]d, ["-f%[1]d"]) : local.l%[2]d }
`))
	b.write("plain.plan.hcl", commandChain(1, "make"))
	compare(tb, 21, b.command(b.dzplan, "lint", "flags.plan.hcl"), b.command(b.dzplan, "lint", "plain.plan.hcl")).target(5)
}

func BenchmarkLint24CheckOrReviewPairsAgainstAPlainPlan(tb *testing.B) {
	b := newBench(tb)
	b.write("pairs.plan.hcl", repeat(`plan "p" {}
agent "write" {
  model  = "opus"
  prompt = "Write."
  writes = ["**"]
}
gate "all" { require = `+repeat("true", 25, " && (check.c%[1]d.ok || review.r%[1]d.ok)")+" }\n", 25, `check "c%[1]d" {
  after   = [agent.write]
  command = ["true"]
}
review "r%[1]d" {
  of   = [agent.write]
  when = !check.c%[1]d.ok
}
`))
	b.write("plain.plan.hcl", commandChain(50, "true"))
	compare(tb, 21, b.command(b.dzplan, "lint", "pairs.plan.hcl"), b.command(b.dzplan, "lint", "plain.plan.hcl")).target(5)
}

func BenchmarkLint1000StagesAgainstParsing(b *testing.B) {
	source := []byte(agentChain(1000))
	dir := b.TempDir()
	testenv.WriteFile(b, dir+"/p.plan.hcl", string(source))
	afterGC := func(work func()) func() time.Duration {
		return func() time.Duration {
			runtime.GC() // so that neither pays for the other's garbage
			return timed(work)
		}
	}
	compare(b, 21, afterGC(func() {
		program, diags := compiler.Compile("p.plan.hcl", compiler.Options{Dir: dir})
		require.Empty(b, diags)
		require.Empty(b, lint.Check(program, lint.Options{}).Diagnostics)
	}), afterGC(func() {
		_, diags := hclsyntax.ParseConfig(source, "p.plan.hcl", hcl.InitialPos)
		require.Empty(b, diags)
	})).target(2.5)
}

func BenchmarkLint10000StagesAgainst1000(tb *testing.B) {
	for _, shape := range []struct {
		name string
		plan func(int) string
	}{{"chain", agentChain}, {"writers", wideWriters}} {
		tb.Run(shape.name, func(tb *testing.B) {
			b := newBench(tb)
			b.write("large.plan.hcl", shape.plan(10_000))
			b.write("small.plan.hcl", shape.plan(1000))
			compare(tb, 3, b.command(b.dzplan, "lint", "large.plan.hcl"), b.command(b.dzplan, "lint", "small.plan.hcl")).target(13)
			atMost(tb, "peak-MB", b.peak, 400)
		})
	}
}
