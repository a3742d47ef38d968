package compiler_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/internal/values"
)

func stage(p *ir.Program, name string) (found *ir.Stage) {
	p.Plan.Body.Walk(func(s *ir.Stage) {
		if s.Name == name {
			found = s
		}
	})
	return found
}

// valueOf evaluates an expression that reads nothing, as JSON.
func valueOf(t *testing.T, e *ir.Expr) string {
	t.Helper()
	v, err := e.Eval(nil)
	require.NoError(t, err)
	data, err := values.Encode(v)
	require.NoError(t, err)
	return string(data)
}

func TestExpressionsKeepTheirMeaning(t *testing.T) {
	for source, want := range map[string]string{
		`true ? 1 : "a"`:                                                 `"1"`,
		`[for x in [1, "a"] : x]`:                                        `[1,"a"]`,
		`[{ a = [{ b = 1 }, { b = 2 }] }][*].a[*].b`:                     `[[1,2]]`,
		`[for item in [1] : [[5, 6]][*][item]]`:                          `[[6]]`,
		`{ for i, x in ["a", "b", "a"] : x => i... }`:                    `{"a":[0,2],"b":[1]}`,
		`{ 1 = -2, ("a${1}") = null }`:                                   `{"1":-2,"a1":null}`,
		`"%{for x in [1, 2]}${x}%{if x < 2},%{endif}%{endfor}"`:          `"1,2"`,
		`try([][0], "none")`:                                             `"none"`,
		`concat(tolist([1]), split(",", "a"))`:                           `["1","a"]`,
		`concat(range(1), slice(tolist(["a"]), 0, 0))`:                   `["0"]`,
		`concat(tolist([{ n = 1 }])[*].n, tolist(["a"]))`:                `["1","a"]`,
		`concat(tolist([1]), ["a"])`:                                     `[1,"a"]`,
		`concat([for x in [1] : x], tolist(["a"]))`:                      `[1,"a"]`,
		`concat(reverse([1]), tolist(["a"]))`:                            `[1,"a"]`,
		`concat(tolist([1]), tolist([[2]]))`:                             `[1,[2]]`,
		`lookup(tomap({ a = "x" }), "b", 5)`:                             `"5"`,
		`lookup(tomap({ a = 1 }), "b", "-1")`:                            `-1`,
		`lookup(tomap({ a = 1 }), "b", "none")`:                          `"none"`,
		`lookup({ a = "x" }, "b", 5)`:                                    `5`,
		`lookup({ for k in ["a"] : k => k }, "b", 5)`:                    `5`,
		`{ name = "x" }[*].name`:                                         `["x"]`,
		`"a"[*]`:                                                         `["a"]`,
		`null[*].name`:                                                   `[]`,
		`(true ? null : "a")[*]`:                                         `[]`,
		`(true ? null : ["a"])[*]`:                                       `[]`,
		`[for v in jsondecode("[null, {}, [1]]") : v[*]]`:                `[[],[{}],[1]]`,
		`templatestring("$${a}%%{if b}!%%{endif}", { a = 1, b = true })`: `"1!"`,
		`[for t in ["$${x}", "<$${x}>"] : templatestring(t, { x = 1 })]`: `["1","<1>"]`,
		`templatestring(file("one.md"), { x = 2 })`:                      `"2"`,
		`max([1, 3]...) % 2`:                                             `1`,
		`templatefile("one.md", { x = 1 })`:                              `"1"`,
		`[for x in ["out"] : templatefile("for.md", { y = x })]`:         `["in out"]`,
	} {
		project := plan(`output "o" { value = ` + source + ` }`)
		project["one.md"], project["for.md"] = "${x}", `%{for x in ["in"]}${x} ${y}%{endfor}`
		assert.Equal(t, want, valueOf(t, project.mustCompile(t).Plan.Outputs[0].Value), source)
	}
}

func TestAttributesArriveAsTheRunNeedsThem(t *testing.T) {
	for _, test := range []struct{ block, attr, want string }{
		{`agent "s" { model = "opus"; prompt = "" }`, "model", `["opus"]`},
		{`agent "s" { model = false ? "a" : ["b", "c"]; prompt = "" }`, "model", `["b","c"]`},
		{`agent "s" { model = jsondecode("\"a\""); prompt = "" }`, "model", `["a"]`},
		{`agent "s" { model = { a = true ? null : "x" }.a; prompt = "" }`, "model", `null`},
		{`agent "s" { prompt = 1 + 1 }`, "prompt", `"2"`},
		{`agent "s" { prompt = "" }`, "attempts", `3`},
		{`agent "s" { attempts = true ? null : 1; prompt = "" }`, "attempts", `3`},
		{`agent "s" { attach = { n = 1 }; prompt = "" }`, "attach", `{"n":"1"}`},
		{`exec "s" { command = concat([1], [2]) }`, "command", `["1","2"]`},
		{`teach "s" { lessons = [{ text = "t" }] }`, "lessons", `[{"domain":"","reward":0.5,"text":"t"}]`},
		{`call "s" { source = "sub.plan.hcl"; inputs = { n = null } }`, "inputs", `{"n":"7"}`},
		{`call "s" { source = "sub.plan.hcl"; inputs = jsondecode("{}") }`, "inputs", `{"n":"7"}`},
	} {
		project := plan(strings.NewReplacer(`"s" {`, "\"s\" {\n", ";", "\n").Replace(strings.TrimSuffix(test.block, "}")) + "\n}")
		project["sub.plan.hcl"] = "plan \"sub\" {}\ninput \"n\" {\ntype = string\ndefault = 7\n}"
		assert.Equal(t, test.want, valueOf(t, stage(project.mustCompile(t), "s").Attrs[test.attr]), test.block)
	}
}

func TestNeedsAreHoistedToSiblings(t *testing.T) {
	p := plan(`
pause "z" {}
pause "y" {}
pause "x" {}
pause "unread" {}
locals {
  near = local.far
  far  = pause.z.ok
}
loop "a" {
  max   = 1
  until = pause.x.ok && workspace.w.ok
  pause "first" {}
  workspace "w" {
    pause "deep" {
      when     = local.near
      wait_for = [pause.y, pause.first, pause.y]
    }
  }
}`).mustCompile(t)
	assert.Equal(t, []string{"x", "y", "z"}, stage(p, "a").Needs)
	assert.Equal(t, []string{"first"}, stage(p, "w").Needs)
	assert.Empty(t, stage(p, "deep").Needs)
	assert.Len(t, stage(p, "deep").WaitFor, 2)

	var order []string
	p.Plan.Body.Walk(func(s *ir.Stage) { order = append(order, s.Name) })
	assert.Equal(t, []string{"unread", "x", "y", "z", "a", "first", "w", "deep"}, order)
}

func TestDigestIsOfMeaningAlone(t *testing.T) {
	const plain = `plan "p" {}
input "n" { type = list(number) }
agent "a" {
  prompt = "Count:\n${input.n[0]}\n"
  attach = { a = "x\n", b = "y" }
}
review "r" { of = [agent.a] }
`
	want := files{"main.plan.hcl": plain}.mustCompile(t).Digest
	digest := func(old, new string) string {
		require.Contains(t, plain, old)
		return files{
			"main.plan.hcl": strings.ReplaceAll(plain, old, new),
			"prompt.md":     "\uFEFFCount:\r\n${n}\r\n",
			"x.md":          "\uFEFFx\r\n",
		}.mustCompile(t).Digest
	}
	const prompt, header = `"Count:\n${input.n[0]}\n"`, "plan \"p\" {}\n"
	for _, same := range [][2]string{
		{"\n", " # note\r\n\r\n"},
		{plain, "\uFEFF" + strings.TrimPrefix(plain, header) + header},
		{prompt, "<<-EOT\r\n    Count:\r\n    ${input.n[0]}\r\n  EOT"},
		{prompt, `("Count${":"}\n${"${input["n"].0}"}\n")`},
		{prompt, `templatefile("prompt.md", { n = input.n[0] })`},
		{`a = "x\n", b = "y"`, `"b" : "y", a = file("x.md")`},
		{"list(number)", `"list(number)"`},
		{"{ of = [agent.a] }", "{\n" + `of = ["agent.a", agent.a]` + "\n" + `covers = ["**"]` + "\nmodel = null\n}"},
		{"input \"n\"", "# dzplan:ignore unused\ninput \"n\""},
	} {
		assert.Equal(t, want, digest(same[0], same[1]), same[1])
	}
	for _, other := range [][2]string{{"Count", "count"}, {"[0]", "[1]"}, {"of =", "after ="}, {"number", "string"}} {
		assert.NotEqual(t, want, digest(other[0], other[1]), other[1])
	}

	windows := files{"main.plan.hcl": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n")}
	assert.Equal(t, files{"main.plan.hcl": plain}.mustCompile(t), windows.mustCompile(t), "positions too")
}

func TestPartialProgramKeepsMisspelledParts(t *testing.T) {
	p, diags := plan(`
pause "first" {}
gate "g" {
  aftr    = [pause.frist]
  require = pause.first.ok == 1
}
exec "e" {}`).compile()
	require.Len(t, diags, 3)
	require.True(t, p.Partial)
	assert.Equal(t, "first", stage(p, "g").After[0].Name)
	assert.Equal(t, ir.OpBad, stage(p, "e").Attrs["command"].Op)
	condition := stage(p, "g").Attrs["require"]
	assert.Equal(t, []ir.Op{ir.OpBad, ir.OpStage}, []ir.Op{condition.Op, condition.Args[0].Op})

	p, _ = plan("pause \"a\" { after = [pause.b] }\npause \"b\" { after = [pause.a] }").compile()
	assert.Nil(t, p, "a cycle has no order")
}

func TestInvariants(t *testing.T) {
	exec, anything := ir.Selector{Kind: "exec"}, ir.Selector{Kind: "stage"}
	for rule, want := range map[string]ir.Invariant{
		`every exec after stage`:       {Form: ir.FormAfter, Subject: exec, Object: anything},
		`every exec after fresh stage`: {Form: ir.FormAfter, Subject: exec, Object: anything, Fresh: true},
		`no exec beside stage`:         {Form: ir.FormBeside, Subject: exec, Object: anything},
		`at most 0 exec`:               {Form: ir.FormAtMost, Subject: exec},
		`at most 12 exec`:              {Form: ir.FormAtMost, Subject: exec, Limit: 12},
		`exec independent of stage`:    {Form: ir.FormIndependent, Subject: exec, Object: anything},
		`no agent[name=impl.code, writes != \"src/**\", tag='after all']`: {Form: ir.FormNo, Subject: ir.Selector{Kind: "agent", Tests: []ir.Test{
			{Key: "name", Value: "impl.code"}, {Key: "writes", Negated: true, Value: "src/**"}, {Key: "tag", Value: "after all"},
		}}},
	} {
		got := plan(`invariant "i" { rule = "` + rule + `" }`).mustCompile(t).Plan.Invariants[0]
		want.Name, want.Range = "i", got.Range
		assert.Equal(t, want, *got, rule)
	}

	_, diags := plan("invariant \"i\" {\n  rule = <<-EOT\n    every exec\n      after reviw\n  EOT\n}").compile()
	require.Len(t, diags, 1)
	assert.Equal(t, "main.plan.hcl:5:13", diags[0].Range.String())
}

func TestLocalThatIsFoldedAwayIsNotUnused(t *testing.T) {
	p := plan("locals {\na = \"ship\"\nb = [local.a]\nc = 1\n}\npause \"p\" { tags = local.b }").mustCompile(t)
	locals := p.Plan.Body.Locals
	assert.ElementsMatch(t, []ir.Silence{{Rule: "unused", Range: locals[0].Range}, {Rule: "unused", Range: locals[1].Range}}, p.Silenced)
}

func TestSilences(t *testing.T) {
	p := plan(`# dzplan:ignore unused
input "a" {
}
input "b" {} # dzplan:ignore unused,unreachable
locals {
  # dzplan:ignore unused
  c = [
  ]
  d = 1
  # dzplan:ignore unused
}
input "e" {}`).mustCompile(t)
	var lines [][2]int
	for _, s := range p.Silenced {
		lines = append(lines, [2]int{s.Range.Start.Line, s.Range.End.Line})
	}
	assert.Equal(t, [][2]int{{2, 4}, {5, 5}, {5, 5}, {7, 9}, {11, 11}}, lines)
}
