//go:build unix

package runcmd

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func startSession(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// inheritPipe returns a descriptor from the parent as a file that no child gets.
func inheritPipe(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "pipe")
}

// releaseStreams replaces the standard streams with the null device, so that their readers see the end.
func releaseStreams() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	fd := int(null.Fd())
	return errors.Join(unix.Dup2(fd, unix.Stdin), unix.Dup2(fd, unix.Stdout), unix.Dup2(fd, unix.Stderr), null.Close())
}
