package lsp

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/uri"
)

// A file is tried as it is, and with faults above that shift everything in the mended text.
var faults = []string{"", "stray words\ngate \"broken\" {\n  require = (\"😀\n"}

func TestHover(t *testing.T) {
	e := start(t)
	e.save("sub.plan.hcl", library)
	for _, c := range []struct{ text, on, want string }{
		{`ga‸te "g" {}`, `gate "g" `, "Fails unless"},
		{`input "‸n" { default = 1 }`, `input "n" `, "input.n: number"},
		{`review "r" { min_‸grade = "A" }`, "min_grade", "The default is `\"B\"`"},
		{`locals { ‸n = length([]) }`, "n", "local.n: number"},
		{`output "o" { value = "😀 ${input.ta‸sk}" }`, "input.task", "input.task: string\n```\n\nWhat to do."},
		{`output "o" { value = agent.code.te‸xt }`, "agent.code.text", "string\n```\n\nThe reply.\n\nWrites it."},
		{`output "o" { value = agent.code.output.‸risk }`, ".risk", `risk: enum("safe", "risky")`},
		{`output "o" { value = agent.co‸de }`, "agent.code", "- `files: list(string)`"},
		{`gate "g" { after = [review.q‸e] }`, "review.qe", "From A to F."},
		{`output "o" { value = up‸per("a") }`, "upper", "upper("},
		{`output "o" { value = tr‸y(1) }`, "try", "The first argument"},
		{`output "o" { value = [for x in ["a"] : ‸x] }`, "x", "x: "},
		{`input "i" { type = li‸st(string) }`, "list", "in order"},
		{`agent "a" { model = "op‸us" }`, "opus", "claude:opus\n```\n\nFamily: anthropic."},
		{
			"backend \"house\" {\n  family  = \"Claude\"\n  command = [\"house\"]\n}\n" + `agent "a" { model = "hou‸se" }`,
			"house", "Family: anthropic.",
		},
		{`call "c" { source = "sub.‸plan.hcl" }`, `"sub.plan.hcl"`, "Required. How fast."},
		{"call \"c\" {\n  source = \"sub.plan.hcl\"\n  inputs = { mo‸de = 1 }\n}", "mode", "How fast."},
		{`service "s" { rea‸dy = ["true"] }`, "ready", "ready"},
		{`service "s" { command = ["x"] }` + "\n" + `exec "e" { command = [service.s.po‸rt] }`, "service.s.port", "port: number"},
		{`sa‸ve "s" {}`, `save "s" `, "Writes a text to a file"},
		{`output "o" { value = "up‸per(" }`, "", ""},
	} {
		for _, fault := range faults {
			var hover struct {
				Contents struct{ Value string }
				Range    span
			}
			e.call("textDocument/hover", e.set("p.plan.hcl", above+fault+c.text+below), &hover)
			assert.Equal(t, c.on, hover.Range.in(e.texts["p.plan.hcl"]), c.text)
			assert.Contains(t, hover.Contents.Value, c.want, c.text)
		}
	}
}

func TestDefinition(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	e := start(t)
	e.save("sub.plan.hcl", "\uFEFF"+library)
	e.save("broken.plan.hcl", "plan {{")
	e.save("ask.md", "Hello")
	for _, c := range []struct{ text, file, want string }{
		{`output "o" { value = "😀${input.‸task}" }`, "p.plan.hcl", `input "task"`},
		{`output "o" { value = local.‸top.a }`, "p.plan.hcl", "top"},
		{`gate "g" { after = [‸agent.code] }`, "p.plan.hcl", `agent "code"`},
		{`service "s" {}` + "\n" + `check "c" { uses = [service.‸s] }`, "p.plan.hcl", `service "s"`},
		{`finally "f" { undoes = [agent.‸code] }`, "p.plan.hcl", `agent "code"`},
		{`agent "a" { model = "lo‸cal" }`, "p.plan.hcl", `backend "local"`},
		{`call "c" { source = "s‸ub.plan.hcl" }`, "sub.plan.hcl", `plan "p"`},
		{`call "c" { source = "./b‸roken.plan.hcl" }`, "broken.plan.hcl", ""},
		{`call "c" { source = "std/‸review" }`, "std/review.plan.hcl", `plan "review"`},
		{"call \"c\" {\n  source = \"sub.plan.hcl\"\n  inputs = { si‸ze = 1 }\n}", "sub.plan.hcl", `input "size"`},
		{"call \"c\" { source = \"sub.plan.hcl\" }\noutput \"o\" { value = call.c.outputs.do‸ne }", "sub.plan.hcl", `output "done"`},
		{`output "o" { value = file("a‸sk.md") }`, "ask.md", ""},
		{`output "o" { value = run.‸id }`, "", ""},
	} {
		for _, fault := range faults {
			var places []location
			e.call("textDocument/definition", e.set("p.plan.hcl", above+fault+c.text+below), &places)
			if c.file == "" {
				assert.Empty(t, places, c.text)
				continue
			}
			require.Len(t, places, 1, c.text)
			name := e.nameOf(places[0].URI)
			require.True(t, strings.HasSuffix(name, c.file), "%s leads to %s", c.text, name)
			text, open := e.texts[name]
			if !open {
				saved, err := os.ReadFile(uri.MustParse(places[0].URI).FsPath())
				require.NoError(t, err)
				text = strings.TrimPrefix(string(saved), "\uFEFF")
			}
			assert.Equal(t, c.want, places[0].Range.in(text), c.text)
		}
	}
}

func TestSymbols(t *testing.T) {
	type symbol struct {
		Name     string
		Range    span
		Children []symbol
	}
	var names func([]symbol) string
	names = func(symbols []symbol) (s string) {
		for _, symbol := range symbols {
			s += symbol.Name + "(" + names(symbol.Children) + ")"
		}
		return s
	}
	e := start(t)
	var symbols []symbol
	text := above + faults[1] + below
	e.call("textDocument/documentSymbol", e.set("p.plan.hcl", text), &symbols)
	assert.Equal(t, "plan.p()input.task()input.level()locals(local.top())gate.broken()agent.code()review.qe()loop.again(check.hidden())backend.local()", names(symbols))
	assert.Equal(t, `check "hidden" { command = ["true"] }`, symbols[7].Children[0].Range.in(text))
}

func TestFormatting(t *testing.T) {
	e := start(t)
	for _, c := range []struct{ name, text, want string }{
		{"p.plan.hcl", header + "locals {\na=\"😀\"\n}\n", header + "locals {\n  a = \"😀\"\n}\n"},
		{"p.plan.hcl", "\uFEFFa=1\r\nb=\"😀\"", "\uFEFFa = 1\r\nb = \"😀\"\r\n"},
		{"p.plan.hcl", "a = 1\n\n\n", "a = 1\n"},
		{"p.plan.cue", "plan:   p: {}\n", "plan: p: {}\n"},
		{"p.test.hcl", "a=1\n", "a = 1\n"},
		{"p.plan.hcl", "a=(\n", "a=(\n"},
		{"notes.md", "a=1\n", "a=1\n"},
	} {
		var edits []edit
		e.call("textDocument/formatting", e.set(c.name, c.text), &edits)
		got := c.text
		for _, edit := range edits {
			got = edit.applyTo(got)
		}
		assert.Equal(t, c.want, got)
	}
}
