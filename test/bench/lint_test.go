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
	compare(tb, 101, b.command(b.dzplan, "lint", "p.plan.hcl"), baseline)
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
	compare(b, 31, afterGC(func() {
		program, diags := compiler.Compile("p.plan.hcl", compiler.Options{Dir: dir})
		require.Empty(b, diags)
		require.Empty(b, lint.Check(program, lint.Options{}).Diagnostics)
	}), afterGC(func() {
		_, diags := hclsyntax.ParseConfig(source, "p.plan.hcl", hcl.InitialPos)
		require.Empty(b, diags)
	}))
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
			compare(tb, 7, b.command(b.dzplan, "lint", "large.plan.hcl"), b.command(b.dzplan, "lint", "small.plan.hcl"))
			b.ReportMetric(b.peak, "peak-MB")
		})
	}
}
