package reaper

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

// ConfinedArgument marks a reaper that is the first process of a sandbox. Its argv[0] is the executable's path.
const ConfinedArgument = "dz-guardian-confined"

// socketsFD is where such a reaper is asked for sockets.
const socketsFD = LockFD + 1

func init() {
	if len(os.Args) == 2 && os.Args[1] == ConfinedArgument {
		go serveConfined() // this goroutine is locked to a thread, which makes each switch to it slow
		select {}
	}
}

func serveConfined() {
	closeAllOnExec()
	ignoreStopSignals()
	becomeReaper() // before the next line, which makes /proc/self root's
	// The child must not reach the reaper's descriptors through /proc or ptrace.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	_ = syscall.Dup3(0, 2, 0) // it was a pipe for the sandbox's own errors
	go serveSockets()
	serve(nil)
	syscall.Exit(0)
}

// ignoreStopSignals removes Go's handlers, which would end the process. The kernel
// drops a signal for which the first process of a namespace has no handler.
func ignoreStopSignals() {
	const maskSize = 8
	var defaultAction [4]uint64
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	}
}

// closeAllOnExec keeps from the child every descriptor that dzplan itself inherited. One could lead out of the sandbox.
func closeAllOnExec() {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		_, _ = os.Stderr.WriteString(err.Error())
		syscall.Exit(1)
	}
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

// serveSockets answers each byte, an address family, with a socket of that family if it can make one.
func serveSockets() {
	family := make([]byte, 1)
	for {
		n, err := syscall.Read(socketsFD, family)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return
		}
		fd, err := syscall.Socket(int(family[0]), syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			_, _ = syscall.Write(socketsFD, family) // the next read notices a closed socket
			continue
		}
		_ = syscall.Sendmsg(socketsFD, family, syscall.UnixRights(fd), nil, 0)
		_ = syscall.Close(fd)
	}
}
