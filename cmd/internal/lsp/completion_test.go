package lsp

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"dzplan/stdlib"
)

// The cases stand between these, so some of what they name is declared below a fault.
const (
	above = header + `input "task" { description = "What to do." }
input "level" { type = enum("low", "high") }
locals {
  top = { a = 1, b = [{ c = "x" }] }
}
`
	below = `
agent "code" {
  description = "Writes it."
  prompt      = "Go."
  output      = object({ risk = enum("safe", "risky") })
}
review "qe" {}
loop "again" {
  max = 2
  check "hidden" { command = ["true"] }
}
backend "local" {
  family  = "qwen"
  command = ["ask"]
}
`
	library = header + `input "mode" {
  type        = enum("fast", "slow")
  description = "How fast."
}
input "size" { default = 1 }
output "done" { value = "${input.mode}${input.size}" }
`
)

type item struct {
	Label    string
	TextEdit edit
}

func (e *editor) complete(name, text string) (items []item, labels []string) {
	e.call("textDocument/completion", e.set(name, text), &items)
	for _, item := range items {
		labels = append(labels, item.Label)
	}
	return items, labels
}

func TestCompletion(t *testing.T) {
	e := start(t)
	e.save("lib/sub.plan.hcl", library)
	const call = "call \"c\" {\n  source = \"lib/sub.plan.hcl\"\n"
	const loop = "loop \"l\" {\n  locals { top = { inner = 1 } }\n  check \"in\" { command = [] }\n"
	// A want lists labels that must be offered and, after "!", that must not. After "=" it lists them all.
	for _, c := range []struct{ text, want string }{
		{"‸", "agent input output !plan !state !budget"},
		{"ag‸", "agent"},
		{"agent \"a\" {\n  model = \"opus\"\n  ‸\n}", "prompt writes after !model !agent !command"},
		{"agent \"a\" {\n  pro‸\n}", "prompt"},
		{"agent \"a\" {\n  pro‸", "prompt"},
		{"gate \"g\" { ‸ }", "require"},
		{"loop \"l\" {\n  ‸\n}", "max state budget agent !input"},
		{"loop \"l\" {\n  budget {\n    ‸\n}", "= calls usd tokens time"},
		{"‸", "service finally notify save"},
		{"service \"s\" {\n  ‸\n}", "command ready restart_on sandbox !prompt"},
		{"finally \"f\" {\n  ‸\n}", "command undoes !ready"},
		{"notify \"n\" {\n  ‸\n}", "command on !after"},
		{"save \"s\" {\n  ‸\n}", "path text !command"},
		{"check \"c\" {\n  sandbox {\n    ‸\n}", "= network write read"},
		{"loop \"l\" {\n  ‸\n}", "service finally !notify"},
		{"service \"web\" { command = [] }\ngate \"g\" { require = service.web.‸ }", "port log !stdout"},
		{"service \"web\" { command = [] }\ncheck \"c\" {\n  uses = [‸\n}", "= service.web"},
		{"notify \"n\" { on = [\"‸\"] }", "= paused failed completed interrupted"},
		{"agent \"‸", "="},
		{"# a‸", "="},
		{"nonsense {\n  ‸\n}", "="},

		{"gate \"g\" {\n  require = ‸\n}", "true input.task local.top agent.code run.id length try !gate.g !check.hidden !round"},
		{"gate \"g\" {\n  require = input.‸\n}", "= task level"},
		{"gate \"g\" {\n  require = !agent.‸\n}", "= code"},
		{"gate \"g\" {\n  require = agent.code.‸", "ok text output !stdout"},
		{"gate \"g\" {\n  require = (1 + length(agent.code.output.r‸\n}", "= risk"},
		{"gate \"g\" { require = local.top.b[1 + 2].‸ }", "= c"},
		{"gate \"g\" { require = local.top[\"b\"][*].‸ }", "= c"},
		{"gate \"g\" { require = reverse(review.qe.findings)[0].‸ }", "severity"},
		{"gate \"g\" { require = 1.‸ }", "="},
		{"gate \"g\" { require = [for i, f in review.qe.findings : f.‸] }", "= severity title file line"},
		{"gate \"g\" { require = [for i, f in review.qe.findings : ‸] }", "i f"},
		{"gate \"g\" { require = [[for f in review.qe.findings : 1], ‸] }", "input.task !f"},
		{"gate \"g\" {\n  after = [agent.code, ‸\n}", "= agent.code review.qe loop.again"},
		{"gate \"g\" {\n  after = [\n    review.‸\n  ]\n}", "= qe"},
		{"gate \"g\" {\n  after = [\n    ‸\n}", "review.qe"},
		{"gate \"g\" { message = \"done\"‸ }", "="},
		{"gate \"g\" { require = [for x in ‸] }", "local.top"},
		{"locals {\n  me = ‸\n}", "local.top !local.me"},
		{"input \"i\" { default = ‸ }", "length !local.top !input.task"},

		{"agent \"a\" {\n  prompt = \"😀 ${input.‸}\"\n}", "= task level"},
		{"agent \"a\" {\n  prompt = \"Do ${input.‸\"\n}", "= task level"},
		{"agent \"a\" {\n  prompt = \"Do ${review.‸\n}", "= qe"},
		{"agent \"a\" {\n  prompt = \"Do input.‸\"\n}", "="},
		{"agent \"a\" {\n  prompt = \"Do $${input.‸}\"\n}", "="},
		{"agent \"a\" {\n  prompt = <<-EOT\nSay \"so\".\n${review.‸\n  EOT\n}", "= qe"},
		{"agent \"a\" {\n  prompt = <<-EOT\n    ${review.‸}\n}", "= qe"},
		{"agent \"a\" {\n  prompt = \"%{~ for f in review.qe.findings ~}${f.‸}%{ endfor }\"\n}", "title"},
		{"agent \"a\" {\n  prompt = \"%{ for f in review.qe.findings }%{ endfor }${‸}\"\n}", "input.task !f"},

		{loop + "  until = ‸\n}", "check.in round agent.code !loop.l !check.hidden"},
		{loop + "  when = ‸\n}", "agent.code !check.in !round"},
		{loop + "  max = ‸\n}", "input.task !agent.code"},
		{loop + "  gate \"g\" { require = local.top.‸ }\n}", "= inner"},
		{loop + "  state \"s\" { initial = ‸ }\n}", "agent.code !check.in"},
		{loop + "  state \"s\" { next = ‸ }\n}", "check.in state.s"},
		{"fanout \"f\" {\n  over = review.qe.findings\n  gate \"g\" {\n    require = each.value.‸\n", "severity"},
		{"fanout \"f\" {\n  over = review.qe.findings\n  needs = [each.value.‸]\n}", "title"},
		{"fanout \"f\" {\n  over = [1]\n  check \"in\" { command = [] }\n  needs = ‸\n}", "each.key agent.code !check.in"},
		{"workspace \"w\" {\n  ‸\n}", "exclusive conflict_markers"},
		{"workspace \"w\" {\n  conflict_markers = true\n  gate \"g\" { require = workspace.w.‸ }\n}", "= conflicts merged"},
		{"pause \"p\" {\n  ‸\n}", "default show"},
		{"pause \"p\" {}\ngate \"g\" { require = pause.p.‸ }", "comment by timed_out"},
		{"exec \"e\" {\n  ‸\n}", "attempts sensitive"},
		{"apply \"a\" {\n  ‸\n}", "branch hooks"},

		{"review \"r\" { min_grade = \"‸\" }", "= A B C D E F"},
		{"apply \"r\" {\n  mode = ‸\n}", `"tree" "branch"`},
		{"gate \"g\" {\n  require = true && agent.code.output.risk == \"r‸\n}", "= safe risky"},
		{"input \"i\" {\n  type = enum(\"x\", \"y\")\n  default = \"‸\"\n}", "= x y"},
		{"input \"i\" { type = list(‸) }", "string object enum !length !input.task"},
		{"agent \"a\" {\n  model = \"‸\n}", "opus claude codex gemini local"},
		{"agent \"a\" { model = [\"opus\", \"co‸\"] }", "codex"},
		{"agent \"a\" { model = \"claude:‸\" }", "claude:opus claude:high"},
		{"agent \"a\" { model = \"codex:gpt-5.6:h‸\" }", "codex:gpt-5.6:high !opus"},
		{"call \"c\" { models = [\"co‸\"] }", "codex"},
		{"agent \"a\" { output = pl‸ }", "plan"},
		{"backend \"b\" { model = \"‸\" }", "="},
		{"call \"c\" { source = \"‸\" }", "std/review lib/ !p.plan.hcl"},
		{"call \"c\" { source = \"lib/‸\" }", "lib/sub.plan.hcl"},
		{call + "  inputs = { ‸ }\n}", "= mode size"},
		{call + "  inputs = {\n    size = 2\n    ‸\n  }\n}", "= mode"},
		{call + "  inputs = { size = 2, mode = \"‸\" }\n}", "= fast slow"},
		{call + "}\noutput \"o\" { value = call.c.outputs.‸ }", "= done"},
	} {
		text := above + c.text + below
		for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			_, labels := e.complete("p.plan.hcl", text)
			if all, exact := strings.CutPrefix(c.want, "="); exact {
				assert.ElementsMatch(t, strings.Fields(all), labels, c.text)
				continue
			}
			for want := range strings.FieldsSeq(c.want) {
				label, absent := strings.CutPrefix(want, "!")
				assert.Equal(t, !absent, slices.Contains(labels, label), "%s in\n%s", want, c.text)
			}
		}
	}
}

func TestCompletionReplacesWhatWasTyped(t *testing.T) {
	e := start(t)
	for _, c := range []struct{ text, label, want string }{
		{"ga‸", "gate", "gate \"${1:name}\" {\n\trequire = $2\n}"},
		{"gate \"g\" { req‸ }", "require", "gate \"g\" { require =  }"},
		{"gate \"g\" { req‸ = true }", "require", "gate \"g\" { require = true }"},
		{"gate \"g\" { message = \"😀e\u0301 ${input.ta‸}\" }", "task", "gate \"g\" { message = \"😀e\u0301 ${input.task}\" }"},
		{"agent \"a\" { model = \"codex:hi‸\" }", "codex:high", "agent \"a\" { model = \"codex:high\" }"},
	} {
		items, labels := e.complete("p.plan.hcl", above+c.text)
		require.Contains(t, labels, c.label)
		assert.Equal(t, above+c.want, items[slices.Index(labels, c.label)].TextEdit.applyTo(e.texts["p.plan.hcl"]))
	}
}

func TestOperatorsDoNotOpenTheMenu(t *testing.T) {
	e := start(t)
	for text, want := range map[string]bool{`agent "a" { model = "codex:‸" }`: true, `locals { a = true ? 1 :‸ }`: false} {
		var items []item
		params := e.set("p.plan.hcl", header+text)
		params["context"] = object{"triggerKind": 2, "triggerCharacter": ":"}
		e.call("textDocument/completion", params, &items)
		assert.Equal(t, want, len(items) > 0, text)
	}
}

func TestCompletionCoversTheTables(t *testing.T) {
	e := start(t)
	for name, file := range map[string]*stdlib.Block{"p.plan.hcl": stdlib.PlanFile(), "dzplan.hcl": stdlib.ProjectFile()} {
		for _, b := range file.Blocks {
			var want []string
			for _, a := range b.Attrs {
				want = append(want, a.Name)
			}
			for _, inner := range b.Blocks {
				want = append(want, inner.Type)
			}
			_, labels := e.complete(name, b.Type+" \"x\" {\n  ‸\n}")
			assert.ElementsMatch(t, want, labels, b.Type)
		}
	}
	_, labels := e.complete("dzplan.hcl", `lint { disable = ["‸"] }`)
	assert.Contains(t, labels, "unused")
	assert.NotContains(t, labels, "syntax")
}

// FuzzCursor asks for everything at any place in any text. The seeds are a plan cut short, as if being typed.
func FuzzCursor(f *testing.F) {
	const typed = "loop \"l\" {\r\n  until = [for k, v in {a = \"é${input.task}\"} : try(v[0].x, 1) == \"\"] /* c */\n  stall = <<-E\n  %{for x in local.top.b}${x.c}\n  E\n}"
	for i := range typed {
		f.Add(typed[:i], "\n}")
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		before, after = strings.ToValidUTF8(above+before, "?"), strings.ToValidUTF8(after, "?")
		doc := &document{text: newText("p.plan.hcl", before+after), path: "/nowhere/p.plan.hcl", real: "/nowhere/p.plan.hcl"}
		s := &server{files: workspace{open: map[uri.URI]*document{"": doc}}}
		at := protocol.TextDocumentPositionParams{Position: doc.position(len(before))}
		s.completion(&protocol.CompletionParams{TextDocumentPositionParams: at})
		s.hover(&protocol.HoverParams{TextDocumentPositionParams: at})
		s.definition(&protocol.DefinitionParams{TextDocumentPositionParams: at})
		s.documentSymbols(&protocol.DocumentSymbolParams{})
	})
}
