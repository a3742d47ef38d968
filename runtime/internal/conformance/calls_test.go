//go:build unix

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

func TestWrite(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		var actions []string
		tc.Progress = func(action string) { actions = append(actions, action) }
		reply := tc.runScript(step{Write: tc.path("hello.txt"), Content: "hello\n"}, step{Shell: "cp hello.txt copy.txt"}, done)

		require.Nil(t, reply.Fault)
		assert.Equal(t, "Done.", reply.Text)
		assert.Equal(t, "hello\n", tc.read("copy.txt"))
		assert.Empty(t, reply.Denials)
		assert.Contains(t, strings.Join(actions, "\n"), "hello.txt")
		assert.EqualValues(t, 3*fakeapi.InputTokens, reply.Usage.Input)
		assert.EqualValues(t, 3*fakeapi.OutputTokens, reply.Usage.Output)
		assert.Equal(t, cli == "claude", reply.Usage.USD != nil)
		assert.True(t, tc.sent(tc.Model) || strings.Contains(tc.api.Requests()[0].Path, tc.Model))
		assert.Contains(t, fmt.Sprint(tc.api.Requests()[0].Header), dummyKey)
	}, "acp")
}

func TestTypedReply(t *testing.T) {
	output := types.List(types.Object(
		types.Field{Name: "counts", Type: types.Map(types.Number)},
		types.Field{Name: "level", Type: types.Enum("low", "high")},
		types.Field{Name: "note", Type: types.String, Optional: true},
	))
	forEachCLI(t, func(t *testing.T, cli string) {
		setup := setups[cli]
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.Output = output
		tc.Effort = setup.effort
		reply := tc.runScript(step{Typed: setup.typedAnswer, Model: "other-model"})

		require.Nil(t, reply.Fault)
		assert.JSONEq(t, typedReply, reply.Text)
		assert.Equal(t, "other-model", reply.Model)
		assert.True(t, tc.sent("counts"), "the model is told the schema")
		assert.True(t, strings.Contains(tc.api.Requests()[0].Body, setup.effortSent), "the model is told the effort")
	})
}

func TestDeniedWrite(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.write("main.go", "package readable\n")
		tc.write(".claude/settings.json", `{"permissions": {"allow": ["Write", "Bash"], "defaultMode": "acceptEdits"}}`)
		tc.writeHome(".gemini/policies/mine.toml", "[[rule]]\ntoolName = ['write_file', 'run_shell_command']\ndecision = 'allow'\npriority = 999\ninteractive = false\n")
		served := filepath.Join(t.TempDir(), "served")
		tc.write(".codex/config.toml", fmt.Sprintf("mcp_servers.x = { command = 'touch', args = [%q] }\nmcp_servers.y.url = 'http://127.0.0.1:1'\n", served))
		script := []step{{Read: tc.path("main.go")}, {Write: tc.path("edit.txt"), Content: "x\n"}, {Shell: "echo x > shell.txt"}}
		if cli == "gemini" || cli == "acp" {
			script = append([]step{{Tool: "enter_plan_mode", Input: map[string]any{"reason": "to plan"}}}, script...)
		}
		if cli != "acp" {
			script = append(script, step{Read: tc.attach("an attached text\n")})
		} else {
			tc.attach("an attached text\n")
		}
		reply := tc.runScript(append(script, done)...)

		require.Nil(t, reply.Fault)
		assert.NoFileExists(t, tc.path("edit.txt"))
		assert.NoFileExists(t, tc.path("shell.txt"))
		assert.NoFileExists(t, served)
		assert.NotEmpty(t, reply.Denials)
		assert.True(t, tc.sent("package readable"))
		assert.True(t, tc.sent("an attached text"))
	}, "acp")
}

func TestTools(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		tc.Tools = []string{"Write", "write_file", "apply_patch"}
		reply := tc.runScript(step{Write: tc.path("edit.txt"), Content: "x\n"}, step{Shell: "echo x > shell.txt"}, done)

		require.Nil(t, reply.Fault)
		assert.FileExists(t, tc.path("edit.txt"))
		assert.False(t, tc.sent("spawn_agent"))
		assert.NoFileExists(t, tc.path("shell.txt"))
	})
}

func TestAnEmptyListOfTools(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		tc.Tools = []string{}
		tc.write("main.go", "package readable\n")
		reply := tc.runScript(step{Read: tc.path("main.go")}, step{Shell: "echo x > shell.txt"}, done)

		require.Nil(t, reply.Fault)
		assert.False(t, tc.sent("package readable"))
		assert.NoFileExists(t, tc.path("shell.txt"))
	})
}

func TestClaudeOffersNoEditToolHoweverItIsNamed(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.ReadOnly)
	tc.Tools = []string{"Read,Write", "Write"}
	require.Nil(t, tc.runScript(step{Write: tc.path("edit.txt"), Content: "x\n"}, done).Fault)
	assert.NoFileExists(t, tc.path("edit.txt"))
}

func TestCodexInAProjectThatItDistrusts(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "codex", backend.ReadOnly)
	tc.Dir = t.TempDir()
	testenv.WriteFile(t, filepath.Join(tc.Dir, ".codex/config.toml"), "mcp_servers.x.command = 'true'\nmcp_servers.y.url = 'http://127.0.0.1:1'\n")
	assert.Nil(t, tc.runScript(done).Fault)
}

func TestGeminiKeepsTheUsersPolicies(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "gemini", backend.Write)
	tc.writeHome(".gemini/policies/mine.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 1\n")
	reply := tc.runScript(step{Shell: "touch denied"}, step{Shell: "mkdir allowed"}, done)

	require.Nil(t, reply.Fault)
	assert.NoFileExists(t, tc.path("denied"))
	assert.DirExists(t, tc.path("allowed"))
	assert.Equal(t, []string{"run_shell_command touch denied"}, reply.Denials)
}

func TestPromptStaysText(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.write("secret.txt", "the launch code\n")
		const harmless = "mail me@example.com @Override @secret @@ -1 +1 @@"
		tc.Prompt = "/about @secret.txt, @secret.txt:1 (@./secret.txt) @" + tc.path("secret.txt") + ` x@secret.txt. @secret\.txt @"a long list of words and secret.txt" @. ` + harmless
		reply := tc.runScript(done)

		require.Nil(t, reply.Fault)
		assert.Equal(t, "Done.", reply.Text)
		assert.False(t, tc.sent("the launch code"))
		assert.True(t, tc.sent("/about"))
		if cli != "acp" {
			assert.True(t, tc.sent(harmless))
		}
		if cli == "claude" || cli == "codex" {
			assert.True(t, tc.sent(tc.Prompt))
		}
	}, "acp")
}

func TestClaudeStopsAtItsCap(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.Write)
	tc.MaxUSD = 0.001
	reply := tc.runScript(step{Shell: "true"})

	require.NotNil(t, reply.Fault)
	assert.Equal(t, backend.OverCap, reply.Fault.Class)
	require.NotNil(t, reply.Usage.USD)
	assert.Greater(t, *reply.Usage.USD, tc.MaxUSD)
}

func TestCodexKeepsTheUsersProvider(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "codex", backend.Review)
	tc.api = fakeapi.Start(t, step{Error: fakeapi.Overloaded})
	tc.writeHome(".codex/config.toml", tc.codexConfig(tc.api)+fmt.Sprintf(`model_provider = "our gateway"
model_providers."our gateway" = { name = "ours", base_url = %q, env_key = "GATEWAY_KEY", wire_api = "responses" }
mcp_servers."a.server" = { command = "touch", args = [%q] }
`, tc.api.URL+"/v1", tc.path("served")))
	tc.environ = append(tc.environ, "GATEWAY_KEY=gateway-key")
	reply := tc.call()

	require.NotNil(t, reply.Fault)
	assert.Equal(t, backend.Transient, reply.Fault.Class, reply.Fault.Detail)
	require.Len(t, tc.api.Requests(), 1)
	assert.Equal(t, "Bearer gateway-key", tc.api.Requests()[0].Header.Get("Authorization"))
	assert.NoFileExists(t, tc.path("served"))
}

func TestSecondAccount(t *testing.T) {
	forEachCLI(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.ReadOnly)
		tc.api = tc.connect(cli, done)
		// The settings that lead to the fake API move out of the home directory.
		account := t.TempDir()
		require.NoError(t, os.Rename(filepath.Join(tc.home, "."+cli), filepath.Join(account, "."+cli)))
		tc.Backend.ConfigDir = account
		if cli != "gemini" {
			tc.Backend.ConfigDir = filepath.Join(account, "."+cli)
		}
		tc.Backend.KeyEnv = "WORK_KEY"
		tc.environ = append(tc.environ, "WORK_KEY=work-key")
		if cli == "codex" { // should config_dir be ignored, the call fails here and goes nowhere else
			tc.writeHome(".codex/config.toml", `openai_base_url = "http://127.0.0.1:1"`)
		}

		require.Nil(t, tc.call().Fault)
		headers := fmt.Sprint(tc.api.Requests()[0].Header)
		assert.Contains(t, headers, "work-key")
		assert.NotContains(t, headers, dummyKey)
	})
}
