//go:build unix

package git

import (
	"os/exec"
	"syscall"
	"time"
)

// detach keeps signals for our process group from git, which would die holding
// its lock files. It ends by itself, and cleans up if it is asked to stop.
//
// It gets a session, not just a group: in the background of our terminal, an ssh
// that asked for a passphrase would be stopped for ever.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
}
