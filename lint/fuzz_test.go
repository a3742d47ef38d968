package lint_test

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/lint/output"
)

func FuzzHCL(f *testing.F) { fuzzPlans(f, ".plan.hcl", "testdata/*/*.txtar") }

func FuzzCUE(f *testing.F) {
	fuzzPlans(f, ".plan.cue", "../lang/testdata/cue_twins.txtar", "../examples/*.plan.cue")
}

func FuzzJSON(f *testing.F) {
	fuzzPlans(f, ".plan.json", "../internal/loopplan/testdata/*.plan.json")
}

// fuzzPlans starts from the plans of one syntax in the files and archives that match.
func fuzzPlans(f *testing.F, suffix string, patterns ...string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		require.NotEmpty(f, paths, pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			for _, file := range append(txtar.Parse(data).Files, txtar.File{Name: path, Data: data}) {
				if strings.HasSuffix(file.Name, suffix) {
					f.Add(string(file.Data))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) { judge(t, "main"+suffix, text) })
}

// FuzzInvariant holds that a rule which parses can be checked, and reads back
// the same from the form in which messages quote it.
func FuzzInvariant(f *testing.F) {
	for _, rule := range []string{
		"every exec[tag=ship] after fresh review",
		`no agent[writes="src/**/*.{go,md}", family!=openai] beside stage[name='repair.tests']`,
		`no stage[writes="![a-c]?/**"]`,
		"at most 3 agent[name=code]",
		"review independent of agent[family=Anthropic]",
	} {
		f.Add(rule)
	}
	const stages = `plan "p" {}
loop "repair" {
  max   = 3
  until = check.tests.ok && review.qe.ok
  agent "code" {
    model  = ["opus", "gemini"]
    prompt = "Mend it."
    writes = ["src/**", "!src/vendor/**"]
  }
  check "tests" {
    command = ["make"]
    after   = [agent.code]
  }
  review "qe" { of = [agent.code] }
}
exec "ship" {
  command = ["./ship"]
  after   = [loop.repair]
  tags    = ["ship"]
}
`
	read := func(t *testing.T, rule string) *ir.Program {
		quoted := hclwrite.TokensForValue(cty.StringVal(rule)).Bytes()
		return judge(t, "main.plan.hcl", stages+"invariant \"i\" {\nrule = "+string(quoted)+"\n}\n")
	}
	f.Fuzz(func(t *testing.T, rule string) {
		if !utf8.ValidString(rule) || len(rule) > 500 { // quoting may take a longer one past the limit
			return
		}
		if p := read(t, rule); p != nil {
			quoted := p.Plan.Invariants[0].String()
			again := read(t, quoted)
			require.NotNil(t, again, quoted)
			require.Equal(t, p.Digest, again.Digest, quoted)
		}
	})
}

// judge does what `dzplan lint` does, and holds what is true of any text. It
// returns the program if the text compiles.
func judge(t *testing.T, name, text string) *ir.Program {
	read := func(path string) ([]byte, error) {
		if path != name {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	}
	program, diags := compiler.Compile(name, compiler.Options{Project: ".", ReadFile: read})
	require.Equal(t, diags.Has(diag.Error), program == nil || program.Partial)
	var report *lint.Report
	if program != nil {
		report = lint.Check(program, lint.Options{})
		diags = append(diags, report.Diagnostics...)
	}
	for _, d := range diags {
		require.True(t, d.Rule != "" && d.Message != "" && d.Range.File != "" && d.Range.Start.Line > 0, "%+v", d)
	}
	for _, format := range []output.Format{output.Text, output.SARIF} {
		require.NoError(t, output.Write(io.Discard, diags, output.Options{Format: format, ReadFile: read}))
	}
	if program == nil || program.Partial {
		return nil
	}

	// A resume lints the stored program, and must find what the first run found.
	stored, err := json.Marshal(program)
	require.NoError(t, err)
	pinned, err := ir.Decode(stored)
	require.NoError(t, err)
	again := lint.Check(pinned, lint.Options{})
	require.Equal(t, rulesOf(report), rulesOf(again))
	require.Equal(t, report.Cost, again.Cost)
	_, err = json.Marshal(report.Cost)
	require.NoError(t, err)
	return program
}
