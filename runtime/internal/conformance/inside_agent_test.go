//go:build unix

package conformance

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// person runs a command line that must succeed.
func (m *machine) person(line string) {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "/bin/sh", "-c", line)
	cmd.Dir = m.repo
	cmd.Env = m.environ
	out, err := cmd.CombinedOutput()
	require.NoError(m.t, err, "%s\n%s", line, out)
}

const askingPlan = `plan "ask" {}

input "count" {
  type = number
}

exec "work" {
  command = ["sh", "-c", "i=0; until [ -e go ] || [ $i = 1200 ]; do sleep 0.1; i=$((i+1)); done"]
}

pause "approve" {
  message = "Ship ${input.count}?"
}

output "shipped" {
  value = pause.approve.ok && exec.work.ok
}
`

func TestInsideAnAgent(t *testing.T) {
	t.Parallel()
	// How each CLI lists the skill to its model.
	listed := map[string]string{"claude": "dzplan: Write, lint, test and run", "codex": "dzplan/SKILL.md"}
	built := newMachine(t)
	built.installDzplan()
	setUp := func(t *testing.T) *machine {
		t.Parallel()
		m := newMachine(t)
		m.environ = append(m.environ, built.environ[len(built.environ)-1]) // its PATH
		return m
	}

	t.Run("Claude Code starts a run that outlives it", func(t *testing.T) {
		m := setUp(t)
		api := m.connect("claude",
			step{Tool: "Skill", Input: map[string]any{"skill": "dzplan"}},
			step{Write: m.path("ask.plan.hcl"), Content: askingPlan},
			step{Tool: "mcp__dzplan__run", Input: map[string]any{
				"plan": "ask.plan.hcl", "id": "r", "budget": 1, "inputs": map[string]any{"count": 7},
			}},
			step{Tool: "mcp__dzplan__wait", Input: map[string]any{"id": "r", "seconds": 1}},
			done,
		)
		m.person("dzplan skill install && claude mcp add dzplan -- dzplan mcp --max-calls 40")
		m.person("claude -p Go. --model claude-opus-5-6 --allowedTools=mcp__dzplan,Skill,Write")
		requests := api.Requests()
		require.Len(t, requests, 5)
		assert.True(t, requests[0].Says(listed["claude"]))
		assert.True(t, requests[1].Says("## Plan tests"))
		assert.True(t, requests[4].Says("Ship 7?"))
		assert.True(t, requests[4].Says("dzplan answer r"))

		m.person("dzplan answer r approve=yes && touch go")
		assert.Equal(t, true, m.shell("dzplan wait r --json", 0).Outputs["shipped"])
	})

	t.Run("Codex finds the skill and the tools", func(t *testing.T) {
		m := setUp(t)
		api := m.connect("codex", step{Tool: "plans", Namespace: "mcp__dzplan", Input: map[string]any{}}, done)
		m.person("dzplan skill install --agent codex && codex mcp add dzplan -- dzplan mcp --max-calls 40")
		m.person("codex exec -c mcp_servers.dzplan.required=true -m gpt-6.3-astra Go.")
		requests := api.Requests()
		require.Len(t, requests, 2)
		assert.True(t, requests[0].Says(listed["codex"]))
		assert.True(t, requests[1].Says("std/converge: "))
	})

	for cli, line := range map[string]string{"claude": "claude -p Go. --model claude-opus-5-6", "codex": "codex exec -m gpt-6.3-astra Go."} {
		t.Run(cli+" finds the user's skill", func(t *testing.T) {
			m := setUp(t)
			api := m.connect(cli, done)
			m.person("dzplan skill install --user --agent " + cli + " && " + line)
			assert.True(t, api.Requests()[0].Says(listed[cli]))
		})
	}
}
