package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"dzplan/test/testenv"
)

const offlineVariable = "DZPLAN_CONFORMANCE_OFFLINE"

// TestMain runs the suite again in a network namespace of its own, so that no
// CLI can reach its vendor whatever it makes of its settings.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(clisVariable) == "", os.Getenv(offlineVariable) == "ready":
	case os.Getenv(offlineVariable) == "entered":
		fmt.Fprintln(os.Stderr, "cannot set up the network namespace:", setUpNetwork())
		os.Exit(1)
	default:
		err := testenv.RerunOffline(offlineVariable+"=entered", os.Stdout, os.Args[1:]...)
		if exit, ran := errors.AsType[*exec.ExitError](err); ran {
			os.Exit(max(1, exit.ExitCode()))
		} else if err == nil {
			return
		}
		fmt.Fprintln(os.Stderr, "running without a private network namespace:", err)
	}
	m.Run()
}

// setUpNetwork brings up loopback, and then runs this binary again without the
// capability for that, which Codex's sandbox would refuse to inherit. It returns
// only on failure.
func setUpNetwork() error {
	runtime.LockOSThread() // capabilities belong to a thread
	err := errors.Join(testenv.RaiseLoopback(), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(offlineVariable, "ready"))
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}
