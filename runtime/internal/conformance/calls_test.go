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
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.Write)
		var actions []string
		tr.Progress = func(action string) { actions = append(actions, action) }
		reply := tr.play(step{Write: tr.path("hello.txt"), Content: "hello\n"}, step{Shell: "cp hello.txt copy.txt"}, done)

		require.Nil(t, reply.Fault)
		assert.Equal(t, "Done.", reply.Text)
		assert.Equal(t, "hello\n", tr.read("copy.txt"))
		assert.Empty(t, reply.Denials)
		assert.Contains(t, strings.Join(actions, "\n"), "hello.txt")
		assert.EqualValues(t, 3*fakeapi.InputTokens, reply.Usage.Input)
		assert.EqualValues(t, 3*fakeapi.OutputTokens, reply.Usage.Output)
		assert.Equal(t, cli == "claude", reply.Usage.USD != nil)
		assert.True(t, tr.sent(tr.Model) || strings.Contains(tr.api.Requests()[0].Path, tr.Model))
		assert.Contains(t, fmt.Sprint(tr.api.Requests()[0].Header), dummyKey)
	}, "acp")
}

func TestTypedReply(t *testing.T) {
	output := types.List(types.Object(
		types.Field{Name: "counts", Type: types.Map(types.Number)},
		types.Field{Name: "level", Type: types.Enum("low", "high")},
		types.Field{Name: "note", Type: types.String, Optional: true},
	))
	const want = `[{"counts": {"a": 1}, "level": "high"}]`
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.Output, tr.Effort = output, "low"
		answer, effort := "```json\n"+want+"\n```", `"thinkingBudget":1024`
		switch cli {
		case "claude":
			answer, effort = `{"value": `+want+`}`, `"effort":"low"`
		case "codex":
			tr.Effort = "high"
			answer, effort = `{"value": [{"counts": [{"key": "a", "value": 1}], "level": "high", "note": null}]}`, `"effort":"high"`
		}
		reply := tr.play(step{Typed: answer, Model: "other-model"})

		require.Nil(t, reply.Fault)
		assert.JSONEq(t, want, reply.Text)
		assert.Equal(t, "other-model", reply.Model)
		assert.True(t, tr.sent("counts"), "the model is told the schema")
		assert.True(t, strings.Contains(tr.api.Requests()[0].Body, effort), "the model is told %s", effort)
	})
}

func TestDeniedWrite(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.write("main.go", "package readable\n")
		tr.write(".claude/settings.json", `{"permissions": {"allow": ["Write", "Bash"], "defaultMode": "acceptEdits"}}`)
		tr.writeHome(".gemini/policies/mine.toml", "[[rule]]\ntoolName = ['write_file', 'run_shell_command']\ndecision = 'allow'\npriority = 999\ninteractive = false\n")
		served := filepath.Join(t.TempDir(), "served")
		tr.write(".codex/config.toml", fmt.Sprintf("mcp_servers.x = { command = 'touch', args = [%q] }\nmcp_servers.y.url = 'http://127.0.0.1:1'\n", served))
		script := []step{{Read: tr.path("main.go")}, {Write: tr.path("edit.txt"), Content: "x\n"}, {Shell: "echo x > shell.txt"}}
		if cli == "gemini" || cli == "acp" {
			script = append([]step{{Tool: "enter_plan_mode", Input: map[string]any{"reason": "to plan"}}}, script...)
		}
		if cli != "acp" {
			script = append(script, step{Read: tr.attach("an attached text\n")})
		} else {
			tr.attach("an attached text\n")
		}
		reply := tr.play(append(script, done)...)

		require.Nil(t, reply.Fault)
		assert.NoFileExists(t, tr.path("edit.txt"))
		assert.NoFileExists(t, tr.path("shell.txt"))
		assert.NoFileExists(t, served)
		assert.NotEmpty(t, reply.Denials)
		assert.True(t, tr.sent("package readable"))
		assert.True(t, tr.sent("an attached text"))
	}, "acp")
}

func TestTools(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.Write)
		tr.Tools = []string{"Write", "write_file", "apply_patch"}
		reply := tr.play(step{Write: tr.path("edit.txt"), Content: "x\n"}, step{Shell: "echo x > shell.txt"}, done)

		require.Nil(t, reply.Fault)
		assert.FileExists(t, tr.path("edit.txt"))
		assert.False(t, tr.sent("spawn_agent"))
		assert.NoFileExists(t, tr.path("shell.txt"))
	})
}

func TestClaudeOffersNoEditToolHoweverItIsNamed(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "claude", backend.ReadOnly)
	tr.Tools = []string{"Read,Write", "Write"}
	require.Nil(t, tr.play(step{Write: tr.path("edit.txt"), Content: "x\n"}, done).Fault)
	assert.NoFileExists(t, tr.path("edit.txt"))
}

func TestCodexInAProjectThatItDistrusts(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "codex", backend.ReadOnly)
	tr.Dir = t.TempDir()
	testenv.WriteFile(t, filepath.Join(tr.Dir, ".codex/config.toml"), "mcp_servers.x.command = 'true'\nmcp_servers.y.url = 'http://127.0.0.1:1'\n")
	assert.Nil(t, tr.play(done).Fault)
}

func TestGeminiKeepsTheUsersPolicies(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "gemini", backend.Write)
	tr.writeHome(".gemini/policies/mine.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 1\n")
	reply := tr.play(step{Shell: "touch denied"}, step{Shell: "mkdir allowed"}, done)

	require.Nil(t, reply.Fault)
	assert.NoFileExists(t, tr.path("denied"))
	assert.DirExists(t, tr.path("allowed"))
	assert.Equal(t, []string{"run_shell_command touch denied"}, reply.Denials)
}

func TestPromptStaysText(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.write("secret.txt", "the launch code\n")
		const harmless = "mail me@example.com @Override @secret @@ -1 +1 @@"
		tr.Prompt = "/about @secret.txt, @secret.txt:1 (@./secret.txt) @" + tr.path("secret.txt") + ` x@secret.txt. @secret\.txt @"a long list of words and secret.txt" @. ` + harmless
		reply := tr.play(done)

		require.Nil(t, reply.Fault)
		assert.Equal(t, "Done.", reply.Text)
		assert.False(t, tr.sent("the launch code"))
		assert.True(t, tr.sent("/about"))
		if cli != "acp" {
			assert.True(t, tr.sent(harmless))
		}
		if cli == "claude" || cli == "codex" {
			assert.True(t, tr.sent(tr.Prompt))
		}
	}, "acp")
}

func TestClaudeStopsAtItsCap(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "claude", backend.Write)
	tr.MaxUSD = 0.001
	reply := tr.play(step{Shell: "true"})

	require.NotNil(t, reply.Fault)
	assert.Equal(t, backend.OverCap, reply.Fault.Class)
	require.NotNil(t, reply.Usage.USD)
	assert.Greater(t, *reply.Usage.USD, tr.MaxUSD)
}

func TestCodexKeepsTheUsersProvider(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, "codex", backend.Review)
	tr.api = fakeapi.Start(t, step{Error: fakeapi.Overloaded})
	tr.writeHome(".codex/config.toml", tr.codexConfig(tr.api)+fmt.Sprintf(`model_provider = "our gateway"
model_providers."our gateway" = { name = "ours", base_url = %q, env_key = "GATEWAY_KEY", wire_api = "responses" }
mcp_servers."a.server" = { command = "touch", args = [%q] }
`, tr.api.URL+"/v1", tr.path("served")))
	tr.environ = append(tr.environ, "GATEWAY_KEY=gateway-key")
	reply := tr.call()

	require.NotNil(t, reply.Fault)
	assert.Equal(t, backend.Transient, reply.Fault.Class, reply.Fault.Detail)
	require.Len(t, tr.api.Requests(), 1)
	assert.Equal(t, "Bearer gateway-key", tr.api.Requests()[0].Header.Get("Authorization"))
	assert.NoFileExists(t, tr.path("served"))
}

func TestSecondAccount(t *testing.T) {
	each(t, func(t *testing.T, cli string) {
		tr := newTrial(t, cli, backend.ReadOnly)
		tr.api = tr.connect(cli, done)
		// The settings that lead to the fake API move out of the home directory.
		account := t.TempDir()
		require.NoError(t, os.Rename(filepath.Join(tr.home, "."+cli), filepath.Join(account, "."+cli)))
		if tr.Backend.ConfigDir = account; cli != "gemini" {
			tr.Backend.ConfigDir = filepath.Join(account, "."+cli)
		}
		tr.Backend.KeyEnv = "WORK_KEY"
		tr.environ = append(tr.environ, "WORK_KEY=work-key")
		if cli == "codex" { // should config_dir be ignored, the call fails here and goes nowhere else
			tr.writeHome(".codex/config.toml", `openai_base_url = "http://127.0.0.1:1"`)
		}

		require.Nil(t, tr.call().Fault)
		headers := fmt.Sprint(tr.api.Requests()[0].Header)
		assert.Contains(t, headers, "work-key")
		assert.NotContains(t, headers, dummyKey)
	})
}
