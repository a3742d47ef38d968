//go:build linux || darwin

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func commandChain(n int, program string) string {
	command := fmt.Sprintf("  command = [%q]\n}\n", program)
	return repeat("plan \"chain\" {}\nexec \"s0\" {\n"+command, n, "exec \"s%[1]d\" {\n  after = [exec.s%[2]d]\n"+command)
}

func BenchmarkRun200CommandsAgainstMake(tb *testing.B) {
	program, maker := testenv.Tool(tb, "true"), testenv.Tool(tb, "make")
	b := newBench(tb)
	b.write("p.plan.hcl", commandChain(200, program))
	b.write("Makefile", repeat("all: s199\ns0:\n\t"+program+"\n", 200, "s%[1]d: s%[2]d\n\t"+program+"\n"))
	compare(tb, 15, b.command(b.dzplan, "run", "p.plan.hcl"), b.command(maker))
}

func BenchmarkRun2000CommandsAgainst200(tb *testing.B) {
	program := testenv.Tool(tb, "true")
	b := newBench(tb)
	b.write("large.plan.hcl", commandChain(2000, program))
	b.write("small.plan.hcl", commandChain(200, program))
	compare(tb, 5, b.command(b.dzplan, "run", "large.plan.hcl"), b.command(b.dzplan, "run", "small.plan.hcl"))

	journal := func(plan string) float64 {
		b.exits(0, b.dzplan, "run", plan+".plan.hcl", "--run-id", plan)
		info, err := os.Stat(filepath.Join(b.dir, ".dzplan", "runs", plan, "journal.jsonl"))
		require.NoError(b, err)
		return float64(info.Size())
	}
	b.ReportMetric(journal("large")/journal("small"), "journal-ratio")
}

func BenchmarkFanOut10000CallsAgainst1000(tb *testing.B) {
	b := newBench(tb)
	b.write("p.plan.hcl", `plan "wide" {}
input "items" { type = number }
fanout "all" {
  over     = range(input.items)
  parallel = 16
  result   = agent.ask.text
  agent "ask" {
    model  = "opus"
    prompt = "Item ${each.value}."
  }
}
pause "end" { after = [fanout.all] }
`)
	b.write("p.mock.hcl", "mock \"ask\" {\n  reply { text = \"Done.\" }\n}\n")
	runs := 0
	start := func(items int) func() time.Duration {
		return func() time.Duration {
			runs++
			return b.exits(75, b.dzplan, "run", "p.plan.hcl", "--mock", "p.mock.hcl",
				"--run-id", fmt.Sprint(runs), "--arg", fmt.Sprint("items=", items))
		}
	}
	// The last item is run again, after all the others have been taken from the journal.
	resume := func() time.Duration {
		return b.exits(75, b.dzplan, "resume", fmt.Sprint(runs), "--redo", "all[9999].ask")
	}
	ms := medians(3, start(1000), start(10_000), resume)
	report(tb, ms[1], ms[0])
	b.ReportMetric(ms[2]/ms[1], "resume/run")
	b.ReportMetric(b.peak, "peak-MB")
}

// The cost of one more writer is the difference between a run of eleven and a run of one.
func BenchmarkWriterIn50000FilesAgainstGitStatus(tb *testing.B) {
	b := newBench(tb)
	for i := range 50_000 {
		b.write(fmt.Sprintf("src/%d/%d/file%d.txt", i/1000, i/50, i), fmt.Sprintln("line", i))
	}
	b.write("write.sh", "echo $DZPLAN_STAGE $$ > out.txt; echo Done.\n")
	b.write("p.plan.hcl", `plan "writers" {}
input "writers" { type = number }
backend "script" {
  family  = "shell"
  command = ["sh", "write.sh"]
}
loop "each" {
  max = input.writers
  agent "write" {
    model  = "script"
    prompt = "Write."
    writes = ["**"]
  }
}
`)
	git := testenv.Tool(tb, "git")
	b.exits(0, git, "add", "--all")
	b.exits(0, git, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Start")
	writers := func(n int) func() time.Duration {
		return b.command(b.dzplan, "run", "p.plan.hcl", "--arg", fmt.Sprint("writers=", n))
	}
	first := writers(1)()
	ms := medians(5, writers(11), writers(1), b.command(git, "status"))
	report(tb, (ms[0]-ms[1])/10, ms[2])
	b.ReportMetric(first.Seconds()*1000/ms[2], "first-run-ratio")
}
