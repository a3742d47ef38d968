//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

const askingPlan = `
plan "ask" {}
pause "go" { message = "Ship it?\u001b[2J" }
pause "size" {
  message = "Which size?"
  answer  = enum("small", "large")
  after   = [pause.go]
}
output "size" { value = try(pause.size.answer, "none") }
`

// A terminal is dzplan with a person at the keyboard.
type terminal struct {
	*testing.T
	cmd    *exec.Cmd
	keys   *os.File
	screen *bufio.Reader
}

func onTerminal(t *testing.T, dir string, args ...string) *terminal {
	cmd := exec.Command("dzplan", args...)
	cmd.Dir, cmd.Env = dir, append(testenv.Sandbox(t, testenv.Tools(t)), "TERM=dumb")
	tty, err := pty.Start(cmd)
	require.NoError(t, err)
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); tty.Close() })
	return &terminal{t, cmd, tty, bufio.NewReader(tty)}
}

// answer waits for a prompt and types.
func (t *terminal) answer(prompt, keys string) {
	t.Helper()
	var seen strings.Builder
	for !strings.HasSuffix(seen.String(), prompt) {
		b, err := t.screen.ReadByte()
		require.NoError(t, err, "waiting for %q after:\n%s", prompt, &seen)
		seen.WriteByte(b)
	}
	require.NotContains(t, seen.String(), "\x1b")
	_, err := t.keys.WriteString(keys)
	require.NoError(t, err)
}

func (t *terminal) ends(code int, text string) {
	t.Helper()
	rest, _ := io.ReadAll(t.screen) // a terminal ends with an error
	_ = t.cmd.Wait()
	require.Equal(t, code, t.cmd.ProcessState.ExitCode(), "%s", rest)
	require.Contains(t, string(rest), text)
}

func TestPausesAskOnATerminal(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "ask.plan.hcl"), askingPlan)
	const yesNo, sizes = "go [yes/no; Ctrl-D for later]: ", "size [small/large; Ctrl-D for later]: "

	term := onTerminal(t, dir, "run", "ask.plan.hcl", "--run-id", "r")
	term.answer(yesNo, "\n") // silence is not consent
	term.answer(yesNo, "y\n")
	term.answer(sizes, "\x04")
	term.ends(75, `"pauseState":"size"`)

	term = onTerminal(t, dir, "resume", "r")
	term.answer(sizes, "\x03")
	term.ends(130, "Run r interrupted")

	term = onTerminal(t, dir, "resume", "r")
	term.answer(sizes, "huge\n")
	term.answer(sizes, "large\n")
	term.ends(0, "size = large")
}

func TestAPauseAsksForTheCommentThatItsPlanReads(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "ask.plan.hcl"), `
plan "ask" {}
pause "go" { show = "+new" }
output "said" { value = "${pause.go.by}: ${pause.go.comment}" }
`)
	term := onTerminal(t, dir, "run", "ask.plan.hcl")
	term.answer("+new", "")
	term.answer("go [yes/no; Ctrl-D for later]: ", "no\n")
	term.answer("comment [Enter for none; Ctrl-D for later]: ", "not yet\n")
	term.ends(0, "said = Test <test@example.com>: not yet")
}
