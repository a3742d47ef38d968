package main

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// says runs a command that must succeed, and returns its output.
func (m *team) says(args ...string) string {
	p := m.start(args...)
	p.exits(0)
	return read(p.stdout)
}

func control(m *team) {
	require.NoError(m, os.Chmod(filepath.Join(m.files, "north/@anthropic-ai/claude-code/claude"), 0o755))
	m.worker("north", 2, "ANTHROPIC_API_KEY=dummy")
	m.says("run", "plan.hcl", "--run-id", "control", "--detach")
	m.await(m.note("begun"), "begun")

	m.start("answer", "control", "early=maybe").exits(2)
	assert.Equal(m, "Answered early.\n", m.says("answer", "control", "early=yes"))
	m.await(m.note("noted"), "noted")
	assert.Equal(m, "The running call of code has it.\n", m.says("steer", "control", "Use tabs."))
	assert.Equal(m, "late", m.start("wait", "control").exits(75).PauseState)
	assert.Contains(m, read(m.note("steer")), "Use tabs.")

	assert.Contains(m, m.says("steer", "control", "last", "Be brief."), "The run is paused")
	assert.Contains(m, m.says("answer", "control", "late=yes"), "The run goes on")
	assert.Equal(m, "call-failed", m.start("wait", "control", "--json").exits(1).Reason)

	assert.Contains(m, m.says("steer", "control", "last", "Try again."), "The run is failed")
	prompt := m.start("resume", "control", "--json").exits(0).Outputs["prompt"]
	assert.Contains(m, prompt, "Be brief.")
	assert.Contains(m, prompt, "Try again.")
	assert.NotContains(m, prompt, "Use tabs.")
}

// cancelFinally cancels each run twice, and its finally stages must run once.
func cancelFinally(m *team) {
	m.worker("north", 2)
	cancelTwice := func(id string) {
		assert.Equal(m, "Run "+id+" interrupted\n", m.says("cancel", id))
		m.says("cancel", id)
		assert.Equal(m, "work\ninner\ndown\n", read(m.note(id)), id)
	}
	terminate := func(id string) {
		_, err := m.server.CLI("workflow", "terminate", "--workflow-id", id)
		require.NoError(m, err)
	}
	for _, id := range []string{"working", "terminated"} {
		m.says("run", "plan.hcl", "--run-id", id, "--detach", "--arg", "seconds=600")
		m.await(m.note(id), "work")
		if id == "terminated" {
			terminate(id)
		}
		cancelTwice(id)
	}
	m.start("run", "plan.hcl", "--run-id", "waiting", "--arg", "seconds=0").exits(75)
	cancelTwice("waiting")
}
