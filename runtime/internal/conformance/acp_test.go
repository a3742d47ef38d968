//go:build unix

package conformance

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

// newACPCall returns a call of one of the built-in CLIs through the ACP driver.
func newACPCall(t *testing.T, cli string, access backend.Access, command ...string) *testCall {
	tc := newTestCall(t, cli, access)
	tc.Model = ""
	tc.Backend.Protocol = "acp"
	tc.Backend.Command = command
	tc.Backend.PassEnv = []string{"FAKE_KEY", "OPENCODE_*", "npm_config_offline", "COPILOT_*"}
	return tc
}

// OpenCode does not ask by default, ends its turn at a refusal, and counts only its last request.
func TestOpencodeOverACP(t *testing.T) {
	t.Parallel()
	tools := byModelTools["opencode"]
	tc := newACPCall(t, "opencode", backend.ReadOnly, "opencode", "acp")
	tc.MCP = everythingServer(t)
	tc.api = tc.connect(tc.cli, step{Tool: tools.echo, Input: map[string]any{"message": "ping"}},
		tools.writes(tc.path("edit.txt")), tools.runs("echo x > shell.txt"), done)
	tc.environ = append(tc.environ, `OPENCODE_CONFIG_CONTENT={"snapshot": false, "agent": {"title": {"disable": true}}}`)
	reply := tc.call()

	require.Nil(t, reply.Fault)
	assert.Equal(t, "Done.", reply.Text)
	assert.Equal(t, "fake/claude-test", reply.Model)
	assert.NoFileExists(t, tc.path("edit.txt"))
	assert.NoFileExists(t, tc.path("shell.txt"))
	assert.Len(t, reply.Denials, 2)
	assert.True(t, tc.sent("Echo: ping"))
	assert.EqualValues(t, 4*fakeapi.InputTokens, reply.Usage.Input)
}

// Copilot CLI sends its notices and errors as the model's text, and cannot fork a session.
func TestCopilotOverACP(t *testing.T) {
	t.Parallel()
	tools := byModelTools["copilot"]
	tc := newACPCall(t, "copilot", backend.Write, "copilot", "--acp")
	tc.Prompt = "The first task."
	tc.System = "You are an auditor."
	tc.Skills = []string{t.TempDir()}
	testenv.WriteFile(t, filepath.Join(tc.Skills[0], "SKILL.md"), "Count the beans.\n")
	tc.Env = []string{"GREETING=from the stage"}
	tc.Tools = []string{"edit"}
	tc.ExtraTools = []string{"execute"}
	tc.attach("notes\n")
	tc.attachPixel()
	first := t.TempDir()
	tc.Session.To = first
	reply := tc.runScript(tools.runs("echo $GREETING > env.txt"), tools.writes(tc.path("hello.txt")), done)

	require.Nil(t, reply.Fault)
	assert.Equal(t, "Done.", reply.Text)
	assert.Equal(t, "from the stage\n", tc.read("env.txt"))
	for _, text := range []string{"You are an auditor.", "Count the beans.", onePixel} {
		assert.True(t, tc.sent(text), text)
	}

	tc.Prompt = "The second task."
	tc.Session = backend.Session{From: first, To: t.TempDir()}
	reply = tc.runScript(step{Text: "Again."})
	require.Nil(t, reply.Fault)
	assert.Equal(t, "Again.", reply.Text)
	assert.True(t, tc.sent("The first task."))
	assert.EqualValues(t, fakeapi.InputTokens, reply.Usage.Input)

	tc.Session = backend.Session{From: tc.Session.To}
	reply = tc.runScript(step{Error: fakeapi.BadKey})
	requireFault(t, reply, backend.Login)
	assert.True(t, tc.sent("The second task."))
}
