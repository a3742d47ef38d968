//go:build unix

package conformance

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/fakeapi"
)

const steeredPlan = `plan "steered" {}

agent "code" {
  model  = "claude:claude-opus-5-6"
  prompt = "Do the task."
  writes = ["**"]
}

output "reply" {
  value = agent.code.text
}
`

// The first steer comes before a tool runs, and the second during the reply that would be the last.
func TestSteerReachesARunningCall(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.installDzplan()
	m.write("steered.plan.hcl", steeredPlan)
	steer := func(text string) func() {
		return func() {
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", `dzplan steer r "$0"`, text)
			cmd.Dir = m.repo
			cmd.Env = m.environ
			out, _ := cmd.CombinedOutput() // an error is in the output
			assert.Equal(t, "The running call of code has it.\n", string(out))
		}
	}
	api := m.connect("claude",
		step{Shell: "sleep 1; touch done.txt", Before: steer("Use tabs.")},
		step{Text: "First answer.", Before: steer("Mention the walrus.")},
		step{Text: "The walrus."},
	)

	r := m.shell("dzplan run steered.plan.hcl --run-id r --json", 0)
	assert.Equal(t, "The walrus.", r.Outputs["reply"])
	assert.Equal(t, 1, r.Spent.Calls)
	assert.Equal(t, 3*(fakeapi.InputTokens+fakeapi.OutputTokens), r.Spent.Tokens)
	requests := api.Requests()
	require.Len(t, requests, 3)
	assert.True(t, requests[1].Says("Use tabs."))
	assert.Equal(t, 1, strings.Count(requests[2].Body, "Use tabs."))
	assert.Equal(t, 1, strings.Count(requests[2].Body, "Mention the walrus."))
}
