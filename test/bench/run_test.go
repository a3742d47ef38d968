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
	compare(tb, 15, b.freshRun(0, "p.plan.hcl"), b.command(maker)).target(1.8)
}

func BenchmarkRun2000CommandsAgainst200(tb *testing.B) {
	program := testenv.Tool(tb, "true")
	b := newBench(tb)
	b.write("large.plan.hcl", commandChain(2000, program))
	b.write("small.plan.hcl", commandChain(200, program))
	compare(tb, 3, b.freshRun(0, "large.plan.hcl"), b.freshRun(0, "small.plan.hcl")).target(12)

	journal := func(plan string) float64 {
		b.exits(0, b.dzplan, "run", plan+".plan.hcl", "--run-id", plan)
		info, err := os.Stat(filepath.Join(b.dir, ".dzplan", "runs", plan, "journal.jsonl"))
		require.NoError(b, err)
		return float64(info.Size())
	}
	atMost(tb, "journal-ratio", journal("large")/journal("small"), 12)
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
	ms := medians(1, start(1000), start(10_000), resume)
	report(tb, ms[1], ms[0]).target(13)
	atMost(tb, "resume/run", ms[2]/ms[1], 0.25)
	atMost(tb, "peak-MB", b.peak, 200)
}

// The ratios here are of peak memory. Both runs have as many commands, whose excerpts are as long.
func BenchmarkBeside300MBOfOutputAgainst30MB(tb *testing.B) {
	peaks := func(lines int) (listing, resuming float64) {
		b := newBench(tb)
		b.write("p.plan.hcl", fmt.Sprintf(`plan "p" {}
loop "all" {
  max = 100
  exec "print" { command = ["seq", "1000001", "%d"] }
}
pause "end" { after = [loop.all] }
`, 1_000_000+lines))
		b.exits(75, b.dzplan, "run", "p.plan.hcl", "--run-id", "r")
		b.peak = 0
		b.exits(0, b.dzplan, "runs")
		listing = b.peak
		b.peak = 0
		b.exits(75, b.dzplan, "resume", "r")
		return listing, b.peak
	}
	listing, resuming := peaks(375_000)
	smallListing, smallResuming := peaks(37_500)
	tb.ReportMetric(0, "ns/op")
	atMost(tb, "runs-memory-ratio", listing/smallListing, 1.5)
	atMost(tb, "resume-memory-ratio", resuming/smallResuming, 1.5)
	tb.ReportMetric(max(listing, resuming), "peak-MB")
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
	ms := medians(3, writers(11), writers(1), b.command(git, "status"))
	report(tb, (ms[0]-ms[1])/10, ms[2]).target(4)
	b.ReportMetric(first.Seconds()*1000/ms[2], "first-run-ratio")
}
