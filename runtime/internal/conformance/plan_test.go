//go:build unix

package conformance

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/fakeapi"
	"dzplan/test/testenv"
)

// A result is the last line that a run prints with --json.
type result struct {
	Status     string
	Reason     string
	ResumeCmd  string
	Outputs    map[string]any
	ModelsUsed map[string]string
	Warnings   []warning
	Spent      struct{ Calls, Tokens int }
}

type warning struct{ Kind, Detail string }

// shell runs a command line in the repository, and wants it to exit with the code.
func (m *machine) shell(line string, code int) result {
	m.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(m.t.Context(), "/bin/sh", "-c", line)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.repo, m.environ, &stdout, &stderr
	err := cmd.Run()
	require.Equal(m.t, code, cmd.ProcessState.ExitCode(), "%s: %v\n%s%s", line, err, &stderr, &stdout)
	m.t.Logf("$ %s\n%s%s", line, &stderr, &stdout)
	printed := strings.Split(strings.TrimSpace(stdout.String()), "\n")
	var r result
	require.NoError(m.t, json.Unmarshal([]byte(printed[len(printed)-1]), &r))
	return r
}

func (m *machine) installDzplan() {
	bin := filepath.Dir(testenv.Build(m.t, "dzplan/cmd/dzplan"))
	m.environ = append(m.environ, "PATH="+bin+":"+m.searchPath)
}

const (
	firstTry = `package stats

func Median(values []float64) float64 { return 0 }
`
	repair = `package stats

import "slices"

func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
`
)

// Claude Code's first change fails the tests and Codex rejects it. The second
// passes both, and the run waits for a person before it ships.
func TestFixPlan(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.installDzplan()

	example := filepath.Join("..", "..", "..", "examples", "fix")
	require.NoError(t, os.CopyFS(m.repo, os.DirFS(filepath.Join(example, "_project"))))
	plan, err := os.ReadFile(filepath.Join(example, "fix.plan.hcl"))
	require.NoError(t, err)
	m.write("fix.plan.hcl", string(plan))
	m.write("go.mod", "module stats\n\ngo 1.23\n")
	testenv.Git(t, m.repo, "add", ".")
	testenv.Git(t, m.repo, "commit", "-m", "Begin with a failing test")

	source := m.path("median.go")
	claude := m.connect("claude",
		step{Read: source}, step{Write: source, Content: firstTry}, done,
		step{Read: source}, step{Write: source, Content: repair}, done)

	noLogin := m.shell(`dzplan run fix.plan.hcl --arg 'task=Fix Median.' --json`, 75)
	assert.Equal(t, "route-unavailable", noLogin.Reason)
	require.Empty(t, claude.Requests(), "the reviewer's missing login is found before the author is paid")

	codex := m.connect("codex",
		step{Typed: `{"grade": "F", "summary": "Wrong.", "findings": [{"severity": "blocker", "title": "The median is a constant", "file": "median.go", "line": null}]}`},
		step{Typed: `{"grade": "A", "summary": "Right.", "findings": []}`})

	paused := m.shell(`dzplan run fix.plan.hcl --run-id fix --arg 'task=Fix Median.' --json`, 75)
	assert.Equal(t, "plan-pause", paused.Reason)
	assert.Equal(t, repair, m.read("median.go"))
	assert.NoFileExists(t, m.path("pull-request.md"))
	require.Len(t, claude.Requests(), 6)
	require.Len(t, codex.Requests(), 2)
	assert.True(t, codex.Requests()[0].Says("+func Median(values []float64) float64 { return 0 }"), "the reviewer sees the diff")
	assert.True(t, claude.Requests()[3].Says("The median is a constant"), "the author sees the finding")
	assert.True(t, claude.Requests()[3].Says("FAIL: TestMedian"), "the author sees the failing test")

	completed := m.shell(paused.ResumeCmd, 0)
	assert.Equal(t, "completed", completed.Status)
	assert.Equal(t, map[string]any{"rounds": 2.0}, completed.Outputs)
	assert.Equal(t, map[string]string{"code": "claude:opus", "qe": "codex"}, completed.ModelsUsed)
	assert.Equal(t, 4, completed.Spent.Calls)
	assert.Equal(t, 8*(fakeapi.InputTokens+fakeapi.OutputTokens), completed.Spent.Tokens)
	assert.Contains(t, m.read("pull-request.md"), "Fix Median.")
	assert.Len(t, claude.Requests(), 6, "resume repeats no call")
	assert.Len(t, codex.Requests(), 2)
}
