//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// The work goes on until the file "done" appears.
const watchedPlan = `
plan "watched" {}
fanout "scan" {
  over = range(12)
  agent "read" {
    model  = "haiku"
    prompt = "Read ${each.value}"
  }
}
check "work" {
  command = ["sh", "-c", "until test -e done; do sleep 0.05; done"]
}
pause "size" {
  message = "Which size?\u001b]2;owned\u0007"
  answer  = enum("small", "large")
  when    = check.work.ok
}
output "size" { value = try(pause.size.answer, "none") }
`

// A window is a shell in a tmux server of its own, which stands in for a real terminal.
type window struct {
	*testing.T
	dir string
	env []string
}

func newWindow(t *testing.T) window {
	testenv.Tool(t, "tmux")
	dzplan, err := exec.LookPath("dzplan")
	require.NoError(t, err)
	w := window{t, t.TempDir(), append(testenv.Sandbox(t, filepath.Dir(dzplan), testenv.Tools(t, "stty")), "SHELL=/bin/sh")}
	w.tmux("-u", "-f", os.DevNull, "new-session", "-d", "-x", "90", "-y", "30", "sh", "-i")
	t.Cleanup(func() { w.tmux("kill-server") })
	return w
}

func (w window) tmux(args ...string) string {
	w.Helper()
	cmd := exec.Command("tmux", append([]string{"-S", "socket"}, args...)...) // a whole path may be too long for a socket
	cmd.Dir, cmd.Env = w.dir, w.env
	out, err := cmd.CombinedOutput()
	require.NoError(w, err, "%s", out)
	return string(out)
}

// shows waits until the screen matches a pattern, and returns it with its colours.
func (w window) shows(pattern string) string {
	w.Helper()
	want := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		screen := w.tmux("capture-pane", "-p")
		if want.MatchString(screen) {
			return w.tmux("capture-pane", "-p", "-e")
		}
		require.True(w, time.Now().Before(deadline), "waiting for %s on:\n%s", pattern, screen)
	}
}

// start runs dzplan, whose pid goes to a file. The shell then prints the step's
// name, the exit status, and whether the terminal's modes are as they were.
func (w window) start(step, variables, args string) {
	w.tmux("send-keys", "printf '\\033[H\\033[J'; was=$(stty -g); "+variables+` sh -c 'echo $$ >pid; exec dzplan `+args+`'; `+
		`echo `+step+` ended $? $(test $was = $(stty -g) && echo restored)`, "Enter")
}

func TestTheLiveViewInATerminal(t *testing.T) {
	t.Parallel()
	w := newWindow(t)
	testenv.WriteFile(t, filepath.Join(w.dir, "a.plan.hcl"), watchedPlan)
	testenv.WriteFile(t, filepath.Join(w.dir, "a.mock.hcl"), "mock \"read\" {\n  reply { text = \"Fine.\" }\n}\n")
	w.tmux("send-keys", "trap : INT", "Enter") // or the shell drops the rest of the line

	w.start("first", "", "run a.plan.hcl --mock a.mock.hcl --run-id r --budget 20")
	require.Contains(t, w.shows(`✓ scan .* 12 of 12 items\n(.*\n)*scripted · 12/20 calls`), "\x1b[32m")
	w.tmux("resize-window", "-x", "40")
	w.shows(`^. work \d:\d\d\n`)
	require.Equal(t, 1, strings.Count(w.tmux("capture-pane", "-p"), "scripted ·"), "the wider frame is left behind")
	w.tmux("send-keys", "C-c")
	w.shows(`! work interrupted\n(.*\n)*Run r interrupted(.*\n)*first ended 130 restored`)
	w.tmux("resize-window", "-x", "90")

	w.start("second", "NO_COLOR=1", "resume r")
	require.NotContains(t, w.shows(`^. work .*\n(.*\n)*.*Ctrl-C stops`), "\x1b")
	pid, err := os.ReadFile(filepath.Join(w.dir, "pid"))
	require.NoError(t, err)
	number, err := strconv.Atoi(strings.TrimSpace(string(pid)))
	require.NoError(t, err)

	w.tmux("new-window", "sh")
	w.tmux("send-keys", "trap : INT", "Enter")
	w.start("follower", "", "show r --follow")
	w.shows(`Ctrl-C leaves it running`)
	w.tmux("send-keys", "C-c")
	require.NotContains(t, w.shows(`follower ended 130 restored`), "Stopping")
	w.tmux("kill-window")

	require.NoError(t, syscall.Kill(number, syscall.SIGTERM))
	w.shows(`second ended 143 restored`)

	testenv.WriteFile(t, filepath.Join(w.dir, "done"), "")
	const question = `^Which size\?\\x1b\]2;owned\\x07\nsize \[small/large\]:`
	w.start("third", "", "resume r")
	w.shows(question)
	w.tmux("send-keys", "C-c")
	w.shows(`third ended 130 restored`)

	w.start("fourth", "", "resume r")
	w.shows(question)
	w.tmux("send-keys", "C-d")
	w.shows(`fourth ended 75 restored`)

	w.start("last", "", "resume r")
	w.shows(question)
	w.tmux("send-keys", "huge", "Enter")
	w.shows(`"huge".*\nsize \[small/large\]:$`)
	w.tmux("send-keys", "large", "Enter")
	w.shows(`answered by +claude:haiku(.*\n)*size = large\nlast ended 0 restored`)
	require.NotContains(t, w.tmux("display-message", "-p", "#{pane_title}"), "owned")
	require.Equal(t, "1\n", w.tmux("display-message", "-p", "#{cursor_flag}"))
}
