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
		err := rerunOffline()
		if exit, ran := errors.AsType[*exec.ExitError](err); ran {
			os.Exit(max(1, exit.ExitCode()))
		} else if err == nil {
			return
		}
		fmt.Fprintln(os.Stderr, "running without a private network namespace:", err)
	}
	m.Run()
}

func rerunOffline() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), offlineVariable+"=entered")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if uid := os.Getuid(); uid != 0 {
		// Some systems grant a user namespace and then refuse all that it is for.
		if err := exec.Command("unshare", "--map-root-user", "--net", "true").Run(); err != nil {
			return fmt.Errorf("unshare: %s", err.Error())
		}
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// setUpNetwork brings up loopback, and then runs this binary again without the
// capability for that, which Codex's sandbox would refuse to inherit. It returns
// only on failure.
func setUpNetwork() error {
	runtime.LockOSThread() // capabilities belong to a thread
	err := errors.Join(raiseLoopback(), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(offlineVariable, "ready"))
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
