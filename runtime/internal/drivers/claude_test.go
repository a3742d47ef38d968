//go:build unix

package drivers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
)

// subscriber returns a request to a stand-in for Claude Code that has a subscription.
func subscriber(t *testing.T, script string) backend.Request {
	req := scriptRequest(t, "claude", script+"\n"+printResult)
	req.Environ = append(req.Environ, "CLAUDE_CODE_OAUTH_TOKEN=token")
	req.Dir = req.Root
	return req
}

func printedBy(t *testing.T, req backend.Request) (string, backend.Reply) {
	var stderr bytes.Buffer
	req.ErrLog = &stderr
	reply := call(t, req)
	return stderr.String(), reply
}

func TestClaudeBillingFollowsEverySetting(t *testing.T) {
	for _, test := range []struct{ file, text, credential string }{
		{"project/.claude/settings.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}`, "Google Vertex AI"},
		{"project/.claude/settings.local.json", `{"env": {"N": 2, "CLAUDE_CODE_USE_BEDROCK": true}}`, "Amazon Bedrock"},
		{"project/.claude/settings.json", `{"apiKeyHelper": "./key"}`, "apiKeyHelper in Claude Code's settings"},
		{"project/extra.json", `{"env": {"ANTHROPIC_API_KEY": "k"}}`, "ANTHROPIC_API_KEY in Claude Code's settings"},
		{"home/.claude/settings.json", `{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}`, "Google Vertex AI"},
		{"home/.claude/settings.json", `{"env": {"ANTHROPIC_PROFILE": "work"}}`, "ANTHROPIC_PROFILE"},
		{"home/.claude/settings.json", `{"env": {`, "Claude Code's login"},
		{"home/.claude.json", `{"env": {"CLAUDE_CODE_USE_GATEWAY": "1"}}`, "a gateway"},
		{"home/.claude.json", `{"oauthAccount": {"billingType": "prepaid"}}`, "Claude Code's login"},
	} {
		dir := t.TempDir()
		s := scriptRequest(t, "claude", "").Setup
		s.Root = filepath.Join(dir, "project")
		s.Environ = append(s.Environ, "HOME="+filepath.Join(dir, "home"))
		s.Backend.Command = append(s.Backend.Command, "--settings=extra.json")
		write(t, filepath.Join(dir, "home/.claude/.credentials.json"), "{}")
		require.False(t, claude{}.Status(s).Metered)

		write(t, filepath.Join(dir, test.file), test.text)
		assert.Equal(t, backend.Status{Installed: true, Credential: test.credential, Metered: true, Priced: true}, claude{}.Status(s), test.text)
	}
}

func TestClaudeGetsEachProvidersVariables(t *testing.T) {
	for toggle, variable := range map[string]string{
		"CLAUDE_CODE_USE_MANTLE":                 "AWS_PROFILE",
		"CLAUDE_CODE_USE_ANTHROPIC_AWS":          "ANTHROPIC_AWS_BASE_URL",
		"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "GOOGLE_APPLICATION_CREDENTIALS",
		"CLAUDE_CODE_USE_GATEWAY":                "ANTHROPIC_BASE_URL",
		"ANTHROPIC_PROFILE":                      "ANTHROPIC_CONFIG_DIR",
		"ANTHROPIC_FEDERATION_RULE_ID":           "ANTHROPIC_IDENTITY_TOKEN_FILE",
	} {
		req := subscriber(t, "env >&2")
		req.Environ = append(req.Environ, toggle+"=1", variable+"=x")
		printed, reply := printedBy(t, req)
		assert.Contains(t, printed, toggle+"=1\n")
		assert.Contains(t, printed, variable+"=x\n")
		assert.Empty(t, reply.Notices)
		assert.True(t, claude{}.Status(req.Setup).Metered, toggle)
	}
}

func TestClaudeDoesNotSpendCashAsASubscription(t *testing.T) {
	req := subscriber(t, "")
	req.Env = []string{"ANTHROPIC_API_KEY=key"}
	requireFault(t, call(t, req), backend.Rejected, "ANTHROPIC_API_KEY")

	req.Env = nil
	req.Dir = t.TempDir()
	write(t, filepath.Join(req.Dir, ".claude/settings.json"), `{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}`)
	requireFault(t, call(t, req), backend.Rejected, "Google Vertex AI")

	req.Backend.Billing = "metered"
	assert.Nil(t, call(t, req).Fault)
}

func TestClaudeSaysWhatItWithholds(t *testing.T) {
	req := subscriber(t, "")
	req.Environ = append(req.Environ, "CLAUDE_CODE_API_BASE_URL=u", "CLAUDE_CODE_CUSTOM_OAUTH_URL=u", "CLAUDE_CODE_ENTRYPOINT=cli")
	req.Backend.DropEnv = []string{"CLAUDE_CODE_CUSTOM_*"}
	write(t, filepath.Join(req.Root, ".claude/settings.json"), `{"env": {"CLAUDE_CODE_USE_VERTEX": 1, "CI": 1}}`)
	write(t, filepath.Join(req.Root, ".mcp.json"), `{"mcpServers": {"db": {}}}`)

	req.Access = backend.Review
	notices := call(t, req).Notices
	require.Len(t, notices, 2)
	assert.Contains(t, notices[0], "CLAUDE_CODE_API_BASE_URL is not passed")
	assert.Contains(t, notices[1], "settings.json, which sets CLAUDE_CODE_USE_VERTEX;")

	req.Access = backend.Write
	req.ExtraTools = []string{"CronCreate"}
	notices = call(t, req).Notices
	require.Len(t, notices, 3)
	assert.Contains(t, notices[1], "CronCreate is not offered")
	assert.Contains(t, notices[2], `add "mcp__db" to extra_tools`)
}

func TestClaudeSaysWhichImagesItCompresses(t *testing.T) {
	for width, notices := range map[int]int{2000: 0, 2001: 1} {
		var picture strings.Builder
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 1))))
		req := subscriber(t, "")
		req.Images = []backend.Image{{Path: filepath.Join(req.Root, "a.png"), MediaType: "image/png"}}
		write(t, req.Images[0].Path, picture.String())
		assert.Len(t, call(t, req).Notices, notices)
	}
}

func TestClaudeLoadsTheUsersServersOnlyIfOneCanBeCalled(t *testing.T) {
	req := subscriber(t, `echo "$@" >&2`)
	req.Access = backend.Write
	loads := func(req backend.Request) bool {
		printed, _ := printedBy(t, req)
		return !strings.Contains(printed, "--strict-mcp-config")
	}
	assert.False(t, loads(req))
	named := req
	named.ExtraTools = []string{"mcp__db"}
	assert.True(t, loads(named))
	write(t, filepath.Join(req.Root, ".claude/settings.json"), `{"permissions": {"allow": ["mcp__db__query"]}}`)
	assert.True(t, loads(req))
	named.Access = backend.Review
	assert.False(t, loads(named))
}

func TestClaudeKeepsTheFlagsOfTheBackendsCommand(t *testing.T) {
	req := subscriber(t, `for arg; do case $last in --settings|--append-system-prompt*) cat "$arg" >&2;; esac; last=$arg; done`)
	req.Backend.Command = append(req.Backend.Command,
		"--settings", `{"model": "mine", "permissions": {"deny": ["Bash"]}}`, "--append-system-prompt", "Be brief.")
	req.Access = backend.Isolated
	req.System = "Be kind."
	req.Files = t.TempDir()
	printed, _ := printedBy(t, req)
	settings, ok := strings.CutPrefix(printed, "Be brief.\n\nBe kind.")
	require.True(t, ok, printed)
	assert.JSONEq(t, fmt.Sprintf(`{"model": "mine", "permissions":
		{"blockReadsOutsideWorkingDirectories": true, "deny": ["Bash", "Read(/%s/**)"]}}`, req.Root), settings)
}

func TestClaudeCheckDoesNotRunAWrapper(t *testing.T) {
	req := scriptRequest(t, "claude", `touch "$0.ran"; echo '{"loggedIn": false}'`)
	assert.Nil(t, claude{}.Check(t.Context(), req.Setup, backend.Review))
	assert.NoFileExists(t, filepath.Join(req.Root, "agent.sh.ran"))
}

func TestClaudeHookApprovesOnlyWhatWritesNames(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, ".husky")))
	policy := claudePolicy{Dir: dir, Writes: []string{"**", "!.mcp.json"}, Shell: true}
	approves := func(p claudePolicy, tool, field, value string, suggestions any) bool {
		request, err := json.Marshal(map[string]any{
			"cwd": dir, "tool_name": tool, "tool_input": map[string]string{field: value}, "permission_suggestions": suggestions,
		})
		require.NoError(t, err)
		var answer bytes.Buffer
		p.answer(bytes.NewReader(request), &answer)
		return answer.Len() > 0
	}
	none := []string{}
	for path, want := range map[string]bool{
		".npmrc": true, ".claude/skills/x/SKILL.md": true, ".gitmodules": true,
		".mcp.json": false, ".git/config": false, "sub/.GIT/hooks/x": false, ".dzplan/x": false, "../.npmrc": false, ".husky/x": false,
	} {
		assert.Equal(t, want, approves(policy, "Write", "file_path", dir+"/"+path, none), path)
		assert.Equal(t, want, approves(policy, "Bash", "command", "./gen.sh >'"+path+"'", none), path)
	}
	for _, command := range []string{"rm -rf *", "cp .npmrc ~/.npmrc", "cp .npmrc $HOME/.npmrc", "rm -rf .vscode .git"} {
		assert.False(t, approves(policy, "Bash", "command", command, none), command)
	}
	assert.False(t, approves(policy, "Write", "file_path", dir+"/.npmrc", nil), "the user's ask rule")
	assert.False(t, approves(policy, "Read", "file_path", dir+"/.npmrc", none))
	policy.Shell = false
	assert.False(t, approves(policy, "Bash", "command", "rm .npmrc", none))
}

func TestClaudeToolsRunUntilTheirResults(t *testing.T) {
	var s claudeStream
	use := `{"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q}]}}`
	assert.Equal(t, []string{"1"}, s.event(fmt.Appendf(nil, use, "1", "Bash")).started)
	assert.Equal(t, []string{"1"}, s.event([]byte(`{"type":"user","message":{"content":[{"tool_use_id":"1"}]}}`)).ended)
	assert.Empty(t, s.event(fmt.Appendf(nil, use, "2", "Agent")).started)
	s.event(fmt.Appendf(nil, use, "3", "Bash"))
	assert.Contains(t, s.event([]byte(`{"type":"stream_event","event":{"type":"message_start"}}`)).ended, "3")
}

func TestClaudeSessionThatCannotBeRead(t *testing.T) {
	req := subscriber(t, "")
	req.Session = backend.Session{From: t.TempDir(), To: t.TempDir()}
	requireFault(t, call(t, req), backend.SessionLost, claudeSessionFile)
	write(t, filepath.Join(req.Session.From, claudeSessionFile), `{"type":"user","mess`)
	requireFault(t, call(t, req), backend.SessionLost, "no messages")

	write(t, filepath.Join(req.Session.From, claudeSessionFile), `{"type":"user"}`)
	require.Nil(t, call(t, req).Fault)
	assert.NoFileExists(t, filepath.Join(req.Session.To, claudeSessionFile), "the stand-in recorded no prompt")
}
