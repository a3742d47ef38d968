//go:build linux

package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// The cost of one more command is the difference between a long chain and a chain of one.
// The bare sandbox has the same namespaces, and the whole file system in one mount.
func BenchmarkSandboxedCommandAgainstBwrap(tb *testing.B) {
	const commands = 40
	bwrap := testenv.Bubblewrap(tb)
	program := testenv.Tool(tb, "true")
	b := newBench(tb)
	b.environ = testenv.Sandbox(tb, testenv.Tools(tb, "bwrap"))
	chain := func(n int) func() time.Duration {
		name := fmt.Sprint(n, ".plan.hcl")
		b.write(name, strings.ReplaceAll(commandChain(n, program), "  command =", "  sandbox {}\n  command ="))
		return b.command(b.dzplan, "run", name)
	}
	// Without --as-pid-1, bwrap exits before the process that made the mounts, whose CPU time is then not counted.
	once := b.command(bwrap, "--unshare-all", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", program)
	bare := func() (total time.Duration) {
		for range commands {
			total += once()
		}
		return total
	}
	long := chain(commands + 1)
	short := chain(1)
	ms := medians(9, long, short, bare, childrenCPU(tb, long), childrenCPU(tb, short), childrenCPU(tb, bare))
	report(tb, (ms[0]-ms[1])/commands, ms[2]/commands).target(3)
	tb.ReportMetric((ms[3]-ms[4])/ms[5], "cpu-ratio") // higher, since a sandbox is taken down beside the next command
}

// childrenCPU returns a function that does some work and returns the CPU time of the processes that it ran.
func childrenCPU(tb *testing.B, work func() time.Duration) func() time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(tb, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return func() time.Duration {
		before := used()
		work()
		return used() - before
	}
}
