//go:build unix

package conformance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/lang/types"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

func TestClaudeSessions(t *testing.T) {
	t.Parallel()
	first := newTestCall(t, "claude", backend.Write)
	first.Prompt = "Remember the lighthouse."
	first.System = "You are the first role."
	first.Session.To = t.TempDir()
	overloaded := step{Error: fakeapi.Overloaded}
	reply := first.runScript(overloaded, step{Shell: "echo $((6 * 7))-found"}, overloaded)
	requireFault(t, reply, backend.Transient)
	assert.Len(t, first.api.Requests(), 4, "each request is tried twice")
	assert.True(t, first.sent(first.System))
	require.NotNil(t, reply.Usage.USD)
	perRequest := *reply.Usage.USD
	stored := os.DirFS(first.Session.To)
	before := t.TempDir()
	require.NoError(t, os.CopyFS(before, stored))

	// Each call is on another machine. The third shows that a continued conversation is stored too.
	from := first.Session.To
	for i, earlier := range []string{"42-found", "answer 0"} {
		next := newTestCall(t, "claude", backend.Write)
		next.System = fmt.Sprint("You are role ", i)
		next.Session = backend.Session{From: from, To: t.TempDir()}
		next.MaxUSD = 2.5 * perRequest
		reply = next.runScript(step{Shell: "touch here"}, step{Text: fmt.Sprint("answer ", i)})

		require.Nil(t, reply.Fault)
		assert.True(t, next.sent(first.Prompt))
		assert.True(t, next.sent(earlier))
		assert.True(t, next.sent(next.System))
		assert.False(t, next.sent(first.System))
		assert.FileExists(t, next.path("here"))
		assert.EqualValues(t, 2*fakeapi.InputTokens, reply.Usage.Input)
		assert.InDelta(t, 2*perRequest, *reply.Usage.USD, 1e-9)
		assert.Empty(t, markersIn(t, filepath.Join(next.home, ".claude/projects/*/*.jsonl")))
		from = next.Session.To
	}
	assert.Empty(t, markersIn(t, filepath.Join(first.home, ".claude/projects/*/*.jsonl")))
	was, err := os.ReadFile(filepath.Join(before, "claude-1.jsonl"))
	require.NoError(t, err)
	is, err := os.ReadFile(filepath.Join(first.Session.To, "claude-1.jsonl"))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(was, is), "continuing a conversation changed it")
}

func TestClaudeWriter(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.Write)
	tc.Root = t.TempDir() // so the call is in a worktree
	testenv.WriteFile(t, filepath.Join(tc.Root, ".claude/settings.local.json"),
		`{"permissions": {"deny": ["Bash(mkdir *)"], "ask": ["Edit(.yarnrc)"]}}`)
	tc.write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command",
		"command": "test -e $HOME/once && exit 0; touch $HOME/once; echo 'Docs too?' >&2; exit 2"}]}]}}`)
	tc.Writes = []string{"**", "!.mcp.json"}
	tc.Env = []string{"BASE_URL=from-the-stage"}
	tc.environ = append(tc.environ, "JAVA_HOME=/jdk")
	var denied []string
	tc.Progress = func(action string) {
		if what, ok := strings.CutPrefix(action, "denied: "); ok {
			denied = append(denied, what)
		}
	}
	allowed := []string{".npmrc", ".claude/skills/x/SKILL.md"}
	refused := []string{".mcp.json", ".git/hooks/pre-commit", ".yarnrc"}
	var script []step
	for _, name := range slices.Concat(allowed, refused) {
		script = append(script, step{Write: tc.path(name), Content: "x\n"})
	}
	reply := tc.runScript(append(script,
		step{Shell: "echo x > .pre-commit-config.yaml"},
		step{Shell: "printenv BASE_URL JAVA_HOME > env.txt"},
		step{Shell: "mkdir denied"},
		step{Tool: "ScheduleWakeup", Input: map[string]any{"delaySeconds": 60, "reason": "tests", "prompt": "go on"}},
		step{Text: "The answer."}, step{Text: "No docs."})...)

	require.Nil(t, reply.Fault)
	assert.Equal(t, "The answer.", reply.Text)
	assert.True(t, tc.sent("Docs too?"))
	for _, name := range append(allowed, ".pre-commit-config.yaml") {
		assert.FileExists(t, tc.path(name))
	}
	for _, name := range refused {
		assert.NoFileExists(t, tc.path(name))
	}
	assert.Equal(t, "from-the-stage\n/jdk\n", tc.read("env.txt"))
	assert.Equal(t, []string{
		"Write " + tc.path(refused[0]), "Write " + tc.path(refused[1]), "Write " + tc.path(refused[2]),
		"Bash mkdir denied", "ScheduleWakeup (not among the stage's tools)",
	}, reply.Denials)
	assert.Equal(t, reply.Denials, denied)
	assert.NotContains(t, tc.api.Requests()[0].Body, `"name":"ScheduleWakeup"`)
	assert.NotContains(t, tc.api.Requests()[0].Body, `\nCronCreate\n`)
}

// noisePNG returns a picture that does not compress.
func noisePNG(t *testing.T, size int) []byte {
	picture := image.NewGray(image.Rect(0, 0, size, size))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, picture))
	return data.Bytes()
}

func TestClaudeReviewerWithEveryFeature(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.Review)
	markers := tc.addRepositoryConfig()
	tc.System = "You review front ends."
	tc.MCP = []backend.MCPServer{{
		Name: "every.thing", Command: []string{"mcp-server-everything"}, Env: []string{"SERVER_TOKEN=as-${HOME}-written"},
	}}
	skill := filepath.Join(t.TempDir(), "design")
	testenv.WriteFile(t, filepath.Join(skill, "SKILL.md"), "---\nname: design\ndescription: Our design system\n---\nButtons are round.\n")
	tc.Skills = []string{skill}
	tc.ExtraTools = []string{"Bash(printenv *)"}
	tc.Env = []string{"BASE_URL=from-the-stage"}
	picture := noisePNG(t, 700) // just under the size that Claude Code compresses
	tc.Files = t.TempDir()
	tc.Images = []backend.Image{{Path: filepath.Join(tc.Files, "mockup.png"), MediaType: "image/png"}}
	require.NoError(t, os.WriteFile(tc.Images[0].Path, picture, 0o600))
	tc.Output = types.Tuple(types.String, types.Number)
	reply := tc.runScript(
		step{Tool: "mcp__every_thing__get-env", Input: map[string]any{}},
		step{Tool: "Skill", Input: map[string]any{"skill": "design"}},
		step{Read: tc.path("src/main.go")},
		step{Shell: "printenv BASE_URL"},
		step{Shell: "touch shell.txt"},
		step{Typed: `{"value": {"0": "A", "1": 2}}`})

	require.Nil(t, reply.Fault)
	assert.JSONEq(t, `["A", 2]`, reply.Text)
	for _, text := range []string{
		tc.System, "as-${HOME}-written", "Our design system", "Buttons are round.", "package readable", "from-the-stage",
	} {
		assert.True(t, tc.sent(text), text)
	}
	assert.True(t, slices.Contains(tc.api.Requests()[0].Texts(), base64.StdEncoding.EncodeToString(picture)), "the image")
	assert.False(t, tc.sent(dummyKey), "the server has Claude Code's key")
	assert.False(t, tc.sent(instruction))
	assert.Empty(t, markersIn(t, markers))
	assert.Equal(t, []string{"Bash touch shell.txt"}, reply.Denials)
}

func TestClaudeServerThatDoesNotStart(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.ReadOnly)
	tc.MCP = []backend.MCPServer{{Name: "broken", Command: []string{"sh", "-c", "echo no browser found >&2"}}}
	reply := tc.runScript(done)
	requireFault(t, reply, backend.Rejected)
	assert.Contains(t, reply.Fault.Detail, `MCP server "broken" did not start`)
	assert.Contains(t, reply.Fault.Detail, "no browser found")
}

// The call continues a fixture of the stored format.
func TestClaudeTurnLimitAndQuotas(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.Write)
	tc.Session.From = "testdata/claude-session"
	tc.MaxTurns = 2
	tc.environ = append(tc.environ, "CLAUDE_CODE_OAUTH_TOKEN="+dummyKey)
	tc.Backend.DropEnv = []string{"ANTHROPIC_API_KEY"}
	reset := time.Now().Add(time.Hour).Truncate(time.Second).UTC()
	reply := tc.runScript(step{Shell: "true", Headers: map[string]string{
		"Anthropic-Ratelimit-Unified-Status":         "allowed",
		"Anthropic-Ratelimit-Unified-5h-Utilization": "0.93",
		"Anthropic-Ratelimit-Unified-5h-Reset":       fmt.Sprint(reset.Unix()),
	}})

	requireFault(t, reply, backend.TurnLimit)
	assert.Len(t, tc.api.Requests(), 2)
	assert.True(t, tc.sent("The lighthouse is red."))
	assert.Equal(t, []backend.Quota{{Name: "five_hour", Used: 0.93, ResetsAt: reset}}, reply.Quotas)
}

func TestClaudeCheckFindsAMissingLogin(t *testing.T) {
	t.Parallel()
	tc := newTestCall(t, "claude", backend.Review)
	tc.api = tc.connect("claude", done)
	tc.Environ = tc.environ
	checker := drivers.Builtin()["claude"].(backend.Checker)
	assert.Nil(t, checker.Check(t.Context(), tc.Setup, backend.Review))

	tc.Backend.DropEnv = []string{"ANTHROPIC_API_KEY"}
	requireFault(t, backend.Reply{Fault: checker.Check(t.Context(), tc.Setup, backend.Review)}, backend.Login)
	assert.Empty(t, tc.api.Requests())
}
