//go:build unix

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/proc"
	"dzplan/test/testenv"
)

// allCLIsVariable makes the slow tests run every CLI, and not only Claude Code and Codex.
const allCLIsVariable = "DZPLAN_ALL_CLIS"

func forQuickCLIs(t *testing.T, test func(t *testing.T, cli string), others ...string) {
	t.Parallel()
	clis := []string{"claude", "codex"}
	if os.Getenv(allCLIsVariable) != "" {
		clis = append(clis, others...)
	}
	for _, cli := range clis {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

func shellStep(cli, command string) step {
	if tools, ok := byModelTools[cli]; ok {
		return tools.runs(command)
	}
	return step{Shell: command}
}

const killedPlan = `plan "killed" {}

input "pin" { secret = true }

backend "acp" {
  protocol = "acp"
  family   = "google"
  command  = ["gemini", "--acp"]
}

service "web" {
  command = ["node", "-e", "require('http').createServer((_, r) => r.end('The page.')).listen(process.env.PORT, '127.0.0.1')"]
  ready   = shell("curl -fs 127.0.0.1:$PORT")
}

agent "code" {
  model  = "%s:%s"
  prompt = "Do the task."
  env    = { WEB = "127.0.0.1:${service.web.port}" }
  writes = ["**"]
}
`

func TestKilledCallContinues(t *testing.T) {
	forQuickCLIs(t, func(t *testing.T, cli string) { testKilledCall(newMachine(t), cli) }, "gemini", "acp", "copilot", "qwen", "pi")
}

// dzplan is killed while a tool runs, after another tool has shown the model a secret.
// The call then goes on, and reaches its service, which has started again.
func testKilledCall(m *machine, cli string, flags ...string) {
	t := m.t
	const pin = "open-sesame"
	m.addTool(testenv.Tool(t, "curl"))
	m.installDzplan()
	program := filepath.Join(filepath.SplitList(proc.Getenv(m.environ, "PATH"))[0], "dzplan")
	temp := t.TempDir()
	m.environ = append(m.environ, "DZPLAN_INPUT_PIN="+pin, "TMPDIR="+temp)
	m.write("killed.plan.hcl", fmt.Sprintf(killedPlan, cli, setups[cli].model))
	notes := filepath.Join(m.repo, ".git", "notes.txt") // in no snapshot
	testenv.WriteFile(t, notes, "The walrus says "+pin+".\n")
	api := m.connect(cli, shellStep(cli, "cat "+notes), shellStep(cli, "sleep 1; touch half.txt; sleep 600"),
		shellStep(cli, "curl -sS $WEB > page.txt"), done)

	first := exec.CommandContext(t.Context(), program, append([]string{"run", "killed.plan.hcl", "--run-id", "r"}, flags...)...)
	first.Dir = m.repo
	first.Env = m.environ
	first.Stderr = t.Output()
	require.NoError(t, first.Start())
	require.Eventually(t, func() bool {
		_, err := os.Stat(m.path("half.txt"))
		return err == nil
	}, 2*time.Minute, 20*time.Millisecond)
	require.NoError(t, first.Process.Kill())
	require.Error(t, first.Wait())

	m.shell(program+" resume r --json", 0)
	require.Len(t, api.Requests(), 4)
	assert.Equal(t, "The page.", m.read("page.txt"))
	assert.True(t, api.Requests()[2].Says("The walrus says"), "what it read before the kill")
	for path, text := range textsBelow(t, m.path(".dzplan")) {
		assert.False(t, strings.Contains(text, pin), path)
	}
	if cli == "acp" { // the agent keeps its own conversations
		return
	}
	assert.True(t, api.Requests()[2].Says("The walrus says [redacted]."))
	for _, dir := range []string{m.home, temp} {
		for path, text := range textsBelow(t, dir) {
			assert.False(t, strings.Contains(text, pin), path)
		}
	}
	left, err := filepath.Glob(filepath.Join(temp, "dzplan-*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}
