//go:build linux || darwin

package proc_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"dzplan/runtime/internal/proc"
)

func supervised(t testing.TB) context.Context {
	s, err := proc.NewSupervisor(t.Context(), filepath.Join(t.TempDir(), "lock"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s.Context(t.Context())
}

func shell(script string, args ...string) proc.Cmd {
	return proc.Cmd{Argv: append([]string{"sh", "-c", script, "sh"}, args...), Env: proc.BaseEnv(os.Environ())}
}

func output(ctx context.Context, t *testing.T, cmd proc.Cmd) string {
	t.Helper()
	var stdout strings.Builder
	cmd.Stdout = &stdout
	exit, err := proc.Run(ctx, cmd)
	require.NoError(t, err)
	require.Equal(t, proc.Exit{}, exit)
	return stdout.String()
}

func TestStreamsAndExit(t *testing.T) {
	var stdout, stderr bytes.Buffer
	input := strings.Repeat("no newline \xff", 200_000)
	cmd := shell(`cat; printf %s "$1" >&2; exit 3`, "'$(a)`b`\n\xfe")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	exit, err := proc.Run(t.Context(), cmd)
	require.NoError(t, err)
	assert.Equal(t, proc.Exit{Code: 3}, exit)
	assert.True(t, stdout.String() == input, "stdout differs from stdin")
	assert.Equal(t, "'$(a)`b`\n\xfe", stderr.String())
}

func TestEachStreamIsCopiedWhateverTheOtherDoes(t *testing.T) {
	ctx := supervised(t)
	const flood = "head -c 3000000 /dev/zero"
	for script, want := range map[string][2]int{
		flood + " & " + flood + " >&2; wait":  {3_000_000, 3_000_000},
		"exec >&-; " + flood + " >&2":         {0, 3_000_000},
		"printf abc; exec >&- 2>&-; sleep .1": {3, 0},
	} {
		var stdout, stderr bytes.Buffer
		cmd := shell(script)
		cmd.Stdout = &stdout
		cmd.Stderr = &stderr
		exit, err := proc.Run(ctx, cmd)
		require.NoError(t, err, script)
		assert.Equal(t, proc.Exit{}, exit, script)
		assert.Equal(t, want, [2]int{stdout.Len(), stderr.Len()}, script)
	}
}

func TestOutputOfAChildThatHasAlreadyEndedIsCopied(t *testing.T) {
	ctx := supervised(t)
	for range 100 {
		assert.Equal(t, "done\n", output(ctx, t, proc.Cmd{Argv: []string{"echo", "done"}}))
	}
}

// slowWriter takes long enough over a write for the child to print more.
type slowWriter struct{ proc.Tail }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return w.Tail.Write(p)
}

func TestFlushCopiesAllThatHasBeenPrinted(t *testing.T) {
	var stderr slowWriter
	cmd := shell("echo one >&2; sleep .01; echo two >&2; echo ready; exec sleep 600")
	cmd.Stderr = &stderr
	p, stdin, stdout, err := proc.StartPipes(t.Context(), cmd)
	require.NoError(t, err)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	p.Flush()
	assert.Equal(t, "one\ntwo\n", stderr.String())

	p.Stop()
	_, err = p.Wait()
	require.NoError(t, errors.Join(err, stdin.Close(), stdout.Close()))
	p.Flush()
}

func TestAnOrphanThatKeepsWritingDoesNotDelayTheExit(t *testing.T) {
	ctx, kill := proc.KeepOrphans(supervised(t))
	cmd := shell("yes & exit 3")
	cmd.Stdout = io.Discard
	exit, err := proc.Run(ctx, cmd)
	require.NoError(t, err)
	assert.Equal(t, proc.Exit{Code: 3}, exit)
	assert.True(t, kill())
}

func TestStdinIsAlwaysClosedAndNeedNotBeRead(t *testing.T) {
	ctx := supervised(t)
	assert.Empty(t, output(ctx, t, shell("cat")))
	ignoresStdin := shell("echo done")
	ignoresStdin.Stdin = bytes.NewReader(make([]byte, 4<<20))
	assert.Equal(t, "done\n", output(ctx, t, ignoresStdin))
}

func TestExitBySignal(t *testing.T) {
	exit, err := proc.Run(t.Context(), shell("kill -KILL $$"))
	require.NoError(t, err)
	assert.Equal(t, proc.Exit{Code: -1, Signal: syscall.SIGKILL}, exit)
}

func TestChildInheritsNothing(t *testing.T) {
	t.Setenv("STRAY", "inherited")
	cmd := shell(`echo "$STRAY/$TWICE"; for fd in 3 4 5 6 7 8 9; do (: >&$fd) 2>/dev/null && echo $fd; done; true`)
	cmd.Env = append(cmd.Env, "TWICE=first", "TWICE=last")
	assert.Equal(t, "/last\n", output(supervised(t), t, cmd))
}

func TestPipes(t *testing.T) {
	p, stdin, stdout, err := proc.StartPipes(t.Context(), shell(`while read -r word; do echo "got $word"; done`))
	require.NoError(t, err)
	replies := bufio.NewReader(stdout)
	for _, word := range []string{"one\n", "two\n"} {
		_, err = io.WriteString(stdin, word)
		require.NoError(t, err)
		reply, err := replies.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, "got "+word, reply)
	}
	require.NoError(t, stdin.Close())
	exit, err := p.Wait()
	require.NoError(t, errors.Join(err, stdout.Close()))
	assert.Equal(t, proc.Exit{}, exit)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestFailedWriteStopsTheChild(t *testing.T) {
	cmd := shell("echo hello; exec sleep 600")
	cmd.Stdout = fullDisk{}
	exit, err := proc.Run(t.Context(), cmd)
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.True(t, exit.Stopped)
}

func TestReaperIsReusedAndReplaced(t *testing.T) {
	ctx := supervised(t)
	first := output(ctx, t, shell("echo $PPID"))
	assert.Equal(t, first, output(ctx, t, shell("echo $PPID")))

	_, err := proc.Run(ctx, shell("kill -KILL $PPID; sleep 600"))
	require.ErrorContains(t, err, "reaper process was lost")
	assert.NotEqual(t, first, output(ctx, t, shell("echo $PPID")))
}

// A request to stop that arrives after its child has exited must not hit the next child.
func TestStopNeverHitsAnotherChild(t *testing.T) {
	ctx := supervised(t)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			for i := range 40 {
				brief, cancel := context.WithTimeout(ctx, time.Duration(i)*100*time.Microsecond)
				_, _ = proc.Run(brief, shell(":"))
				cancel()
				if exit, err := proc.Run(ctx, shell(":")); err != nil || exit != (proc.Exit{}) {
					return errors.Join(err, errors.New(exit.String()))
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

func TestProgramsAreFoundAsTheChildWould(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"bin/tool": "#!/bin/sh\necho found", "bare": "echo", "dos": "#!/bin/sh\r\necho"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "bin"), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o644))
	ctx := supervised(t)
	in := func(argv ...string) proc.Cmd { return proc.Cmd{Argv: argv, Dir: dir, Env: []string{"PATH=bin"}} }
	assert.Equal(t, "found\n", output(ctx, t, in("tool")))
	assert.Equal(t, "found\n", output(ctx, t, in("./bin/tool")))

	for want, argv := range map[string][]string{
		"not on PATH; install it":   {"sh"},
		"no shell splits a command": {"go test ./..."},
		`write "./bare"`:            {"bare"},
		"no shell splits":           {"go test"},
		"there is no file":          {"./gone"},
		"chmod +x":                  {"./plain"},
		"needs a first line":        {"./bare"},
		"carriage return":           {"./dos"},
		"NUL byte":                  {"tool", "a\x00b"},
		"too long for the system":   {"tool", strings.Repeat("x", 8<<20)},
		"the command is empty":      {},
	} {
		_, err := proc.Run(ctx, in(argv...))
		var refusal *proc.StartError
		require.ErrorAs(t, err, &refusal)
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkChain(b *testing.B) {
	ctx := supervised(b)
	cmd := proc.Cmd{Argv: []string{"true"}, Stdout: io.Discard, Stderr: io.Discard}
	for b.Loop() {
		if _, err := proc.Run(ctx, cmd); err != nil {
			b.Fatal(err)
		}
	}
}
