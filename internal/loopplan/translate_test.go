package loopplan_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/internal/loopplan"
	"dzplan/lang"
	"dzplan/lang/diag"
	"dzplan/lint"
	"dzplan/test/testenv"
)

func compile(name, text string) (*ir.Program, diag.List) {
	return compiler.Compile(name, compiler.Options{ReadFile: func(path string) ([]byte, error) {
		if filepath.Base(path) == name {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}})
}

// sound returns the program of a plan whose import is formatted and is the same
// program, and in which lint finds nothing.
func sound(t *testing.T, text string) *ir.Program {
	t.Helper()
	hcl := parse(t, text).Translate().Text
	program, diags := compile("p.json", text)
	require.Empty(t, diags, "%s", hcl)
	require.Empty(t, lint.Check(program, lint.Options{}).Diagnostics, "%s", hcl)
	imported, _ := compile("p.hcl", string(hcl))
	require.Equal(t, program.Digest, imported.Digest)
	formatted, _ := lang.Format("p.hcl", hcl)
	require.Equal(t, string(hcl), string(formatted))
	return program
}

func TestTranslation(t *testing.T) {
	sound(t, release(t))
	testenv.Golden(t, "testdata/release.hcl.golden", parse(t, release(t)).Translate().Text)
}

// randomPlan returns a valid plan whose ids are hard to make names of.
func randomPlan(r *rand.Rand) string {
	ids := []string{"a", "a.b", "a:b", "a_b", "1", "_1", "-", "for", "null", "a_redo", "a_rounds", "a_verdict", "a_passed", "blank", "gate_line",
		"default_model", "stage_timeout", "result", "feedback", "round", "each", "input", "x", "y", "z", "w", "v", "u"}
	r.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var steps, earlier, agents, gates, fanouts, joins []string
	add := func(kind string, fields ...string) (id string) {
		id, ids = ids[0], ids[1:]
		deps := ""
		if len(earlier) > 0 {
			deps = pick("", "'"+pick(earlier...)+"'", "'"+pick(earlier...)+"', '"+pick(earlier...)+"'")
		}
		steps = append(steps, id+" "+kind+" "+strings.Join(append(fields, "'deps': ["+deps+"]"), ", "))
		return id
	}
	model := func() string {
		return pick("'model': null", "'model': 'opus'", "'model': 'codex', 'x-role': 'qe'", "'model': 'o9', 'budget': {'maxAgents': -1.5}",
			"'idempotent': true, 'retry': {'maxAttempts': 3, 'retryableFailureClasses': ['timeout']}")
	}
	writes := func() string {
		return pick("'tools': []", "'artifacts': {'writes': ['a']}", "'deliverable': 'file', 'artifacts': {'writes': "+pick("['a']", "['a', 'b']")+"}")
	}
	for range 1 + r.IntN(7) {
		switch r.IntN(6) {
		case 0:
			earlier = append(earlier, add("pause"))
		case 1:
			f, m, n, j := add("fanout", "'concurrency': 'pipeline'"), add("agent", model()), add("agent", model()), add("join")
			fanouts = append(fanouts, fmt.Sprintf("{'stage': '%s', 'registry': ['a', 'a', 'b'], 'maxFanout': 2, 'chain': ['%s', '%s']}", f, n, m))
			joins = append(joins, fmt.Sprintf("{'stage': '%s', 'forStage': '%s', 'joinPolicy': '%s'}", j, f, pick("all-activated", "any", "quorum:2")))
			earlier = append(earlier, f, j)
		case 2, 3:
			id, route := add("gate", model(), writes()), pick("", ", 'failRoute': 'terminal:no'")
			if len(agents) > 0 && r.IntN(4) > 0 {
				route = fmt.Sprintf(", 'failRoute': '%s', 'maxRedos': %d", pick(agents...), r.IntN(3))
			}
			gates, earlier = append(gates, "{'stepId': '"+id+"', 'kind': 'k'"+route+"}"), append(earlier, id)
		default:
			id := add("agent", model(), writes())
			agents, earlier = append(agents, id), append(earlier, id)
		}
	}
	return document(fmt.Sprintf("'gates': [%s], 'fanouts': [%s], 'joins': [%s]", strings.Join(gates, ","), strings.Join(fanouts, ","), strings.Join(joins, ",")), steps...)
}

func TestEveryValidPlanTranslatesToACleanOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range testenv.Samples(15, 60) {
		sound(t, randomPlan(r))
	}
}

// checkPrompt holds a prompt to arrive as it was written, but for a last line end.
func checkPrompt(t *testing.T, prompt string) {
	t.Helper()
	encoded, err := json.Marshal(prompt)
	require.NoError(t, err)
	text := strings.ReplaceAll(document("", "a agent 'prompt': TEXT, 'title': TEXT"), "TEXT", string(encoded))
	stage := sound(t, strings.Replace(text, `"w"`, string(encoded), 1)).Plan.Body.Stages[0]
	got, err := stage.Attrs["prompt"].Eval(nil)
	require.NoError(t, err)
	want := cty.StringVal(prompt).AsString()
	require.Contains(t, []string{want, want + "\n"}, got.AsString())
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{"$", "%", "{", "}", "${", "%{", "~", "\n", "\n", " ", "\t", "\r", `"`, `\`, "EOT", "a", "#", "\x1b", "\u0301", "\u00a0", "\u2028", "😀"}
	r := rand.New(rand.NewPCG(3, 4))
	for range testenv.Samples(40, 200) {
		var prompt strings.Builder
		for range 1 + r.IntN(8) {
			prompt.WriteString(pieces[r.IntN(len(pieces))])
		}
		checkPrompt(t, prompt.String())
	}
	checkPrompt(t, strings.Repeat("$1 ", 12_000))
	checkPrompt(t, strings.Repeat("a\n", 2_000))
}

// replied is the environment of a gate's verdict.
type replied struct {
	body  *ir.Block
	reply string
}

func (e replied) Lookup(ref *ir.Expr) (cty.Value, error) {
	for _, local := range e.body.Locals {
		if ref.Op == ir.OpLocal && local.Name == ref.Name {
			return local.Value.Eval(e)
		}
	}
	return cty.StringVal(e.reply), nil
}

func TestVerdict(t *testing.T) {
	body := sound(t, document("", "g gate")).Plan.Body
	for reply, want := range map[string]string{
		"GATE: PASS":                          loopplan.Pass,
		"Fine.\r\n\tGATE:PASS \r\n\n \n":      loopplan.Pass,
		"\uFEFFGATE:\u00a0PASS\u3000":         loopplan.Pass,
		"I would say GATE: PASS.\nGATE: FAIL": loopplan.Fail,
		"":                                    loopplan.Unreadable,
		"gate: pass":                          loopplan.Unreadable,
		"**GATE: PASS**":                      loopplan.Unreadable,
		"GATE:\nPASS":                         loopplan.Unreadable,
		"GATE: PASSED":                        loopplan.Unreadable,
		"GATE: PASS\nbut":                     loopplan.Unreadable,
		"GATE: PASS\nGATE: PASS":              loopplan.Unreadable,
		"GATE: FAIL\nGATE: PASS":              loopplan.Unreadable,
	} {
		assert.Equal(t, want, loopplan.Verdict(reply), "%q", reply)
		got, err := replied{body, reply}.Lookup(&ir.Expr{Op: ir.OpLocal, Name: "g_verdict"})
		require.NoError(t, err)
		assert.Equal(t, want, got.AsString(), "the translation, of %q", reply)
	}
}

func TestRoute(t *testing.T) {
	for model, want := range map[string]string{
		" Opus ": "opus", "claude": "claude", "claude-opus-4": "claude-opus-4", "Claude-X": "claude:Claude-X",
		"codex": "codex", "codex:gpt-5.6:high": "codex:gpt-5.6:high", "codex-mini": "codex:codex-mini",
		"gpt-5.5": "gpt-5.5", "gpt5": "codex:gpt5", "OpenAI": "codex", "openai/gpt-5": "codex:gpt-5",
		"": "", "opus-4": "", "gemini-3": "",
	} {
		route, known := parse(t, document("", "a agent 'model': '"+model+"'")).Steps[0].Route()
		assert.Equal(t, want, route, model)
		assert.Equal(t, want != "", known, model)
	}
}

func TestBudget(t *testing.T) {
	const retried = "'idempotent': true, 'retry': {'maxAttempts': 3, 'retryableFailureClasses': ['transport']}"
	for _, c := range []struct {
		text          string
		worst, budget int
	}{
		{document("", "a agent 'budget': {'maxAgents': 5}", "b pause"), 1, 6},
		{document("", "a agent "+retried), 3, 3},
		{document("", "a agent 'budget': {'maxAgents': 2}, "+retried), 2, 2},
		{document("", "a agent 'idempotent': true, 'retry': {'maxAttempts': 3}"), 1, 1},
		{gated("'failRoute': 'a', 'maxRedos': 2"), 7, 7},
		{region(lanes, all, retried), 6, 6},
	} {
		cost := lint.Check(sound(t, c.text), lint.Options{}).Cost
		assert.EqualValues(t, c.worst, *cost.Calls.Max, c.text)
		assert.EqualValues(t, c.budget, *cost.Budget.Calls, c.text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(release(f))
	f.Add(region(lanes, all, ""))
	f.Add(gated("'failRoute': 'a', 'maxRedos': 1e300"))
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		plan, diags := loopplan.Parse("p.json", []byte(text))
		require.NotEqual(t, plan == nil, diags == nil)
		if plan == nil {
			return
		}
		require.Equal(t, plan.Digest(), parse(t, plan.Document()).Digest())
		_, diags = lang.Format("p.hcl", plan.Translate().Text)
		require.Empty(t, diags)
	})
}

func FuzzPrompt(f *testing.F) {
	f.Add("Keep $${a} and %{b}\n  as they are.")
	f.Fuzz(func(t *testing.T, prompt string) {
		if prompt != "" && utf8.ValidString(prompt) {
			checkPrompt(t, prompt)
		}
	})
}
