//go:build unix

package conformance

import (
	"bytes"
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

// addTool puts a program on the machine's PATH.
func (m *machine) addTool(path string) {
	dir := m.t.TempDir()
	require.NoError(m.t, os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
	m.searchPath += ":" + dir
	m.environ = append(m.environ, "PATH="+m.searchPath)
}

// connect starts a fake API that follows the script, and points the CLI at it.
func (m *machine) connect(cli string, script ...step) *fakeapi.Server {
	require.Contains(m.t, setups, cli)
	api := fakeapi.Start(m.t, script...)
	setups[cli].connect(m, api)
	return api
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
		Stage: "code", Prompt: "Do the task.", Model: setups[cli].model, Access: access,
		Dir: tc.repo, Scratch: t.TempDir(), Log: &tc.log, ErrLog: t.Output(),
	}
	tc.Root = tc.repo
	acp := &ir.Backend{Name: "acp", Protocol: "acp", Family: "google", Command: []string{"gemini", "--acp"}}
	tc.Backend = (&ir.Program{Backends: append(ir.Builtins(), acp)}).Backend(cli)
	// Gemini CLI loads itself twice, to have a larger heap. This saves that time; the
	// tests of its exit code and its children undo it.
	tc.environ = append(tc.environ, "GEMINI_CLI_NO_RELAUNCH=true")
	tc.Backend.PassEnv = []string{"GEMINI_CLI_NO_RELAUNCH"}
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
