package compiler_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/lang/diag"
	"dzplan/stdlib"
)

const project = `
-- .git/HEAD --
-- dzplan.hcl --
same_family = "debt"
lint { disable = ["unused"] }
secrets { allow = ["testdata/**"] }
invariant "quiet" { rule = "no exec" }
backend "gemini" { max_parallel = 2 }
backend "work" {
  protocol = "claude"
  family   = "Anthropic"
  env      = { A = 1 }
  price    = { input = 0.2, output = 0.6 }
}
backend "local" {
  family  = "qwen"
  command = ["./project.sh"]
  model   = "lost"
}
-- my plans/é.plan.hcl --
plan "p" {}
call "c" { source = "lib/sub.plan.hcl" }
-- my plans/lib/sub.plan.hcl --
plan "sub" { description = file("../about.md") }
backend "local" {
  family  = "qwen"
  command = ["./plan.sh"]
}
-- my plans/about.md --
About.
`

func writeProject(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, txtar.Write(txtar.Parse([]byte(project)), dir))
	return dir
}

func TestProjectIsFoundAboveAndMerged(t *testing.T) {
	a := compiler.Analyze("é.plan.hcl", compiler.Options{Dir: filepath.Join(writeProject(t), "my plans")})
	require.Empty(t, a.Diagnostics)
	p := a.Program
	assert.Equal(t, "debt", p.SameFamily)
	assert.Equal(t, []string{"testdata/**"}, p.AllowSecrets)
	assert.Equal(t, []ir.Silence{{Rule: "unused"}}, p.Silenced)
	assert.Len(t, p.Invariants, 1)
	for _, b := range p.Backends {
		b.Range = diag.Range{}
	}
	assert.Equal(t, []*ir.Backend{
		{Name: "gemini", Protocol: "gemini", Family: "google", Command: []string{"gemini"}, MaxParallel: 2},
		{Name: "local", Protocol: "command", Family: "qwen", Command: []string{"./plan.sh"}, Dir: "my plans/lib"},
		{Name: "work", Protocol: "claude", Family: "anthropic", Command: []string{"claude"}, Env: map[string]string{"A": "1"}, Price: &ir.Price{Input: 0.2, Output: 0.6}},
		ir.Builtins()[0],
		ir.Builtins()[1],
	}, p.Backends)

	var read []string
	for _, f := range a.Files {
		read = append(read, filepath.ToSlash(f.Name))
	}
	assert.Equal(t, []string{"../dzplan.hcl", "é.plan.hcl", "lib/sub.plan.hcl", "about.md"}, read)
}

func TestProjectAlone(t *testing.T) {
	p, diags := compiler.Project(compiler.Options{Dir: t.TempDir(), Project: writeProject(t)})
	require.Empty(t, diags)
	assert.Equal(t, []string{"./project.sh"}, p.Backend("local").Command)

	p, diags = compiler.Project(files{}.options())
	require.Empty(t, diags)
	assert.Equal(t, ir.Builtins(), p.Backends)
}

func TestCallCycleThroughALink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(".", filepath.Join(dir, "here")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.plan.hcl"), []byte(plan(`call "c" { source = "here/a.plan.hcl" }`)["main.plan.hcl"]), 0o600))
	_, diags := compiler.Compile("a.plan.hcl", compiler.Options{Dir: dir})
	require.Len(t, diags, 1)
	assert.Equal(t, "cycle", diags[0].Rule)
}

func TestBuiltInPlansCompile(t *testing.T) {
	for _, source := range stdlib.PlanSources() {
		_, diags := compiler.Compile(source, files{}.options())
		assert.Empty(t, diags, source)
	}
	_, diags := compiler.Compile("std/absent", files{}.options())
	require.Len(t, diags, 1)
	assert.Contains(t, diags[0].Message, "no built-in plan")
}

func TestAnalysisKnowsTypesAndDefinitions(t *testing.T) {
	a := compiler.Analyze("main.plan.hcl", plan(`loop "l" {
  max = 2
  state "seen" {
    initial = []
    next    = concat(state.seen, [agent.a.output.n])
  }
  agent "a" {
    prompt = "Go."
    output = object({ n = number })
  }
}`).options())
	require.Empty(t, a.Diagnostics)
	var uses []string
	for _, u := range a.Uses {
		uses = append(uses, u.Range.String()+" "+u.Type.String()+" "+u.Definition.String())
	}
	assert.ElementsMatch(t, []string{
		"main.plan.hcl:6:22 list(number) main.plan.hcl:4:3",
		"main.plan.hcl:6:35 object({n = number}) main.plan.hcl:8:3",
		"main.plan.hcl:6:49 number ",
	}, uses)
	scopes := map[string]int{}
	for _, s := range a.Symbols {
		scopes[s.Name] = s.Scope.Start.Line
	}
	want := map[string]int{"path.module": 0, "run.id": 0, "run.models": 0, "loop.l": 0, "round": 2, "state.seen": 2, "agent.a": 2}
	assert.Equal(t, want, scopes)
}
