//go:build linux || darwin

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"
)

var (
	programsDir string   // holds what the benchmarks build
	summary     []string // its rows, with tabs between the columns
)

func TestMain(m *testing.M) {
	var err error
	programsDir, err = os.MkdirTemp("", "dzplan-bench")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(programsDir)
	m.Run()
	if len(summary) > 0 {
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintf(w, "\nbenchmark\tof\tmeasured\ttarget\t\n%s\n", strings.Join(summary, "\n"))
		_ = w.Flush()
	}
}

// atMost reports a figure beside its target. A miss does not fail the benchmark, since a busy machine can cause one.
func atMost(b *testing.B, unit string, measured, target float64) {
	b.ReportMetric(measured, unit)
	verdict := "met"
	if measured > target {
		verdict = "MISSED"
	}
	name := strings.TrimPrefix(b.Name(), "Benchmark")
	summary = append(summary, fmt.Sprintf("%s\t%s\t%.2f\t%g\t%s", name, unit, measured, target, verdict))
}
