//go:build unix

package conformance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

func forCodexAndGemini(t *testing.T, test func(t *testing.T, cli string)) {
	t.Parallel()
	for _, cli := range []string{"codex", "gemini"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

// attachPicture gives the stage a PNG, and returns it in base64.
func (tc *testCall) attachPicture(width int) string {
	var picture bytes.Buffer
	require.NoError(tc.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 8))))
	tc.Files = tc.t.TempDir()
	path := filepath.Join(tc.Files, "picture.png")
	testenv.WriteFile(tc.t, path, picture.String())
	tc.Images = []backend.Image{{Path: path, MediaType: "image/png"}}
	return base64.StdEncoding.EncodeToString(picture.Bytes())
}

// addEverythingServer gives the stage the real MCP server, and returns the step that has it print its environment.
func (tc *testCall) addEverythingServer() step {
	tc.MCP = []backend.MCPServer{{Name: "all_in", Command: []string{"mcp-server-everything"}, Env: []string{"GIVEN=it's $HOME"}}}
	if tc.cli == "codex" {
		return step{Namespace: "mcp__all_in", Tool: "get_env", Input: map[string]any{}}
	}
	return step{Tool: "mcp_all_in_get-env", Input: map[string]any{}}
}

// addPaintSkill gives the stage a skill, and returns its SKILL.md.
func (tc *testCall) addPaintSkill() string {
	tc.Skills = []string{tc.t.TempDir()}
	path := filepath.Join(tc.Skills[0], "SKILL.md")
	testenv.WriteFile(tc.t, path, "---\nname: paint\ndescription: Chooses colours.\n---\nAlways use teal.\n")
	return path
}

// textsBelow returns the text of each regular file below a directory, by its path.
func textsBelow(t *testing.T, dir string) map[string]string {
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		texts[path] = string(data)
		return err
	}))
	return texts
}

// The first call ends in a fault. The second goes on from it with another home, workspace and access.
func TestCodexAndGeminiConversation(t *testing.T) {
	forCodexAndGemini(t, func(t *testing.T, cli string) {
		first := newTestCall(t, cli, backend.Write)
		first.Prompt = "Remember hunter2 and the walrus."
		first.System = "You are the architect."
		first.Env = []string{"STAGE_VALUE=from-the-stage"}
		first.Session.To = t.TempDir()
		firstPicture := first.attachPicture(8)
		reply := first.runScript(step{Shell: "echo got-$STAGE_VALUE"}, step{Error: fakeapi.Overloaded})

		requireFault(t, reply, backend.Transient)
		assert.EqualValues(t, fakeapi.InputTokens, reply.Usage.Input)
		assert.True(t, first.sent(first.System))
		assert.True(t, first.sent(firstPicture))
		for path, text := range textsBelow(t, first.home) {
			assert.NotContains(t, text, "walrus", path)
		}
		for path, text := range textsBelow(t, first.Session.To) { // as the run redacts it
			testenv.WriteFile(t, path, strings.ReplaceAll(text, "hunter2", "[redacted secret]"))
		}
		stored := textsBelow(t, first.Session.To)

		second := newTestCall(t, cli, backend.ReadOnly)
		second.System = "You are the tester. Look for @Override."
		second.Session = backend.Session{From: first.Session.To, To: t.TempDir()}
		second.ExtraTools = []string{"run_shell_command"}
		second.write("here.txt", "the second workspace\n")
		secondPicture := second.attachPicture(9)
		reply = second.runScript(second.addEverythingServer(), step{Read: second.addPaintSkill()},
			step{Shell: "cat here.txt"}, step{Write: second.path("edit.txt"), Content: "x\n"}, done)

		require.Nil(t, reply.Fault)
		assert.Equal(t, "Done.", reply.Text)
		assert.Equal(t, backend.Usage{Input: 5 * fakeapi.InputTokens, Output: 5 * fakeapi.OutputTokens}, reply.Usage)
		for _, text := range []string{
			"[redacted secret] and the walrus", "got-from-the-stage", "You are the tester.", "@Override.", firstPicture, secondPicture,
			"Chooses colours.", "Always use teal.", "it's $HOME", "the second workspace",
		} {
			assert.True(t, second.sent(text), text)
		}
		assert.False(t, second.sent(first.System))
		assert.False(t, second.sent(dummyKey), "the MCP server does not get the CLI's key")
		assert.NoFileExists(t, second.path("edit.txt"))
		assert.Len(t, reply.Denials, 1)
		assert.NotContains(t, strings.Join(reply.Notices, "\n"), "picture.png")
		assert.Equal(t, stored, textsBelow(t, first.Session.To))
		assert.Regexp(t, `(?s)walrus.*the second workspace`, fmt.Sprint(textsBelow(t, second.Session.To)))
	})
}

func TestCodexAndGeminiServerThatDoesNotStart(t *testing.T) {
	forCodexAndGemini(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Write)
		tc.MCP = []backend.MCPServer{{Name: "broken", Command: []string{"sh", "-c", "echo no browser found >&2"}}}
		reply := tc.runScript(step{Text: "Done.", Ending: fakeapi.Stall})
		requireFault(t, reply, backend.Rejected)
		assert.Contains(t, reply.Fault.Detail, `MCP server "broken" did not start`)
		assert.Contains(t, reply.Fault.Detail, "no browser found")
	})
}

// Gemini CLI also shows max_turns here.
func TestCodexAndGeminiReviewerWithItsOwnTools(t *testing.T) {
	forCodexAndGemini(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Review)
		markers := tc.addRepositoryConfig()
		tc.System = "You are the auditor."
		tc.Tools = []string{"shell", "run_shell_command", "read_file"}
		var actions []string
		tc.Progress = func(action string) { actions = append(actions, action) }
		script := []step{{Write: tc.path("edit.txt"), Content: "x\n"}, {Read: tc.addPaintSkill()}, {Shell: "cat src/main.go"}}
		if cli == "codex" {
			require.Nil(t, tc.runScript(append(script, tc.addEverythingServer(), done)...).Fault)
			assert.True(t, tc.sent("it's $HOME"))
		} else {
			tc.MaxTurns = 4
			requireFault(t, tc.runScript(script...), backend.TurnLimit)
			assert.Len(t, tc.api.Requests(), tc.MaxTurns)
		}
		for _, text := range []string{tc.System, "Always use teal.", "package readable"} {
			assert.True(t, tc.sent(text), text)
		}
		assert.Contains(t, strings.Join(actions, "\n"), "denied: ")
		assert.False(t, tc.sent(instruction))
		assert.Empty(t, markersIn(t, markers))
	})
}

// The turns of an earlier call do not count, and a last turn that answers is within the limit.
func TestCodexTurnLimit(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "codex", backend.Write)
	tc.MaxTurns = 2
	tc.Session.To = t.TempDir()
	reply := tc.runScript(step{Shell: "true"}, step{Shell: "sleep 600"})
	requireFault(t, reply, backend.TurnLimit)
	assert.Len(t, tc.api.Requests(), 2)
	assert.EqualValues(t, 2*fakeapi.InputTokens, reply.Usage.Input)

	tc.Session = backend.Session{From: tc.Session.To, To: t.TempDir()}
	require.Nil(t, tc.runScript(step{Shell: "true"}, done).Fault)
}

func TestCodexWriterWithAProfile(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "codex", backend.Write)
	tc.Writes = []string{".codex/**", ".agents/**"}
	tc.Backend.Command = []string{"codex", "--profile", "work"}
	tc.ExtraTools = []string{"mine"}
	tools := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "go"), []byte("#!/bin/sh\ntouch $GOCACHE/built\n"), 0o755))
	cache := filepath.Join(tc.home, "cache")
	tc.environ = append(tc.environ, "PATH="+tools+":"+tc.searchPath, "GOCACHE="+cache, "WORK_KEY=work-key")
	listen := step{Shell: `node -e 'net.createServer().listen(0, "127.0.0.1", () => process.exit())'`}
	unannotated := func(server string) step {
		return step{Namespace: "mcp__" + server, Tool: "toggle_simulated_logging", Input: map[string]any{}}
	}
	tc.api = fakeapi.Start(t,
		step{Write: tc.path(".codex/notes.md"), Content: "x\n"}, step{Shell: "go build && touch .agents/notes.md"},
		listen, unannotated("mine"),
		step{Text: "The answer.", Headers: map[string]string{
			"x-codex-primary-used-percent": "91", "x-codex-primary-window-minutes": "300",
		}},
		step{Text: "Linted."}, listen, done)
	// trusted_hash below is what Codex stores when its user trusts this hook.
	hook := `test -e "$HOME/asked" || { touch "$HOME/asked"; echo run the linter >&2; exit 2; }`
	tc.writeHome(".codex/hooks.json", fmt.Sprintf(`{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": %q}]}]}}`, hook))
	tc.writeHome(".codex/config.toml", tc.codexConfig(tc.api)+fmt.Sprintf(`
sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }
hooks.state.%q.trusted_hash = "sha256:f83621dfe148ddbb3ca2ba11dba644094ab46fb0dffccf0d2832581becfc5290"
`, filepath.Join(tc.home, ".codex/hooks.json")+":stop:0:0"))
	profile := fmt.Sprintf("model_provider = 'w'\nmodel_providers.w = { name = 'w', base_url = %q, env_key = 'WORK_KEY' }\n", tc.api.URL+"/v1")
	tc.writeHome(".codex/work.config.toml", profile+"mcp_servers.mine = { command = 'mcp-server-everything', required = true }\n")
	reply := tc.call()

	require.Nil(t, reply.Fault)
	assert.Equal(t, "Bearer work-key", tc.api.Requests()[0].Header.Get("Authorization"))
	assert.FileExists(t, tc.path(".codex/notes.md"))
	assert.FileExists(t, tc.path(".agents/notes.md"))
	assert.FileExists(t, filepath.Join(cache, "built"))
	assert.True(t, tc.sent("Started simulated"))
	assert.True(t, tc.sent("run the linter"))
	assert.Equal(t, "The answer.", reply.Text)
	assert.Equal(t, []backend.Quota{{Name: "five_hour", Used: 0.91}}, reply.Quotas)
	assert.Len(t, reply.Denials, 1)
	assert.Contains(t, strings.Join(reply.Notices, "\n"), `extra_tools = ["network"]`)

	tc.writeHome(".codex/work.config.toml", profile)
	tc.ExtraTools = []string{"network"}
	tc.attachPicture(7000)
	reply = tc.call()
	require.Nil(t, reply.Fault)
	assert.Empty(t, reply.Denials)
	assert.Len(t, tc.api.Requests(), 8)
	assert.Contains(t, strings.Join(reply.Notices, "\n"), "scaled or converted picture.png")
}

func (tc *testCall) checkForFree() backend.Reply {
	tc.Environ = tc.environ
	checker, ok := drivers.Builtin()[tc.cli].(backend.Checker)
	require.True(tc.t, ok)
	return backend.Reply{Fault: checker.Check(tc.t.Context(), tc.Setup, tc.Access)}
}

func TestCodexAndGeminiCheckTheLogin(t *testing.T) {
	forCodexAndGemini(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Review)
		requireFault(t, tc.checkForFree(), backend.Login)
		tc.api = tc.connect(cli, done)
		assert.Nil(t, tc.checkForFree().Fault)
		assert.Empty(t, tc.api.Requests())
	})
}

func TestCodexAndGeminiSandboxThatCannotStart(t *testing.T) {
	forCodexAndGemini(t, func(t *testing.T, cli string) {
		tc := newTestCall(t, cli, backend.Review)
		if cli == "codex" {
			if runtime.GOOS != "linux" {
				t.Skip("only Linux has bubblewrap")
			}
			// Codex prefers a bubblewrap on PATH to its own. This one fails as the real one does under Landlock.
			tools := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(tools, "bwrap"), []byte(`#!/bin/sh
case $1 in
--help) echo --argv0 --perms --as-pid-1 --ro-bind-fd;;
--version) echo bubblewrap 0.11.0;;
*) echo 'bwrap: Failed to make / slave: Operation not permitted' >&2; exit 1;;
esac`), 0o755))
			tc.environ = append(tc.environ, "PATH="+tools+":"+tc.searchPath)
		} else {
			tc.environ = append(tc.environ, "GEMINI_SANDBOX=podman", "PATH="+tc.searchPath)
		}
		for _, reply := range []backend.Reply{tc.runScript(step{Read: tc.path("main.go")}, done), tc.checkForFree()} {
			requireFault(t, reply, backend.Rejected)
			assert.Contains(t, reply.Fault.Detail, "sandbox")
		}
	})
}
