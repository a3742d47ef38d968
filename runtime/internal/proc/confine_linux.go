package proc

// A socket stays in the network namespace in which it was made. So a confined reaper
// makes sockets on request and passes them out, and this process listens and connects
// inside the sandbox without entering it.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const (
	// confinedArgument marks a confined reaper, whose argv[0] is the executable's path.
	confinedArgument = "dz-guardian-confined"

	socketsFD = 5

	maxConfinerOutput = 4096
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == confinedArgument {
		go func() {
			// The child must not reach the reaper's descriptors through /proc or ptrace.
			const setDumpable = 4
			becomeReaper()
			closeAllOnExec()
			_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setDumpable, 0, 0)
			_ = syscall.Dup3(0, 2, 0) // it was a pipe for the sandbox's own errors
			go serveSockets()
			serve()
			syscall.Exit(0)
		}()
		select {}
	}
}

// closeAllOnExec keeps from the child every descriptor that dzplan itself inherited. One could lead out of the sandbox.
func closeAllOnExec() {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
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

// A socketSource is our end of serveSockets.
type socketSource struct {
	mu   sync.Mutex
	conn *controlConn
}

func (s *socketSource) socket(ipv6 bool) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	family := []byte{syscall.AF_INET}
	if ipv6 {
		family[0] = syscall.AF_INET6
	}
	if _, err := s.conn.socket.Write(family); err != nil {
		return nil, err
	}
	// No child of ours may inherit the socket before it is marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.conn.files = nil
	if _, err := s.conn.Read(family); err != nil {
		return nil, err
	}
	if len(s.conn.files) == 0 {
		return nil, errors.New("the sandbox could not make a socket")
	}
	syscall.CloseOnExec(s.conn.files[0])
	return os.NewFile(uintptr(s.conn.files[0]), "sandbox socket"), nil
}

// acquireConfined starts a sandbox with a reaper in it, for one child.
func acquireConfined(ctx context.Context, c Confiner) (_ *reaper, release func(), _ error) {
	fds, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	sockets := &socketSource{conn: newControlConn(fds[0])}
	var lock *os.File
	if s, ok := ctx.Value(supervisorKey{}).(*Supervisor); ok {
		lock = s.lock
	}
	r, err := spawnConfined(c, lock, os.NewFile(uintptr(fds[1]), "sockets"))
	if err != nil {
		_ = sockets.conn.socket.Close()
		return nil, nil, err
	}
	end := func() {
		_ = sockets.conn.socket.Close()
		r.close()
	}
	detach, err := c.Attach(sockets.socket)
	if err != nil {
		end()
		return nil, nil, &ConfineError{Err: err}
	}
	return r, func() {
		end()
		detach()
	}, nil
}

// spawnConfined closes sockets.
func spawnConfined(c Confiner, lock, sockets *os.File) (*reaper, error) {
	defer sockets.Close()
	self, err := os.Executable()
	if err != nil {
		return nil, &ConfineError{Err: err}
	}
	argv, err := c.Command([]string{self, confinedArgument})
	if err != nil {
		return nil, &ConfineError{Err: err}
	}
	output, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	r, err := spawn(argv[0], argv, stderr, lock, sockets)
	_ = stderr.Close()
	if err != nil {
		printed, _ := io.ReadAll(io.LimitReader(nonblockingReader{output}, maxConfinerOutput))
		return nil, &ConfineError{Output: strings.TrimSpace(string(printed)), Err: err}
	}
	r.confined = true
	return r, nil
}
