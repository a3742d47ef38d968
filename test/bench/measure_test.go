//go:build linux || darwin

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// A bench is a project directory, and dzplan built as for a release.
type bench struct {
	*testing.B
	dir, dzplan string
	environ     []string
	peak        float64 // the most memory that dzplan has used, in MB
}

func newBench(b *testing.B) *bench {
	b.Helper()
	// On Linux a child's peak memory starts at that of its parent, which this resets.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	return &bench{
		B:       b,
		dir:     testenv.Repo(b),
		dzplan:  build(b, "dzplan", false),
		environ: testenv.Sandbox(b, testenv.Tools(b)),
	}
}

// build compiles a command, once for all the benchmarks. A release is built without cgo.
func build(b *testing.B, command string, cgo bool) string {
	b.Helper()
	setting := map[bool]string{false: "CGO_ENABLED=0", true: "CGO_ENABLED=1"}[cgo]
	program := filepath.Join(programsDir, setting, command)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", program, "dzplan/cmd/"+command)
	cmd.Env = append(cmd.Environ(), setting, "GOFLAGS=") // the caller's flags may turn optimisation off
	out, err := cmd.CombinedOutput()
	require.NoError(b, err, "%s", out)
	return program
}

func (b *bench) write(name, content string) {
	testenv.WriteFile(b, filepath.Join(b.dir, name), content)
}

// exits times a whole process, which must end with the code.
func (b *bench) exits(code int, program string, args ...string) time.Duration {
	b.Helper()
	log, err := os.Create(filepath.Join(programsDir, "log"))
	require.NoError(b, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir = b.dir
	cmd.Env = b.environ
	cmd.Stdout, cmd.Stderr = log, log
	took := timed(func() { err = cmd.Run() })
	if cmd.ProcessState.ExitCode() != code {
		out, _ := os.ReadFile(log.Name())
		b.Fatalf("%v: %v\n%s", cmd.Args, err, out[max(len(out)-2000, 0):])
	}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && program == b.dzplan {
		unit := map[string]float64{"linux": 1 << 10, "darwin": 1}[runtime.GOOS]
		b.peak = max(b.peak, float64(usage.Maxrss)*unit/1e6)
	}
	return took
}

// command returns a function that runs a program and returns its duration.
func (b *bench) command(program string, args ...string) func() time.Duration {
	return func() time.Duration { return b.exits(0, program, args...) }
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// freshRun is like command for `dzplan run`, in a project that has no earlier runs.
func (b *bench) freshRun(code int, args ...string) func() time.Duration {
	return func() time.Duration {
		require.NoError(b, os.RemoveAll(filepath.Join(b.dir, ".dzplan", "runs")))
		return b.exits(code, b.dzplan, append([]string{"run"}, args...)...)
	}
}

// medians runs each of the works in turn, turns times, and returns the median time of
// each in milliseconds. The median leaves out a first turn that found the caches cold.
func medians(turns int, works ...func() time.Duration) []float64 {
	times := make([][]time.Duration, len(works))
	for range turns {
		for i, work := range works {
			times[i] = append(times[i], work())
		}
	}
	ms := make([]float64, len(works))
	for i, t := range times {
		ms[i] = slices.Sorted(slices.Values(t))[turns/2].Seconds() * 1000
	}
	return ms
}

// A ratio is the time of some work over that of its baseline.
type ratio struct {
	b     *testing.B
	value float64
}

func (r ratio) target(most float64) { atMost(r.b, "ratio", r.value, most) }

func report(b *testing.B, work, baseline float64) ratio {
	b.ReportMetric(0, "ns/op") // omitted, since it would include the set-up
	b.ReportMetric(work/baseline, "ratio")
	b.ReportMetric(work, "ms")
	b.ReportMetric(baseline, "baseline-ms")
	return ratio{b, work / baseline}
}

func compare(b *testing.B, turns int, work, baseline func() time.Duration) ratio {
	ms := medians(turns, work, baseline)
	return report(b, ms[0], ms[1])
}
