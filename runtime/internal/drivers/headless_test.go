//go:build unix

package drivers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
)

// Each section of the file is named PROTOCOL/CASE. Its lines are printed by a stand-in
// for the CLI, to stderr if they start with "stderr: ". The last is "want: REPLY".
func TestHeadlessStreams(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/headless.txtar")
	require.NoError(t, err)
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			printed, wanted, _ := strings.Cut(string(file.Data), "want: ")
			var want backend.Reply
			require.NoError(t, json.Unmarshal([]byte(wanted), &want))
			var script strings.Builder
			for line := range strings.Lines(printed) {
				redirect := ""
				if rest, ok := strings.CutPrefix(line, "stderr: "); ok {
					line = strings.ReplaceAll(rest, "AGENT", "${3#--agent=}")
					redirect = ">&2"
				}
				script.WriteString("cat " + redirect + " <<END\n" + line + "END\n")
			}
			protocol, _, _ := strings.Cut(file.Name, "/")
			req := scriptRequest(t, protocol, script.String())
			req.MCP = []backend.MCPServer{{Name: "mine", Command: []string{"sh", "-c", fakeMCPServer}}}
			got := call(t, req)
			if want.Fault != nil {
				requireFault(t, got, want.Fault.Class, want.Fault.Detail)
				got.Fault = want.Fault
			}
			assert.Equal(t, want, got)
		})
	}
}

const fakeMCPServer = `read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{}}'; read -r line`

func TestAServerThatDoesNotStartFailsTheCall(t *testing.T) {
	for _, protocol := range []string{"opencode", "acp"} {
		req := scriptRequest(t, protocol, "touch called")
		req.MCP = []backend.MCPServer{
			{Name: "good", Command: []string{"sh", "-c", fakeMCPServer}},
			{Name: "bad", Command: []string{"sh", "-c", "echo no browser >&2"}},
		}
		reply := call(t, req)
		requireFault(t, reply, backend.Rejected, `MCP server "bad" did not start`)
		assert.Contains(t, reply.Fault.Detail, "no browser")
		assert.NoFileExists(t, filepath.Join(req.Dir, "called"))
	}
}

func TestStoredSession(t *testing.T) {
	req := scriptRequest(t, "copilot", `cat "$HOME"/.copilot/session-state/*/events.jsonl >seen
		for arg; do usage=${arg#--usage-output-file=}; done
		echo '{"modelMetrics":{"m":{"usage":{"inputTokens":400,"outputTokens":80}}}}' >"$usage"
		echo '{"type":"user.message"}'; echo '{"type":"result","exitCode":0}'`)
	req.Session = backend.Session{From: "testdata/stored-session-1", To: t.TempDir()}
	assert.Equal(t, backend.Reply{Usage: backend.Usage{Input: 100, Output: 20}}, call(t, req))
	seen, err := os.ReadFile(filepath.Join(req.Dir, "seen"))
	require.NoError(t, err)
	assert.Contains(t, string(seen), "The first task.")
	assert.NotContains(t, string(seen), "0cb916db", "each call has a session of its own")

	req.Session = backend.Session{From: req.Session.To}
	kept, fault := loadStoredSession(req)
	require.Nil(t, fault)
	assert.Equal(t, backend.Usage{Input: 400, Output: 80}, kept.Usage)

	write(t, filepath.Join(req.Session.From, "messages.jsonl"), "{\n")
	requireFault(t, call(t, req), backend.SessionLost, "damaged")
	for _, protocol := range []string{"qwen", "pi", "acp"} {
		req := scriptRequest(t, protocol, "")
		req.Session.From = "testdata/stored-session-1"
		requireFault(t, call(t, req), backend.SessionLost, "another format")
	}

	req = scriptRequest(t, "copilot", "echo 'no such session' >&2; exit 1")
	req.Session.From = "testdata/stored-session-1"
	requireFault(t, call(t, req), backend.SessionLost, "no such session")
}

func TestOpencodeLeavesNoSessionInTheUsersDatabase(t *testing.T) {
	req := scriptRequest(t, "opencode", `echo "$1 $2 $3 $OPENCODE_DB" >>"$HOME/calls"
		echo '{"type":"step_finish","sessionID":"ses_1","part":{"reason":"stop"}}'`)
	home := env(req.Environ).get("HOME")
	require.Nil(t, call(t, req).Fault)
	write(t, filepath.Join(home, ".local/share/opencode/opencode.db"), "")
	require.Nil(t, call(t, req).Fault)
	calls, err := os.ReadFile(filepath.Join(home, "calls"))
	require.NoError(t, err)
	assert.Regexp(t, `\Arun .* :memory:\nrun \S+ \S+ \nsession delete ses_1 \n\z`, string(calls))
}

func TestByModelCredentials(t *testing.T) {
	for _, cli := range vendors.Reserves() {
		req := scriptRequest(t, cli.Protocol, `env >"$HOME/env"`)
		status := Builtin()[cli.Protocol].Status(req.Setup)
		assert.Equal(t, backend.Status{Installed: true, Metered: true}, status, cli.Name)

		req.Environ = append(req.Environ, "OPENAI_API_KEY=key", "COPILOT_GITHUB_TOKEN=login", "GH_TOKEN=forge", "GITHUB_TOKEN=forge",
			"AWS_SECRET_ACCESS_KEY=cloud")
		status = Builtin()[cli.Protocol].Status(req.Setup)
		isCopilot := cli.Name == "copilot"
		assert.Equal(t, !isCopilot, status.Metered, cli.Name)
		assert.NotEmpty(t, status.Credential, cli.Name)
		call(t, req)
		seen, err := os.ReadFile(filepath.Join(env(req.Environ).get("HOME"), "env"))
		require.NoError(t, err)
		assert.Equal(t, isCopilot, strings.Contains(string(seen), "COPILOT_GITHUB_TOKEN"), cli.Name)
		assert.NotContains(t, string(seen), "=forge", cli.Name)
		assert.Equal(t, !isCopilot, strings.Contains(string(seen), "OPENAI_API_KEY"), cli.Name)
		assert.NotContains(t, string(seen), "AWS_SECRET_ACCESS_KEY", cli.Name)
	}
}

func TestPiWithoutAProviderIsFoundForFree(t *testing.T) {
	req := scriptRequest(t, "pi", `[ "$1" = --list-models ] && echo 'No models available. Use /login' >&2`)
	requireFault(t, backend.Reply{Fault: pi{}.Check(t.Context(), req.Setup, backend.Review)}, backend.Login, "no provider")
	req.Environ = append(req.Environ, "XAI_API_KEY=key")
	assert.Nil(t, pi{}.Check(t.Context(), req.Setup, backend.Review))
}

func TestCloudCredentialsFollowTheModel(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "settings.json")
	write(t, settings, `{"defaultProvider": "amazon-bedrock"}`)
	assert.Equal(t, []string{"AWS_*"}, cloudVariables("", settings))
	assert.Equal(t, []string{"AWS_*"}, cloudVariables("amazon-bedrock/claude"))
	assert.Empty(t, cloudVariables("openai/gpt-5", settings))
}

func TestAReviewerSaysWhichProviderSettingsItSkips(t *testing.T) {
	req := scriptRequest(t, "opencode", "")
	write(t, filepath.Join(req.Root, "opencode.json"), `{"model": "gateway/gpt-5"}`)
	assert.Empty(t, call(t, req).Notices)
	req.Access = backend.Review
	assert.Contains(t, strings.Join(call(t, req).Notices, ""), "does not load the project's opencode.json")
}
