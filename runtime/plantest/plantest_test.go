package plantest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/runtime/plantest"
	"dzplan/runtime/run"
)

func compile(t testing.TB) *ir.Program {
	program, diags := compiler.Compile("testdata/every.plan.hcl", compiler.Options{})
	require.Empty(t, diags)
	return program
}

func errorsIn(program *ir.Program, name string, source []byte) diag.List {
	tests, diags := plantest.Parse(name, source)
	for _, test := range tests {
		result := test.Run(program, func(plantest.Start) (*run.Failure, diag.List) { return nil, nil })
		diags = append(append(diags, result.Errors...), result.Failures...)
	}
	return diags
}

// Each file has the faults that its `# want TEXT` comments name, and no others.
func TestFiles(t *testing.T) {
	program := compile(t)
	for _, name := range []string{"passing", "failing", "misfit", "malformed"} {
		name = "testdata/" + name + ".hcl"
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		asWindowsSavesIt := "\uFEFF" + strings.ReplaceAll(string(source), "\n", "\r\n")
		got := map[int]string{}
		for _, d := range errorsIn(program, name, []byte(asWindowsSavesIt)) {
			got[d.Range.Start.Line] += d.Message + "; " + d.Fix + "\n"
		}
		for i, line := range strings.Split(string(source), "\n") {
			if _, want, wanted := strings.Cut(line, "# want "); !strings.Contains(got[i+1], want) || !wanted && got[i+1] != "" {
				t.Errorf("%s:%d: want %q, got %q", name, i+1, want, got[i+1])
			}
		}
	}
}

func FuzzTest(f *testing.F) {
	program := compile(f)
	for _, name := range []string{"misfit", "malformed"} {
		source, err := os.ReadFile("testdata/" + name + ".hcl")
		require.NoError(f, err)
		f.Add(source)
	}
	f.Fuzz(func(_ *testing.T, source []byte) { errorsIn(program, "fuzz.test.hcl", source) })
}
