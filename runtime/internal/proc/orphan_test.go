//go:build linux || darwin

package proc_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"dzplan/runtime/internal/proc"
)

// The test binary also plays the processes of these tests, as `BINARY ROLE DIR`.
var roles = map[string]func(dir string){"runner": runner, "agent": agent, "middle": middle, "daemon": daemon}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2])
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func roleCmd(role, dir string) proc.Cmd {
	return proc.Cmd{Argv: []string{must(os.Executable()), role, dir}, Stdout: io.Discard, Grace: 50 * time.Millisecond}
}

// detach starts a role in a session of its own, holding our stdout.
func detach(role, dir string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), role, dir)
	cmd.Stdout, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
	if runtime.GOOS == "linux" { // macOS needs the environment to recognise an orphan
		cmd.Env = []string{}
	}
	return must(cmd, cmd.Start())
}

// runner stands for dzplan.
func runner(dir string) {
	s := must(proc.NewSupervisor(context.Background(), filepath.Join(dir, "lock")))
	must(proc.Run(s.Context(context.Background()), roleCmd("agent", dir)))
}

// agent leaves a daemon behind by a double fork, and ends when told by a file.
func agent(dir string) {
	signal.Ignore(syscall.SIGTERM)
	_ = detach("middle", dir).Wait()
	writePid(dir, "agent")
	pidOf(dir, "leave")
}

func middle(dir string) { detach("daemon", dir) }

func daemon(dir string) {
	signal.Ignore(syscall.SIGTERM)
	writePid(dir, "daemon")
	time.Sleep(2 * time.Minute)
}

func writePid(dir, name string) {
	must(0, os.Symlink(strconv.Itoa(os.Getpid()), filepath.Join(dir, name)))
}

// pidOf waits for writePid.
func pidOf(dir, name string) int {
	for range 12_000 {
		if pid, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			return must(strconv.Atoi(pid))
		}
		time.Sleep(5 * time.Millisecond)
	}
	panic("no pid was written for " + name)
}

func alive(pid int) bool {
	if runtime.GOOS == "darwin" { // launchd, which reaps orphans, may be a moment behind
		for i := 0; i < 100 && syscall.Kill(pid, 0) == nil; i++ {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return syscall.Kill(pid, 0) == nil
}

func TestNothingOutlivesItsChild(t *testing.T) {
	killed := proc.Exit{Code: -1, Signal: syscall.SIGKILL, Stopped: true}
	for ending, want := range map[string]proc.Exit{"success": {}, "stop": killed, "cancel": killed} {
		t.Run(ending, func(t *testing.T) {
			dir := t.TempDir()
			ctx, cancel := context.WithCancel(supervised(t))
			defer cancel()
			p := must(proc.Start(ctx, roleCmd("agent", dir)))
			agent, daemon := pidOf(dir, "agent"), pidOf(dir, "daemon")
			map[string]func(){"success": func() { writePid(dir, "leave") }, "stop": p.Stop, "cancel": cancel}[ending]()
			assert.Equal(t, want, must(p.Wait()))
			assert.False(t, alive(agent))
			assert.False(t, alive(daemon))
		})
	}
}

func TestStopBeginsWithSIGTERM(t *testing.T) {
	cmd := shell(`trap 'exit 7' TERM; echo; while :; do sleep 1 & wait; done`)
	cmd.Grace = time.Minute
	p, stdin, stdout, err := proc.StartPipes(t.Context(), cmd)
	require.NoError(t, err)
	must(stdout.Read(make([]byte, 1)))
	p.Stop()
	assert.Equal(t, proc.Exit{Code: 7, Stopped: true}, must(p.Wait()))
	require.NoError(t, stdin.Close())
	require.NoError(t, stdout.Close())
}

func TestASiblingsOrphanIsLeftAlone(t *testing.T) {
	ctx, first, second := supervised(t), t.TempDir(), t.TempDir()
	p, sibling := must(proc.Start(ctx, roleCmd("agent", first))), must(proc.Start(ctx, roleCmd("agent", second)))
	ours, theirs := pidOf(first, "daemon"), pidOf(second, "daemon")
	p.Stop()
	must(p.Wait())
	assert.False(t, alive(ours))
	assert.True(t, alive(theirs))
	sibling.Stop()
	must(sibling.Wait())
}

func TestTheNextRunWaitsForTheChildrenOfAKilledOne(t *testing.T) {
	for _, sign := range []int{1, -1} {
		t.Run(fmt.Sprint("whole group ", sign < 0), func(t *testing.T) {
			dir := t.TempDir()
			run := detach("runner", dir)
			agent, daemon := pidOf(dir, "agent"), pidOf(dir, "daemon")

			brief, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			defer cancel()
			_, err := proc.NewSupervisor(brief, filepath.Join(dir, "lock"))
			require.ErrorIs(t, err, context.DeadlineExceeded)

			require.NoError(t, syscall.Kill(sign*run.Process.Pid, syscall.SIGKILL))
			require.Error(t, run.Wait())
			next := must(proc.NewSupervisor(t.Context(), filepath.Join(dir, "lock")))
			assert.False(t, alive(agent))
			assert.False(t, alive(daemon))
			require.NoError(t, next.Close())
		})
	}
}

func TestKeptOrphansRunUntilKilled(t *testing.T) {
	dir := t.TempDir()
	ctx, kill := proc.KeepOrphans(supervised(t))
	assert.Equal(t, proc.Exit{}, must(proc.Run(ctx, roleCmd("middle", dir))))
	daemon := pidOf(dir, "daemon")
	assert.True(t, alive(daemon))
	assert.True(t, kill())
	assert.False(t, alive(daemon))
}
