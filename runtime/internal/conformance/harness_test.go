//go:build unix

package conformance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/compiler/ir"
	"dzplan/internal/vendors"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/drivers"
	"dzplan/runtime/internal/proc"
	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

const (
	clisVariable = "DZPLAN_AGENT_CLIS"
	dummyKey     = "dummy-key"
)

type step = fakeapi.Step

var done = step{Text: "Done."}

// A machine is a user's computer, with the pinned CLIs and no others.
type machine struct {
	t          *testing.T
	home       string
	repo       string
	searchPath string
	environ    []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	dir := os.Getenv(clisVariable)
	if dir == "" {
		testenv.Missing(t, "set %s to a directory and run .ci/install-agents to test against the real agent CLIs", clisVariable)
	}
	bin, err := filepath.Abs(filepath.Join(dir, "node_modules", ".bin"))
	require.NoError(t, err)
	for _, cli := range vendors.Backends() {
		require.FileExists(t, filepath.Join(bin, cli.Command[0]), "run .ci/install-agents")
	}
	repo, err := filepath.EvalSymlinks(testenv.Repo(t))
	require.NoError(t, err)
	m := &machine{t: t, repo: repo, searchPath: bin + ":" + testenv.Tools(t, "node")}
	m.environ = testenv.Sandbox(t, m.searchPath)
	m.home = proc.Getenv(m.environ, "HOME")
	return m
}

// connect sets a CLI up as its user would: an endpoint in its settings, a key in
// the environment, the repository trusted, and telemetry off.
func (m *machine) connect(cli string, script ...step) *fakeapi.Server {
	api := fakeapi.Start(m.t, script...)
	switch cli {
	case "claude":
		m.writeHome(".claude/settings.json", fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q}}`, api.URL))
		m.environ = append(m.environ, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL=http://127.0.0.1:1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1")
	case "codex":
		m.writeHome(".codex/config.toml", fmt.Sprintf("openai_base_url = %q\n%s", api.URL+"/v1", m.codexConfig(api)))
		m.environ = append(m.environ, "CODEX_API_KEY="+dummyKey)
	case "gemini", "acp":
		m.writeHome(".gemini/settings.json", `{
			// Comments are allowed here.
			"security": {"auth": {"selectedType": "gemini-api-key"}},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}}`)
		m.writeHome(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, m.repo))
		m.environ = append(m.environ, "GEMINI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+api.URL)
	}
	return api
}

func (m *machine) codexConfig(api *fakeapi.Server) string {
	return fmt.Sprintf(`chatgpt_base_url = %q
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
projects.%q.trust_level = "trusted"
`, api.URL+"/backend-api/", m.repo)
}

func (m *machine) writeHome(name, text string) {
	testenv.WriteFile(m.t, filepath.Join(m.home, name), text)
}

func (m *machine) write(name, text string) { testenv.WriteFile(m.t, m.path(name), text) }
func (m *machine) path(name string) string { return filepath.Join(m.repo, name) }

func (m *machine) read(name string) string {
	data, err := os.ReadFile(m.path(name))
	require.NoError(m.t, err)
	return string(data)
}

// A testCall is one call of one CLI.
type testCall struct {
	*machine
	backend.Request
	cli string
	api *fakeapi.Server
	log bytes.Buffer
}

// forEachCLI runs a test for each vendor's CLI, and for the others named.
func forEachCLI(t *testing.T, test func(t *testing.T, cli string), others ...string) {
	t.Parallel()
	for _, cli := range append(vendors.BackendNames(), others...) {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

func newTestCall(t *testing.T, cli string, access backend.Access) *testCall {
	t.Helper()
	tc := &testCall{machine: newMachine(t), cli: cli}
	tc.Request = backend.Request{
		Stage: "code", Prompt: "Do the task.", Access: access, Dir: tc.repo, Scratch: t.TempDir(), Log: &tc.log, ErrLog: t.Output(),
		Model: map[string]string{"claude": "claude-opus-5-6", "codex": "gpt-6.3-astra", "gemini": "gemini-2.5-pro", "acp": "gemini-2.5-pro"}[cli],
	}
	tc.Root = tc.repo
	tc.Backend = &ir.Backend{Name: cli, Protocol: cli, Command: []string{cli}}
	if cli == "acp" {
		tc.Backend.Family, tc.Backend.Command = "google", []string{"gemini", "--acp"}
	}
	// Gemini CLI loads itself twice, to have a larger heap. This spares that time; the
	// tests of its exit code and its children take this back.
	tc.environ, tc.Backend.PassEnv = append(tc.environ, "GEMINI_CLI_NO_RELAUNCH=true"), []string{"GEMINI_CLI_NO_RELAUNCH"}
	switch access {
	case backend.Write:
		tc.Writes = []string{"**"}
	case backend.Isolated:
		tc.Dir = t.TempDir()
	case backend.ReadOnly, backend.Review:
	}
	t.Cleanup(func() {
		if t.Failed() {
			for line := range strings.Lines(tc.log.String()) {
				t.Logf("%.700s", line)
			}
		}
	})
	return tc
}

// runScript makes the call, with the model following a script.
func (tc *testCall) runScript(script ...step) backend.Reply {
	tc.api = tc.connect(tc.cli, script...)
	return tc.call()
}

func (tc *testCall) call() backend.Reply {
	tc.Environ = tc.environ
	return drivers.Builtin()[tc.Backend.Protocol].Call(tc.t.Context(), tc.Request)
}

// attach gives the stage a file, outside the repository as a run does.
func (tc *testCall) attach(text string) (path string) {
	tc.Files = tc.t.TempDir()
	path = filepath.Join(tc.Files, "notes.txt")
	testenv.WriteFile(tc.t, path, text)
	return path
}

// sent reports whether the text ever reached the model.
func (tc *testCall) sent(text string) bool {
	return slices.ContainsFunc(tc.api.Requests(), func(r fakeapi.Request) bool { return r.Says(text) })
}
