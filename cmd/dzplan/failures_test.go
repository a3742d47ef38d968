//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["standins"] = standins
	scriptCommands["gone"] = gone
	scriptPrograms["within-mb"] = withinMB
	scriptPrograms["heeding-signals"] = heedingSignals
}

// standins installs the script bin/agent under the names of the given CLIs,
// beside the standin.sh that it sources.
func standins(ts *testscript.TestScript, neg bool, clis []string) {
	if neg || len(clis) == 0 {
		ts.Fatalf("usage: standins CLI...")
	}
	bin := ts.Getenv("WORK") + "/bin/"
	ts.Check(os.Symlink(ts.Getenv("SRC")+"/cmd/dzplan/testdata/standin.sh", bin+"standin.sh"))
	for _, name := range clis {
		ts.Check(os.Symlink("agent", bin+name))
	}
}

// gone requires that the processes whose ids are in a file have ended, or with
// -soon that they end unaided. It then removes the file.
func gone(ts *testscript.TestScript, neg bool, args []string) {
	deadline := time.Now()
	if len(args) == 2 && args[0] == "-soon" {
		deadline, args = deadline.Add(time.Minute), args[1:]
	}
	if neg || len(args) != 1 {
		ts.Fatalf("usage: gone [-soon] FILE")
	}
	pids := strings.Fields(ts.ReadFile(args[0]))
	if len(pids) == 0 {
		ts.Fatalf("%s names no process", args[0])
	}
	for _, pid := range pids {
		for ; isAlive(ts, pid); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				ts.Fatalf("process %s is still running", pid)
			}
		}
	}
	ts.Check(os.Remove(ts.MkAbs(args[0])))
}

func isAlive(ts *testscript.TestScript, pid string) bool {
	if runtime.GOOS == "linux" { // where a container may have no ps
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	if !errors.As(err, new(*exec.ExitError)) {
		ts.Check(err)
	}
	return err == nil && !strings.Contains(string(state), "Z")
}

// withinMB is the program "within-mb LIMIT COMMAND...". It fails if the command
// does, or if its resident memory ever passed the limit. It is a process of its
// own because Linux starts a child's peak at its parent's.
func withinMB() {
	limit, _ := strconv.ParseInt(os.Args[1], 10, 64)
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Fprintf(os.Stderr, "peak memory: %d MB\n", peak/1e6)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limit *= 4 // the race detector shadows all memory
	}
	if float64(peak) > float64(limit)*1e6 {
		os.Exit(1)
	}
}

// heedingSignals is the program "heeding-signals COMMAND...". It becomes the
// command, with SIGHUP as on a terminal even if the tests run under nohup.
func heedingSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // exec resets a handler, but not an ignored signal
	path, err := exec.LookPath(os.Args[1])
	if err == nil {
		err = syscall.Exec(path, os.Args[1:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
