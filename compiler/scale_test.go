package compiler_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
)

// repeat writes format n times, with the count and the one before as its arguments.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, format, i, i-1)
	}
	return b.String()
}

func TestSmallPlansThatExpandHugely(t *testing.T) {
	calls := func(depth int, body string) files {
		project := plan(fmt.Sprintf(`call "c" { source = "%d.plan.hcl" }`, depth))
		project["0.plan.hcl"] = `plan "p" {}`
		for i := 1; i <= depth; i++ {
			project[fmt.Sprintf("%d.plan.hcl", i)] = "plan \"p\" {}\n" + strings.ReplaceAll(body, "NEXT", fmt.Sprintf(`{ source = "%d.plan.hcl" }`, i-1))
		}
		return project
	}
	templates := plan(`input "x" {}` + "\n" + `output "o" { value = ` + strings.Repeat(`templatefile("t", { x = `, 60) + "input.x" + strings.Repeat(" })", 60) + " }")
	templates["t"] = "${x}${x}"
	for want, project := range map[string]files{
		"limit of 50,000 stages":     calls(60, "call \"a\" NEXT\ncall \"b\" NEXT"),
		"nesting of calls is deeper": calls(300, `call "a" NEXT`),
		"templates expand past":      templates,
		"16 MiB":                     plan("locals {\nl0 = \"ha\"\n" + repeat(60, "l%d = \"${local.l%d}${local.l%[2]d}\"\n") + "}"),
	} {
		_, diags := project.compile()
		require.NotEmpty(t, diags, want)
		assert.Contains(t, diags[0].Message, want)
		assert.Len(t, diags, 1, want)
	}
}

func TestWorkStaysSmall(t *testing.T) {
	const state = "loop \"l%d\" {\nmax = 1\nstate \"s\" {\ninitial = null\nnext = loop.l%d.result\n}\nresult = [state.s, loop.l%[2]d.result]\n"
	var loops string
	for i := 30; i > 0; i-- {
		loops += fmt.Sprintf(state, i, i-1)
	}
	plan(loops + "loop \"l0\" {\nmax = 1\nresult = 1\n" + strings.Repeat("}\n", 31)).mustCompile(t)
	plan("input \"x\" {}\nlocals {\nl0 = [input.x]\n" + repeat(100, "l%d = true ? [for x in [1] : { a = local.l%d, b = local.l%[2]d } if input.x != \"\"] : null\n") + "}").mustCompile(t)
	plan("input \"x\" {}\nlocals {\nl0 = input.x\n" + repeat(25_000, "l%d = local.l%d\n") + "}").mustCompile(t)
}

func chain(stages int) files {
	return plan(`agent "a0" {
  prompt = "Start."
  output = object({ summary = string })
}
` + repeat(stages-1, `
agent "a%d" {
  model  = "opus"
  prompt = "Go on from here: ${agent.a%d.output.summary}"
  output = object({ summary = string, score = number })
}
`))
}

func BenchmarkChain(b *testing.B) {
	for _, stages := range []int{1000, 10_000, 50_000} {
		project := chain(stages)
		b.Run(fmt.Sprint("parse/", stages), func(b *testing.B) {
			for b.Loop() {
				_, errs := hclsyntax.ParseConfig([]byte(project["main.plan.hcl"]), "main.plan.hcl", hcl.InitialPos)
				require.Empty(b, errs)
			}
		})
		b.Run(fmt.Sprint("compile/", stages), func(b *testing.B) {
			for b.Loop() {
				project.mustCompile(b)
			}
		})
	}
}

// FuzzCompile holds that any text gives diagnostics or a sound program.
func FuzzCompile(f *testing.F) {
	plans, _ := filepath.Glob("testdata/*/*.plan.hcl")
	archives, _ := filepath.Glob("testdata/*/*.txtar")
	for _, path := range append(plans, archives...) {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		archive := txtar.Parse(data)
		f.Add(string(archive.Comment))
		for _, file := range archive.Files {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, diags := files{"main.plan.hcl": text, "write.md": "${topic}"}.compile()
		if len(diags) > 0 {
			require.True(t, p == nil || p.Partial)
			return
		}
		data, err := json.Marshal(p)
		require.NoError(t, err)
		require.NotContains(t, string(data), `"op":"bad"`)
		decoded, err := ir.Decode(data)
		require.NoError(t, err)
		require.Equal(t, p.Digest, decoded.Sum())
	})
}
