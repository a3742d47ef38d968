//go:build linux || darwin

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
	bin := b.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "dzplan/cmd/dzplan")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(b, err, "%s", out)
	return &bench{
		B:       b,
		dir:     testenv.Repo(b),
		dzplan:  filepath.Join(bin, "dzplan"),
		environ: testenv.Sandbox(b, testenv.Tools(b)),
	}
}

func (b *bench) write(name, content string) {
	testenv.WriteFile(b, filepath.Join(b.dir, name), content)
}

// exits times a whole process, which must end with the code.
func (b *bench) exits(code int, program string, args ...string) time.Duration {
	b.Helper()
	log, err := os.Create(filepath.Join(filepath.Dir(b.dzplan), "log"))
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

// medians runs each of the works in turn, once to warm up and then turns times.
// It returns the median time of each, in milliseconds.
func medians(turns int, works ...func() time.Duration) []float64 {
	times := make([][]time.Duration, len(works))
	for range turns + 1 {
		for i, work := range works {
			times[i] = append(times[i], work())
		}
	}
	ms := make([]float64, len(works))
	for i, t := range times {
		ms[i] = slices.Sorted(slices.Values(t[1:]))[turns/2].Seconds() * 1000
	}
	return ms
}

func report(b *testing.B, work, baseline float64) {
	b.ReportMetric(0, "ns/op") // omitted, since it would include the set-up
	b.ReportMetric(work/baseline, "ratio")
	b.ReportMetric(work, "ms")
	b.ReportMetric(baseline, "baseline-ms")
}

func compare(b *testing.B, turns int, work, baseline func() time.Duration) {
	ms := medians(turns, work, baseline)
	report(b, ms[0], ms[1])
}
