//go:build linux || darwin

package bench

// Each of these compares an input with one of a tenth of its size.

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

const tenfoldTarget = 15

const concatLoop = `loop "all" {
  max = input.n
  state "seen" {
    initial = []
    next    = concat(state.seen, ["item ${round}"])
  }
  gate "counted" { require = length(state.seen) == round - 1 }
}
`

func BenchmarkRun3000ItemsAgainst300(tb *testing.B) {
	for _, shape := range []struct{ name, stages string }{
		{"contains", `locals {
  names  = [for i in range(input.n) : "name-${i}"]
  wanted = toset(local.names)
}
fanout "all" {
  over = local.names
  gate "known" { require = contains(local.wanted, each.value) }
}
`},
		{"concat", concatLoop},
	} {
		tb.Run(shape.name, func(tb *testing.B) {
			b := newBench(tb)
			b.write("p.plan.hcl", "plan \"p\" {}\ninput \"n\" { type = number }\n"+shape.stages)
			run := func(n string) func() time.Duration { return b.freshRun(0, "p.plan.hcl", "--arg", "n="+n) }
			compare(tb, 5, run("3000"), run("300")).target(tenfoldTarget)
		})
	}
}

// Each command reads the output of all before it, and so has their authors.
func BenchmarkConcatOf3000OutputsAgainst300(tb *testing.B) {
	b := newBench(tb)
	b.write("p.plan.hcl", `plan "p" {}
input "n" { type = number }
loop "all" {
  max = input.n
  state "seen" {
    initial = []
    next    = concat(state.seen, [exec.count.stdout])
  }
  exec "count" { command = ["echo", "${length(state.seen)}"] }
}
`)
	run := func(n string) func() time.Duration { return b.freshRun(0, "p.plan.hcl", "--arg", "n="+n) }
	compare(tb, 3, run("3000"), run("300")).target(tenfoldTarget)
}

// The ratio here is of peak memory, beyond that of a run of one round.
func BenchmarkConcat10000RoundsAgainst1000(tb *testing.B) {
	b := newBench(tb)
	b.write("p.plan.hcl", "plan \"p\" {}\ninput \"n\" { type = number }\n"+concatLoop)
	peak := func(rounds string) float64 {
		b.peak = 0
		b.freshRun(0, "p.plan.hcl", "--arg", "n="+rounds)()
		return b.peak
	}
	base := peak("1")
	small := peak("1000")
	large := peak("10000")
	tb.ReportMetric(0, "ns/op")
	atMost(tb, "memory-ratio", (large-base)/(small-base), tenfoldTarget)
	tb.ReportMetric(large, "peak-MB")
	tb.ReportMetric(small, "baseline-MB")
	tb.ReportMetric(base, "one-round-MB")
}

func BenchmarkLint7MBJSONPromptAgainstATenth(tb *testing.B) {
	b := newBench(tb)
	lint := func(name string, size int) func() time.Duration {
		const line = `Read this line of a long prompt, which costs $5 and has a \"quotation\" in it.\n`
		b.write(name, `{"schema": "loop-plan/1", "name": "p", "description": "d", "whenToUse": "w", "steps": [
{"stepId": "a", "kind": "agent", "phase": "P", "model": "opus", "prompt": "`+strings.Repeat(line, size/len(line))+`"}]}`)
		return b.command(b.dzplan, "lint", name)
	}
	compare(tb, 3, lint("large.plan.json", 7_000_000), lint("small.plan.json", 700_000)).target(tenfoldTarget)
}

func BenchmarkLint600000ErrorsAgainst60000(tb *testing.B) {
	b := newBench(tb)
	lint := func(name string, errors int) func() time.Duration {
		b.write(name, "plan \"p\" {}\nlocals { a = ["+strings.Repeat("x,", errors)+"] }\n")
		return func() time.Duration { return b.exits(1, b.dzplan, "lint", name) }
	}
	compare(tb, 1, lint("large.plan.hcl", 600_000), lint("small.plan.hcl", 60_000)).target(tenfoldTarget)
}

func BenchmarkTemporal12MBOfStdoutAgainstATenth(tb *testing.B) {
	server := testenv.Temporal(tb)
	b := newBench(tb)
	program := build(tb, "dzplan-temporal", false)
	remote := filepath.Join(tb.TempDir(), "shared.git")
	testenv.Git(tb, b.dir, "init", "--quiet", "--bare", remote)
	testenv.Git(tb, b.dir, "remote", "add", "origin", remote)
	b.environ = append(b.environ, "TEMPORAL_ADDRESS="+server.Address)
	b.write("p.plan.hcl", `plan "p" {}
input "lines" { type = string }
exec "print" { command = ["seq", "1000001", input.lines] }
gate "whole" { require = endswith(exec.print.stdout, "${input.lines}\n") }
`)
	worker := exec.Command(program, "worker", "--repo", remote)
	worker.Dir = tb.TempDir()
	worker.Env = b.environ
	require.NoError(b, worker.Start())
	tb.Cleanup(func() {
		_ = worker.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = worker.Wait()
	})
	run := func(size int) func() time.Duration {
		return b.command(program, "run", "p.plan.hcl", "--arg", fmt.Sprint("lines=", 1_000_000+size/len("1000001\n")))
	}
	compare(tb, 3, run(12_000_000), run(1_200_000)).target(tenfoldTarget)
}
