//go:build unix

package tree

import (
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// lstat is os.Lstat with the time of last change, which no program can set.
func lstat(path string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}, err
	}
	s := stamp{Size: st.Size, Inode: st.Ino, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		s.Mode = directory
	case unix.S_IFLNK:
		s.Mode = symlink
	case unix.S_IFREG:
		s.Mode = regular
		if st.Mode&unix.S_IXUSR != 0 {
			s.Mode = executable
		}
	}
	return s, nil
}
