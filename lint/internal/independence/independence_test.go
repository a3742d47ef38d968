package independence_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/compiler"
	"dzplan/lint/internal/facts"
	"dzplan/lint/internal/independence"
)

const authors = `
plan "p" {}
input "route" { type = string }
agent "opus" {
  model  = "opus"
  prompt = "Draft."
}
agent "either" {
  model  = ["opus", "codex"]
  prompt = "Draft."
}
agent "unknown" {
  model  = input.route
  prompt = "Draft."
}
recall "lessons" { query = "build" }
`

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		review  string
		outcome independence.Outcome
		reason  string
	}{
		{"of = [agent.opus]\nmodel = \"codex\"", independence.Proved, "none of its routes"},
		{"of = [agent.opus]\nmodel = \"sonnet\"\nwhen = false", independence.Proved, "never runs"},
		{"of = [agent.opus]\nmodel = \"sonnet\"", independence.Refused, "agent.opus on claude:opus"},
		{"authors = [\"claude\"]\nmodel = \"sonnet\"", independence.Refused, "`authors`"},
		{"authors = [\"unknown-family\"]\nmodel = \"codex\"", independence.LeftToRun, "any family"},
		{"of = [agent.opus]\nmodel = \"pi:m1\"", independence.LeftToRun, "pi:m1 may be of any family"},
		{"of = [agent.opus]", independence.LeftToRun, "picks a family"},
		{"of = [agent.opus]\nmodel = \"codex\"\nsame_family = \"debt\"", independence.LeftToRun, "debt"},
		{"of = [agent.either]\nmodel = [\"sonnet\", \"codex\"]", independence.LeftToRun, "does not use claude:sonnet"},
		{"subject = { a = agent.either.text }\nmodel = \"codex\"", independence.LeftToRun, "agent.either on codex"},
		{"subject = { a = recall.lessons.text }\nmodel = \"codex\"", independence.LeftToRun, "brain"},
		{"of = [agent.unknown]\nmodel = \"codex\"", independence.LeftToRun, "agent.unknown is not known"},
	} {
		source := authors + "review \"qe\" {\n" + c.review + "\n}\n"
		program, diags := compiler.Compile("p.plan.hcl", compiler.Options{Dir: t.TempDir(), ReadFile: only("p.plan.hcl", source)})
		require.Empty(t, diags, c.review)
		graph := facts.Expand(program, facts.Binding{})
		answer := independence.New(graph, false).Answer(graph.Root.Stage("qe"))
		assert.Equal(t, c.outcome, answer.Outcome, c.review)
		assert.Contains(t, answer.Reason, c.reason, c.review)
	}
}

func only(name, text string) func(string) ([]byte, error) {
	return func(path string) ([]byte, error) {
		if filepath.Base(path) != name {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	}
}
