//go:build linux || darwin

package proc

// The goroutine that waits for a child also copies its output, and waits for both with poll(2).
// Go's own poller would need a goroutine for each pipe, and a change of thread for each event.

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// newOutputPipe is os.Pipe for a pipe that Go's poller does not watch.
func newOutputPipe() (pipe, error) {
	syscall.ForkLock.RLock() // macOS cannot make it close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	if err := syscall.Pipe(fds[:]); err != nil {
		return pipe{}, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return pipe{os.NewFile(uintptr(fds[0]), "output"), os.NewFile(uintptr(fds[1]), "output")}, nil
}

// readable reports for each file whether a read would return at once. It can wait until one would.
func readable(files []*os.File, wait bool) ([]bool, error) {
	fds := make([]unix.PollFd, len(files))
	for i, f := range files {
		fds[i] = unix.PollFd{Fd: int32(f.Fd()), Events: unix.POLLIN}
	}
	timeout := 0
	if wait {
		timeout = -1
	}
	_, err := unix.Poll(fds, timeout)
	for errors.Is(err, syscall.EINTR) {
		_, err = unix.Poll(fds, timeout)
	}
	ready := make([]bool, len(files))
	for i, fd := range fds {
		ready[i] = fd.Revents != 0
	}
	return ready, os.NewSyscallError("poll", err)
}
