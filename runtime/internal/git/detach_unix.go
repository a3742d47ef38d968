//go:build unix

package git

import (
	"os/exec"
	"syscall"
	"time"
)

// detach starts git in a session of its own. A signal sent to our process group
// would kill it while it holds lock files; on SIGTERM it removes them.
//
// A process group alone is not enough: in the background of our terminal, an ssh
// that asked for a passphrase would be stopped for ever.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
}
