package main

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/local"
	"dzplan/runtime/run"
	"dzplan/test/testenv"
)

func receipt(m *team) {
	testenv.Git(m, m.clone, "add", ".")
	testenv.Git(m, m.clone, "commit", "--message", "Add the plan")
	m.worker("north", 2)
	m.start("run", "plan.hcl", "--run-id", "one", "--json").exits(0)
	branch := m.start("run", "plan.hcl", "--run-id", "two", "--arg", "mode=branch", "--json").exits(0).Outputs["branch"].(string)
	refused := m.start("attest", "one", "--key", "key")
	assert.Error(m, refused.cmd.Wait())
	assert.Contains(m, read(refused.stderr), "attest is not available on Temporal; set `attest = true`")

	testenv.Git(m, m.clone, "fetch", "origin", "refs/heads/*:refs/remotes/origin/*", "refs/notes/dzplan:refs/notes/dzplan")
	host := local.New(m.clone, local.Options{Environ: testenv.Sandbox(m, m.tools)})
	for id, tip := range map[string]string{"one": "dzplan/one", "two": branch} {
		required := []run.Requirement{run.RequireReview, run.RequireCheck}
		result, err := host.Verify(m.Context(), run.Verify{Range: "main..origin/" + tip, Require: required})
		require.NoError(m, err)
		assert.Equal(m, []run.VerifiedFile{{Path: "work.txt", Runs: []string{id}}}, result.Files)
	}
}

func pushed(m *team) {
	m.worker("north", 2)
	failed := m.start("run", "plan.hcl", "--run-id", "pushed", "--json").exits(1)
	assert.Equal(m, "invariant", failed.Reason)
	assert.Contains(m, failed.Detail, "origin/early")
	assert.Contains(m, failed.Detail, "shared.git", "the push to a path")
}
