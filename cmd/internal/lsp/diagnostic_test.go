package lsp

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/jsonrpc2"
)

const header = "plan \"p\" {}\n"

func only(t *testing.T, list []diagnostic) diagnostic {
	t.Helper()
	require.Len(t, list, 1)
	return list[0]
}

func TestDiagnosticsFollowUnsavedText(t *testing.T) {
	e := start(t)
	e.save("p.plan.hcl", "not what the editor holds")
	text := header + `agent "code" {
  model  = "opus"
  prompt = "Go."
  writes = ["**"]
}
review "qe" {
  of    = [agent.code]
  model = "sonnet"
}
gate "good" { require = review.qe.ok }
`
	d := only(t, e.check("p.plan.hcl", text))
	assert.Equal(t, "same-family-qe", d.Code)
	assert.Equal(t, 1, d.Severity)
	assert.Contains(t, d.Message, "\nfix: ")
	require.NotEmpty(t, d.RelatedInformation)
	assert.Equal(t, "p.plan.hcl", e.nameOf(d.RelatedInformation[0].Location.URI))

	assert.Empty(t, e.check("p.plan.hcl", strings.Replace(text, "sonnet", "codex", 1)))
	assert.Equal(t, 2, only(t, e.check("p.plan.hcl", header+`input "idle" {}`)).Severity)
	assert.Empty(t, e.next("p.plan.hcl", func() { e.close("p.plan.hcl") }))
}

func TestColumnsAreUTF16(t *testing.T) {
	e := start(t)
	for _, before := range []string{"plain", "é", "😀😀", "e\u0301e\u0301", "👩\u200d👩\u200d👧 🇫🇷", "\u0301x", "${1}\ufe0f", "\t日本"} {
		for name, form := range map[string]string{
			"p.plan.hcl": "output \"o\" { value = \"%s ${input.nope}\" }\n" + header,
			"p.plan.cue": "output: o: value: \"%s ${input.nope}\"\nplan: p: {}\n",
		} {
			line := fmt.Sprintf(form, before)
			for _, text := range []string{line, "\uFEFF" + line, strings.ReplaceAll("\uFEFF// 😀\n"+line, "\n", "\r\n")} {
				assert.Equal(t, "input.nope", only(t, e.check(name, text)).Range.in(text), "%+q", text)
			}
		}
	}
}

func TestChangesToARangeAreApplied(t *testing.T) {
	e := start(t)
	only(t, e.check("p.plan.hcl", header+`output "o" { value = ["😀", nope] }`))
	change := object{"range": object{"start": position{1, 28}, "end": position{1, 32}}, "text": "1"}
	assert.Empty(t, e.next("p.plan.hcl", func() {
		e.notify("textDocument/didChange", object{"textDocument": e.id("p.plan.hcl"), "contentChanges": []object{change}})
	}))
}

func TestTextThatIsNotUnicodeIsStillChecked(t *testing.T) {
	e := start(t)
	e.check("p.plan.hcl", header)
	for i, bad := range []string{"\xe9", `\ud83d`} {
		params := fmt.Sprintf(`{"textDocument": %s, "contentChanges": [{"text": "plan \"p\" {}\n# %s\ninput \"a%d\" {}"}]}`, e.encode(e.id("p.plan.hcl")), bad, i)
		e.write(jsonrpc2.NewNotification("textDocument/didChange", []byte(params)))
		require.Equal(t, "textDocument/publishDiagnostics", e.receive().Method, e.notes)
		assert.Equal(t, "unused", only(t, e.published["p.plan.hcl"].Diagnostics).Code)
	}
}

func TestCallersFollowTheirCallees(t *testing.T) {
	e := start(t)
	const caller, callee = "p.plan.hcl", "lib/é.plan.hcl"
	sound := header + `output "n" { value = 1 }`
	text := header + "call \"c\" { source = \"lib/é.plan.hcl\" }\noutput \"o\" { value = call.c.outputs.n }"
	e.save(callee, sound)
	require.Empty(t, e.check(caller, text))

	d := only(t, e.next(caller, func() { e.set(callee, header+`output "m" { value = 1 }`) }))
	assert.Equal(t, ".n", d.Range.in(text))

	d = only(t, e.next(caller, func() { e.set(callee, header+`output "n" {`) }))
	assert.Contains(t, d.Range.in(text), callee, "a callee's fault shows at the call")
	assert.Contains(t, d.Message, callee+":2:")
	assert.Equal(t, callee, e.nameOf(d.RelatedInformation[0].Location.URI))
	assert.Equal(t, "syntax", only(t, e.check(callee, header+`output "n" {`)).Code, "and once in the callee")

	assert.Empty(t, e.next(caller, func() { e.close(callee) }), "the saved text holds again")
	only(t, e.next(caller, func() {
		e.save(callee, header)
		e.notify("workspace/didChangeWatchedFiles", object{"changes": []object{}})
	}))
}

func TestAnOpenFileIsFoundThroughALink(t *testing.T) {
	e := start(t)
	e.save("real/c.plan.hcl", header)
	require.NoError(t, os.Symlink("real", e.dir+"/link"))
	only(t, e.check("p.plan.hcl", header+"call \"c\" { source = \"link/c.plan.hcl\" }\noutput \"o\" { value = call.c.outputs.n }"))
	assert.Empty(t, e.next("p.plan.hcl", func() { e.set("real/c.plan.hcl", header+`output "n" { value = 1 }`) }))
}

func TestPlansFollowTheProjectFile(t *testing.T) {
	e := start(t)
	text := header + "agent \"a\" {\n  model = \"local\"\n  prompt = \"Go.\"\n}\noutput \"o\" { value = agent.a.text }"
	assert.Equal(t, "unknown-model", only(t, e.check("plans/p.plan.hcl", text)).Code)
	project := "backend \"local\" {\n  family = \"qwen\"\n  command = [\"./ask\"]\n}\n"
	assert.Empty(t, e.next("plans/p.plan.hcl", func() { e.set("dzplan.hcl", project) }), "though it was never saved")

	project += "same_family = \"dept\"\n"
	d := only(t, e.next("plans/p.plan.hcl", func() { e.set("dzplan.hcl", project) }))
	assert.Equal(t, `plan "p"`, d.Range.in(text))
	assert.Contains(t, only(t, e.check("dzplan.hcl", project)).Range.in(project), "dept")
}

func TestAnOpenTemplateShowsItsErrors(t *testing.T) {
	e := start(t)
	e.check("p.plan.hcl", header+`output "o" { value = templatefile("ask.md", { who = "you" }) }`)
	text := "😀 Hello ${whom}"
	assert.Equal(t, "whom", only(t, e.check("ask.md", text)).Range.in(text))
}

func TestTextFromAPlanIsEscaped(t *testing.T) {
	e := start(t)
	assert.NotContains(t, only(t, e.check("p.plan.hcl", header+`call "c" { source = "\u001b]0;x" }`)).Message, "\x1b")
	var hover struct{ Contents struct{ Value string } }
	e.call("textDocument/hover", e.set("p.plan.hcl", header+`input "a" { description = "![x](y) \u001b" }`+"\n"+`output "o" { value = input.‸a }`), &hover)
	assert.Contains(t, hover.Contents.Value, `!\[x\](y) \\x1b`)
}
