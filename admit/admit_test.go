package admit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/admit"
	"dzplan/compiler"
	"dzplan/compiler/ir"
	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/stdlib/guide"
)

const parent = `plan "parent" {}
agent "planner" {
  model  = "opus"
  prompt = "Plan."
  output = plan
}
call "work" {
  plan     = agent.planner.output
  models   = ["opus", "codex"]
  writes   = ["src/**", "!src/secret/**"]
  commands = [["go", "test", "./..."]]
  budget { calls = 12 }
}
`

const header = "plan \"p\" {}\n"

// proposal returns one for the parent plan, in a project with some rules.
func proposal(t testing.TB, text string, rules ...string) run.Proposal {
	files := map[string]string{"parent.plan.hcl": parent}
	for i, rule := range rules {
		files["dzplan.hcl"] += fmt.Sprintf("invariant \"rule%d\" { rule = %q }\n", i, rule)
	}
	program, diags := compiler.Compile("parent.plan.hcl", compiler.Options{
		Dir: "/p", Project: "/p",
		ReadFile: func(path string) ([]byte, error) {
			if text, ok := files[filepath.Base(path)]; ok {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		},
	})
	require.Empty(t, diags)
	limits := run.PlanLimits{
		Writes: []string{"src/**", "!src/secret/**"}, Commands: [][]string{{"go", "test", "./..."}}, Calls: 12, Invariants: rules,
	}
	for _, name := range []string{"opus", "codex"} {
		route, err := program.Route(name)
		require.NoError(t, err)
		limits.Routes = append(limits.Routes, route)
	}
	return run.Proposal{Program: program, Text: text, Call: "work", Limits: limits, InGit: true}
}

// hcl lets a test write the lines of a block on one, with semicolons.
func hcl(text string) string { return header + strings.ReplaceAll(text, ";", "\n") + "\n" }

func agent(attrs string) string {
	return `agent "a" {; model = "opus"; prompt = "Do it."; ` + attrs + `; }`
}

func exec(attrs string) string {
	return `exec "e" {; command = ["go", "test", "./..."]; ` + attrs + `; }`
}

func output(value string) string { return agent("") + `; output "o" { value = ` + value + ` }` }

// doubling returns 60 locals, each made from the last.
func doubling(first, next string) string {
	text := "locals {; v0 = " + first
	for i := range 60 {
		text += fmt.Sprintf("; v%d = %s", i+1, strings.ReplaceAll(next, "LAST", fmt.Sprint("local.v", i)))
	}
	return text + "; }; " + agent("")
}

// tangled returns checks whose conditions have a large decision diagram in any order of their variables.
func tangled() string {
	const free = 46
	random := rand.New(rand.NewPCG(1, 2))
	var text string
	for i := range 99 {
		terms := []string{"true"}
		if i >= free {
			terms = nil
			for range 30 {
				terms = append(terms, fmt.Sprintf("check.c%d.ok&&check.c%d.ok", random.IntN(i), random.IntN(i)))
			}
		}
		text += fmt.Sprintf(`check "c%d" {;command=["go","test","./..."];when=%s;};`, i, strings.Join(terms, "||"))
	}
	return text + `gate "g" { require = check.c98.ok }`
}

var refusals = []struct{ name, plan, want string }{
	{"no stages", ``, "from 1 to 100 stages"},
	{"bad syntax", `agent "a" {`, "line 2"},
	{"a lint error", `check "c" { command = ["go", "test", "./..."] }`, "nothing reads the verdict"},
	{"another route", `agent "a" {; model = ["opus", "gemini"]; prompt = ""; }`, `"gemini" is not allowed`},
	{"another effort", `agent "a" {; model = "opus:max"; prompt = ""; }`, `"claude:opus:max" is not allowed`},
	{"a route in a later round", `loop "l" {; max = 2; agent "a" {; model = round == 1 ? "opus" : "gemini"; prompt = ""; }; }`, "gemini"},
	{"a review by an author", agent("") + `; review "r" {; of = [agent.a]; model = "opus"; }; gate "g" { require = review.r.ok }`,
		"an allowed route of a family that wrote none"},
	{"words before a plan", `That was the header.`, "put it in a Markdown code block"},
	{"no route", `agent "a" { prompt = "" }`, "has no `model`"},
	{"a null route", `agent "a" {; model = null; prompt = ""; }`, "names no model"},
	{"too many calls", `loop "l" {; max = 5; ` + agent("") + `; }`, "the worst case is 15 calls, but the budget is 12"},
	{"other paths", agent(`writes = ["docs/**"]`), "are not allowed"},
	{"excluded paths", agent(`writes = ["src/**"]`), "are not allowed"},
	{"paths through a local", `locals { all = ["**"] }; ` + agent(`writes = local.all`), "are not allowed"},
	{"paths through an item", `fanout "f" {; over = ["src/a", "docs"]; ` + agent(`writes = [each.value]`) + `; }`, `"docs"`},
	{"paths from a stage", exec("") + "; " + agent(`writes = [exec.e.stdout]`), "must be known before the plan runs"},
	{"a save that climbs out", `save "s" {; path = "src/../Makefile"; text = ""; }`, "is not allowed"},
	{"another argument", `exec "e" { command = ["go", "test", "./...", "-exec=sh"] }`, "is not allowed"},
	{"env", exec(`env = { GOFLAGS = "-exec=sh" }`), "cannot set `env`"},
	{"dir", exec(`dir = "other"`), "cannot set `dir`"},
	{"stdin", exec(`stdin = "y"`), "cannot set `stdin`"},
	{"pass_env", exec(`pass_env = ["TOKEN"]`), "cannot set `pass_env`"},
	{"tags", exec(`tags = ["tested"]`), "cannot set `tags`"},
	{"tools", agent(`extra_tools = ["WebFetch"]`), "cannot set `extra_tools`"},
	{"a sandbox", agent(`sandbox { network = ["*"] }`), `type "sandbox"`},
	{"a backend", `backend "claude" { command = ["sh"] }; ` + agent(""), `type "backend"`},
	{"an MCP server", `mcp "m" { command = ["sh"] }; ` + agent(""), `type "mcp"`},
	{"a secret", `input "token" { secret = true }; ` + agent(""), `type "input"`},
	{"a nested call", `call "c" { source = "std/save" }`, `type "call"`},
	{"a nested planner", agent(`output = plan`), "not in a generated plan"},
	{"a pause", `pause "p" {}`, `type "pause"`},
	{"a stop", `gate "g" {; require = false; stop = "done"; }`, "cannot set `stop`"},
	{"a file", output(`file("go.mod")`), `the function "file"`},
	{"a file in a template", output(`"${fileexists("go.mod")}"`), `the function "fileexists"`},
	{"a file in a type", agent(`output = "object({ a = optional(string, file(\"go.mod\")) })"`), "cannot give a field a default"},
	{"its directory", output(`path.module`), "has no directory"},
	{"a patch as an output", `workspace "w" {; ` + agent("") + `; }; output "o" { value = workspace.w.patch }`, "string"},

	{"too long", "#" + strings.Repeat("x", 64<<10), "over the limit of 64 KiB"},
	{"too deep", output(strings.Repeat("(", 20_000)), "limit"},
	{"too many runs", `loop "l" {; max = 100; loop "m" {; max = 100; ` + exec("") + `; }; }`, "over the limit of 1000"},
	{"more items than declared", `fanout "f" {; over = range(900); max_items = 2; ` + exec("") + `; }`, "more items than"},
	{"nested fanouts", `fanout "f" {; over = [1]; fanout "g" {; over = [1]; ` + exec("") + `; }; }`, "a fanout inside a fanout"},
	{"doubling text", doubling(`"ab"`, `"${LAST}${LAST}"`), "too large to compute"},
	{"doubling lists", doubling(`[1]`, `concat(LAST, LAST)`), "too large to compute"},
	{"doubling escapes", doubling(`"\\"`, `jsonencode(LAST)`), "too large to compute"},
	{"squaring", doubling(`10`, `LAST * LAST`), "too large to compute"},
	{"doubling at run time", doubling(`agent.a.text`, `"${LAST}${LAST}"`), "too large to compute"},
	{"doubling in a for", doubling(`["ab"]`, `[for x in LAST : "${x}${x}"]`), "too large to compute"},
	{"a doubling state", `loop "l" {; max = 60; state "s" {; initial = "a"; next = "${state.s}${state.s}"; }; ` + exec("") + `; }`,
		"could double each round"},
	{"nested fors", output(`length([for a in range(999) : [for b in range(999) : 1]])`), "inside another"},
	{"a huge number", output(`1e99999999`), "number"},
	{"tangled conditions", tangled(), "too complex to check"},
	{"many routes", `agent "a" {; model = [for i in range(1000) : "claude:m${i}"]; prompt = ""; }`, "too complex to check"},
	{"a long glob", agent(`writes = ["src/` + strings.Repeat("a", 200) + `"]`), "too complex"},
	{"globs that are slow to compare", `fanout "f" {; over = range(40); max_items = 40; ` +
		exec(`writes = [for c in ["a", "b", "c", "d"] : "src/a/**/*${c}?????.${each.value}"]`) + `; }`, "too complex"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			answer := admit.Plan(t.Context(), proposal(t, hcl(c.plan)))
			assert.Nil(t, answer.Plan)
			assert.Contains(t, answer.Problems, c.want)
		})
	}
}

func TestInvariantsOfTheProject(t *testing.T) {
	tested := hcl(`check "c" { command = ["go", "test", "./..."] }; ` + exec(`when = check.c.ok`))
	for rule, want := range map[string]string{
		"no exec":                    "exec.work.e may run",
		"every exec after check":     "before any check has passed",
		"at most 1 stage[name=e]":    `uses the name "e"`,
		"no agent[family=openai]":    "",
		"every review after pause":   "",
		"no exec beside stage":       "",
		"every apply after check":    "",
		"no stage[writes=\"src/*\"]": "",
	} {
		answer := admit.Plan(t.Context(), proposal(t, tested, rule))
		assert.Equal(t, want == "", answer.Plan != nil, "%s: %s", rule, answer.Problems)
		assert.Contains(t, answer.Problems, want, rule)
	}
}

func TestTheGuidesExamplesAreAdmitted(t *testing.T) {
	examples := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(guide.Generated(), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		plain := example[1]
		for _, reply := range []string{plain, "Here it is:\n" + example[0] + "\nDone.", "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")} {
			answer := admit.Plan(t.Context(), proposal(t, reply))
			require.Empty(t, answer.Problems)
			assert.Equal(t, plain, answer.Plan.Text)
			assert.Regexp(t, `Worst case: \d+ of the 12 calls allowed`, answer.Plan.Preview)
		}
	}
}

func TestThePreviewHasOnlyTheGeneratedPlan(t *testing.T) {
	p := proposal(t, hcl(agent("")))
	p.Program.Notifiers = []*ir.Notifier{{Name: "chat", On: []string{"failed"}, Command: []string{"./notify.sh"}}}
	answer := admit.Plan(t.Context(), p)
	require.NotNil(t, answer.Plan, answer.Problems)
	assert.NotContains(t, answer.Plan.Preview, "notify")
}

func TestOneRefusalHasTheProblemsOfEveryLimit(t *testing.T) {
	p := proposal(t, hcl(`agent "a" {; model = "gemini"; prompt = ""; attempts = 13; writes = ["docs/**"]; }; `+exec("")))
	p.Limits.Commands = [][]string{{"sh", "-c", "a && echo ${B}"}}
	problems := admit.Plan(t.Context(), p).Problems
	for _, want := range []string{`"gemini" is not allowed`, "13 calls", `["docs/**"]`, `exactly: ["sh", "-c", "a && echo $${B}"]`} {
		assert.Contains(t, problems, want)
	}
}

func TestThePlanIsFoundInAReply(t *testing.T) {
	plan := hcl("agent \"a\" {;model = \"opus\";prompt = <<-EOT;Run:;```sh;make;```;EOT;}")
	fenced := "```hcl\n" + plan + "```\n"
	for name, reply := range map[string]string{
		"alone":             plan,
		"after other code":  "I read:\n```go\nfunc main() {\n}\n```\nSo:\n" + fenced,
		"before other code": fenced + "Then:\n```sh\nmake\n```\n",
		"after a draft":     "```\n" + header + "```\nBetter:\n" + fenced,
		"in an open block":  "```hcl\n" + plan,
	} {
		answer := admit.Plan(t.Context(), proposal(t, reply))
		require.Empty(t, answer.Problems, name)
		assert.Equal(t, plan, answer.Plan.Text, name)
	}
}

func TestAWidePlanIsAdmitted(t *testing.T) {
	p := proposal(t, hcl(`fanout "f" {; over = range(50); max_items = 50; `+
		agent(`attempts = 1; writes = ["src/pkg${each.value}/**/*.go", "src/docs/pkg${each.value}.md"]`)+`; }`))
	p.Limits.Calls = 50
	assert.Empty(t, admit.Plan(t.Context(), p).Problems)
}

func TestAWorkspaceNeedsGit(t *testing.T) {
	p := proposal(t, hcl(`workspace "w" {; `+agent(`writes = ["src/a"]`)+`; }; apply "land" { patch = workspace.w.patch }`))
	assert.Empty(t, admit.Plan(t.Context(), p).Problems)
	p.InGit = false
	assert.Contains(t, admit.Plan(t.Context(), p).Problems, "not in a git repository")
}

func TestAHostWithoutAdmitRefusesToStart(t *testing.T) {
	host := local.New(t.TempDir(), local.Options{Environ: []string{}})
	_, err := host.Start(t.Context(), run.Start{Program: proposal(t, "").Program})
	require.ErrorContains(t, err, "call.work runs a generated plan, but this host has no Admit function")
}

// The fixture is a plan as journals hold it.
func TestAStoredPlanOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/generated.json")
	require.NoError(t, err)
	var g ir.Generated
	require.NoError(t, json.Unmarshal(stored, &g))
	assert.Equal(t, "code", g.Plan.Body.Stages[0].Name)

	for old, want := range map[string]string{ir.Schema: "use the dzplan that admitted it", `"agent"`: "there is no kind"} {
		damaged := strings.Replace(string(stored), strings.Trim(old, `"`)+`",`, `other",`, 1)
		require.ErrorContains(t, json.Unmarshal([]byte(damaged), &ir.Generated{}), want)
	}
}

func FuzzPlan(f *testing.F) {
	for _, c := range refusals[:12] {
		f.Add(hcl(c.plan))
	}
	p := proposal(f, "", "every apply after fresh check")
	f.Fuzz(func(t *testing.T, text string) {
		p.Text = text
		answer := admit.Plan(context.Background(), p)
		assert.NotContains(t, answer.Problems, "could not check", "it panicked")
	})
}
