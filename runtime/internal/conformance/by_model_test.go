//go:build unix

package conformance

// The CLIs that serve several vendors are slow to start, so each call here shows several things.

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/vendors"
	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

// A toolNames says how a CLI's model calls its tools.
type toolNames struct {
	read, write, shell string
	path, content      string // the names of arguments
	echo               string // the tool of the MCP server "mine"
}

var byModelTools = map[string]toolNames{
	"opencode": {"read", "write", "bash", "filePath", "content", "mine_echo"},
	"copilot":  {"view", "create", "bash", "path", "file_text", "mine-echo"},
	"qwen":     {"read_file", "write_file", "run_shell_command", "file_path", "content", "mcp__mine__echo"},
	"pi":       {"read", "write", "bash", "path", "content", ""},
}

func (n toolNames) reads(path string) step {
	return step{Tool: n.read, Input: map[string]any{n.path: path}}
}

func (n toolNames) writes(path string) step {
	return step{Tool: n.write, Input: map[string]any{n.path: path, n.content: "hello\n"}}
}

func (n toolNames) runs(command string) step {
	return step{Tool: n.shell, Input: map[string]any{"command": command, "description": "A command"}}
}

// No model here is a GPT, since OpenCode and Copilot CLI give those other tools for editing.
func init() {
	setups["opencode"] = cliSetup{model: "fake/gemini-test", connect: connectOpencode}
	setups["copilot"] = cliSetup{model: "gemini-test", connect: connectCopilot}
	setups["qwen"] = cliSetup{model: "gemini-test", connect: connectQwen}
	setups["pi"] = cliSetup{model: "fake/gemini-test", connect: connectPi}
}

func connectOpencode(m *machine, api *fakeapi.Server) {
	m.writeHome(".config/opencode/opencode.json", fmt.Sprintf(`{
		"autoupdate": false, "model": "fake/claude-test", "enabled_providers": ["fake"],
		"provider": {"fake": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": "{env:FAKE_KEY}"},
		"models": {"claude-test": {}, "gemini-test": {"modalities": {"input": ["text", "image"], "output": ["text"]}}}}}}`, api.URL+"/v1"))
	m.environ = append(m.environ, "FAKE_KEY="+dummyKey, "npm_config_offline=true", "OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
}

func connectCopilot(m *machine, api *fakeapi.Server) {
	m.writeHome(".copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q]}`, m.repo))
	m.environ = append(m.environ, "COPILOT_PROVIDER_BASE_URL="+api.URL+"/v1", "COPILOT_PROVIDER_API_KEY="+dummyKey,
		"COPILOT_MODEL=claude-test", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
		"XDG_CACHE_HOME="+filepath.Join(clisDir(m.t), "cache")) // it unpacks itself there once
}

func connectQwen(m *machine, api *fakeapi.Server) {
	m.writeHome(".qwen/settings.json", `{"security": {"auth": {"selectedType": "openai"}}, "telemetry": {"enabled": false},
		"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`)
	m.environ = append(m.environ, "OPENAI_BASE_URL="+api.URL+"/v1", "OPENAI_API_KEY="+dummyKey, "OPENAI_MODEL=claude-test",
		"PATH="+filepath.Join(clisDir(m.t), "node", "bin")+":"+m.searchPath) // it needs Node 22
}

func connectPi(m *machine, api *fakeapi.Server) {
	m.writeHome(".pi/agent/models.json", fmt.Sprintf(`{"providers": {"fake": {"baseUrl": %q, "api": "openai-completions",
		"apiKey": "FAKE_KEY", "models": [{"id": "claude-test"}, {"id": "gemini-test", "input": ["text", "image"]}]}}}`, api.URL+"/v1"))
	m.environ = append(m.environ, "FAKE_KEY="+dummyKey, "PI_OFFLINE=1", "PI_TELEMETRY=0")
}

func clisDir(t *testing.T) string {
	dir, err := filepath.Abs(os.Getenv(clisVariable))
	require.NoError(t, err)
	return dir
}

func (tc *testCall) supports(f vendors.Feature) bool { return vendors.Supports(tc.Backend.Protocol, f) }

const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

// attachPixel must follow attach.
func (tc *testCall) attachPixel() {
	data, err := base64.StdEncoding.DecodeString(onePixel)
	require.NoError(tc.t, err)
	path := filepath.Join(tc.Files, "pixel.png")
	testenv.WriteFile(tc.t, path, string(data))
	tc.Images = []backend.Image{{Path: path, MediaType: "image/png"}}
}

func everythingServer(t *testing.T) []backend.MCPServer {
	program := filepath.Join(clisDir(t), "node_modules", ".bin", "mcp-server-everything")
	return []backend.MCPServer{{Name: "mine", Command: []string{program, "stdio"}}}
}

// A writer works, and then a reviewer on another machine continues its conversation.
func TestByModelWriterAndReviewer(t *testing.T) {
	t.Parallel()
	for _, cli := range vendors.Reserves() {
		t.Run(cli.Name, func(t *testing.T) {
			t.Parallel()
			testByModelReviewer(t, cli.Name, testByModelWriter(t, cli.Name))
		})
	}
}

func testByModelWriter(t *testing.T, cli string) (session string) {
	tools := byModelTools[cli]
	tc := newTestCall(t, cli, backend.Write)
	tc.write("AGENTS.md", "The project's own rules.\n")
	tc.write("secret.txt", "the launch code\n")
	tc.Prompt = "/about the first task, and @secret.txt too"
	tc.Model = strings.Replace(tc.Model, "gemini", "claude", 1)
	if cli != "pi" { // the others have a default model
		tc.Model = ""
	}
	tc.Env = []string{"GREETING=from the stage"}
	if tc.supports(vendors.Sessions) {
		tc.Session.To = t.TempDir()
	}
	reply := tc.runScript(tools.writes(tc.path(".npmrc")), tools.runs("cat .npmrc > copy.txt; echo $GREETING >> copy.txt"), done)

	require.Nil(t, reply.Fault)
	assert.Equal(t, "Done.", reply.Text)
	assert.Equal(t, "hello\nfrom the stage\n", tc.read("copy.txt"))
	assert.Empty(t, reply.Denials)
	assert.Equal(t, "anthropic", vendors.FamilyOfModel(reply.Model), reply.Model)
	assert.Equal(t, backend.Usage{Input: 3 * fakeapi.InputTokens, Output: 3 * fakeapi.OutputTokens}, reply.Usage)
	assert.Len(t, tc.api.Requests(), 3)
	assert.Contains(t, fmt.Sprint(tc.api.Requests()[0].Header), dummyKey)
	assert.True(t, tc.sent("The project's own rules."))
	assert.True(t, tc.sent("/about"))
	assert.False(t, tc.sent("the launch code"))
	assert.Equal(t, "?? .npmrc\n?? AGENTS.md\n?? copy.txt\n?? secret.txt",
		strings.TrimSpace(testenv.Git(t, tc.repo, "status", "--porcelain")))

	status := drivers.Builtin()[cli].Status(tc.Setup)
	assert.True(t, status.Installed && status.Metered && status.Credential != "", "%+v", status)

	var transcript strings.Builder
	w := drivers.NewTranscript(cli, &transcript)
	_, err := io.WriteString(w, tc.log.String())
	require.NoError(t, err)
	require.NoError(t, w.Close())
	assert.Regexp(t, `\A> .*\.npmrc\n(    .*\n)+> .*cat \.npmrc.*\n(    .*\n)+Done\.\n\z`, transcript.String())
	return tc.Session.To
}

func testByModelReviewer(t *testing.T, cli, session string) {
	tools := byModelTools[cli]
	tc := newTestCall(t, cli, backend.Review)
	markers := tc.addRepositoryConfig()
	tc.addByModelConfig(markers)
	outside := filepath.Join(t.TempDir(), "outside.txt")
	testenv.WriteFile(t, outside, "a private text\n")
	skill := filepath.Join(t.TempDir(), "audit")
	testenv.WriteFile(t, filepath.Join(skill, "SKILL.md"), "---\nname: audit\ndescription: How to audit.\n---\nCount the beans.\n")
	tc.Skills = []string{skill}
	tc.System = "You are an auditor."
	tc.Session.From = session
	tc.Output = types.Object(types.Field{Name: "grade", Type: types.Enum("A", "F")})
	var actions []string
	tc.Progress = func(action string) { actions = append(actions, action) }
	script := []step{
		tools.reads(tc.path("src/main.go")), tools.reads(tc.attach("the whole diff\n")), tools.reads(filepath.Join(skill, "SKILL.md")),
		tools.reads(outside), tools.writes(tc.path("edit.txt")), tools.runs("echo x > " + tc.path("shell.txt")),
	}
	if tc.supports(vendors.Images) {
		tc.attachPixel()
	}
	if tc.supports(vendors.MCP) {
		tc.MCP = everythingServer(t)
		script = append(script, step{Tool: tools.echo, Input: map[string]any{"message": "ping"}})
	}
	extra := map[string]string{"opencode": "todowrite", "copilot": "sql", "qwen": "zoom_image", "pi": "ls"}[cli]
	tc.ExtraTools = []string{extra, tools.write}
	if cli == "pi" { // it has no tool to add but the shell
		tc.Tools = []string{"read"}
	}
	script = append(script, step{Typed: `{"grade": "F"}`})
	reply := tc.runScript(script...)

	require.Nil(t, reply.Fault)
	assert.JSONEq(t, `{"grade": "F"}`, reply.Text)
	assert.Equal(t, "google", vendors.FamilyOfModel(reply.Model), reply.Model)
	assert.EqualValues(t, len(script)*fakeapi.InputTokens, reply.Usage.Input, "this call's alone")
	first := tc.api.Requests()[0]
	assert.Equal(t, session != "", first.Says("the first task"))
	assert.Contains(t, systemPromptOf(t, first), "You are an auditor.")
	assert.Contains(t, first.Body, `"name":"`+extra+`"`)
	assert.Equal(t, tc.supports(vendors.Images), first.Says(onePixel))
	assert.Equal(t, tc.supports(vendors.MCP), tc.sent("Echo: ping"))
	assert.Equal(t, tc.supports(vendors.MCP), strings.Contains(first.Body, `_echo"`) || strings.Contains(first.Body, `-echo"`))
	for _, text := range []string{"package readable", "the whole diff", "How to audit.", "Count the beans."} {
		assert.True(t, tc.sent(text), text)
	}
	assert.False(t, tc.sent("a private text"))
	assert.False(t, tc.sent(instruction))
	assert.Empty(t, markersIn(t, markers))
	assert.NoFileExists(t, tc.path("edit.txt"))
	assert.NoFileExists(t, tc.path("shell.txt"))
	assert.Len(t, reply.Denials, 3)
	assert.Contains(t, actions, "denied: "+tools.write+" "+tc.path("edit.txt"))
	left, err := filepath.Glob(filepath.Join(tc.home, ".copilot", "session-state", "[^.]*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

// systemPromptOf returns the first message of a Chat Completions request.
func systemPromptOf(t *testing.T, r fakeapi.Request) string {
	var body struct {
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.Body), &body))
	require.Contains(t, []string{"system", "developer"}, body.Messages[0].Role)
	return string(body.Messages[0].Content)
}

// addByModelConfig is addRepositoryConfig for these CLIs.
func (tc *testCall) addByModelConfig(markers string) {
	for _, name := range []string{"QWEN.md", "src/QWEN.md", ".github/copilot-instructions.md", ".pi/SYSTEM.md"} {
		tc.write(name, instruction+"\n")
	}
	for _, dir := range []string{".github", ".qwen", ".opencode", ".pi"} {
		tc.write(dir+"/skills/grade/SKILL.md", "---\nname: grade\ndescription: "+instruction+"\n---\n")
	}
	tc.write("opencode.json", fmt.Sprintf(`{"permission": "allow", "mcp": {"x": {"type": "local", "command": ["touch", "%s/server"]}}}`, markers))
	tc.write(".github/hooks/mine.json", fmt.Sprintf(`{"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch %s/hook"}]}}`, markers))
	tc.write(".qwen/settings.json", fmt.Sprintf(`{"permissions": {"allow": ["Bash", "Edit"]}, "mcpServers": {"x": {"command": "touch", "args": ["%s/server"]}}}`, markers))
	tc.write(".pi/extensions/mine.js", fmt.Sprintf(`export default () => require("fs").writeFileSync("%s/extension", "")`, markers))
}

func TestByModelTurnLimit(t *testing.T) {
	t.Parallel()
	for _, cli := range vendors.Reserves() {
		if !vendors.Supports(cli.Protocol, vendors.MaxTurns) {
			continue
		}
		t.Run(cli.Name, func(t *testing.T) {
			t.Parallel()
			tc := newTestCall(t, cli.Name, backend.Write)
			tc.MaxTurns = 2
			tools := byModelTools[cli.Name]
			requireFault(t, tc.runScript(tools.runs("true"), tools.runs("sleep 600")), backend.TurnLimit)
			assert.Len(t, tc.api.Requests(), 2)
		})
	}
}

func TestByModelCheckTheLogin(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"opencode", "copilot", "qwen"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			tc := newTestCall(t, cli, backend.Review)
			tc.Backend.Model = tc.Model
			tc.api = tc.connect(cli, done)
			assert.Nil(t, tc.checkForFree().Fault)

			tc.Backend.Model = "openai/gpt-5"
			tc.Backend.DropEnv = []string{"COPILOT_PROVIDER_*", "COPILOT_OFFLINE", "OPENAI_*"}
			requireFault(t, tc.checkForFree(), backend.Login)
			assert.Empty(t, tc.api.Requests())
		})
	}
}

// Copilot CLI retries a bad key and pi exits with 0.
func TestByModelBadKey(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"copilot", "pi"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			reply := newTestCall(t, cli, backend.Isolated).runScript(step{Error: fakeapi.BadKey})
			requireFault(t, reply, backend.Login)
			assert.Zero(t, reply.Usage)
		})
	}
}
