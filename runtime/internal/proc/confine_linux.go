package proc

// A socket stays in the network namespace in which it was made. So a confined reaper
// makes sockets on request and passes them out, and this process listens and connects
// inside the sandbox without entering it.

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"dzplan/runtime/internal/proc/reaper"
)

const maxConfinerOutput = 4096

// A socketSource asks a confined reaper for sockets.
type socketSource struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

func (s *socketSource) socket(ipv6 bool) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	family := []byte{syscall.AF_INET}
	if ipv6 {
		family[0] = syscall.AF_INET6
	}
	if _, err := s.conn.Write(family); err != nil {
		return nil, err
	}
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := s.conn.ReadMsgUnix(family, control)
	if err != nil {
		return nil, err
	}
	fds := reaper.FilesIn(control[:n])
	if len(fds) == 0 {
		return nil, errors.New("the sandbox could not make a socket")
	}
	return os.NewFile(uintptr(fds[0]), "sandbox socket"), nil
}

// newSocketSource also returns the end that the reaper inherits.
func newSocketSource() (*socketSource, *os.File, error) {
	fds, err := reaper.SocketPair()
	if err != nil {
		return nil, nil, err
	}
	ours := os.NewFile(uintptr(fds[0]), "sockets")
	theirs := os.NewFile(uintptr(fds[1]), "sockets")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return &socketSource{conn: conn.(*net.UnixConn)}, theirs, nil
}

// acquireConfined starts a sandbox with a reaper in it, for one child.
func acquireConfined(ctx context.Context, c Confiner) (_ *reaperHandle, release func(), _ error) {
	sockets, reaperEnd, err := newSocketSource()
	if err != nil {
		return nil, nil, err
	}
	var lock *os.File
	supervisor := supervisorOf(ctx)
	if supervisor != nil {
		lock = supervisor.lock
	}
	r, err := spawnConfined(c, lock, reaperEnd)
	if err != nil {
		_ = sockets.conn.Close()
		return nil, nil, err
	}
	end := func() {
		_ = sockets.conn.Close()
		if supervisor == nil || r.gone {
			r.close()
			return
		}
		// The reaper has reported that it is alone, so nothing need wait while the kernel removes the mounts.
		supervisor.exiting.Go(r.close)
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
func spawnConfined(c Confiner, lock, sockets *os.File) (*reaperHandle, error) {
	defer sockets.Close()
	self, err := os.Executable()
	if err != nil {
		return nil, &ConfineError{Err: err}
	}
	argv, err := c.Command([]string{self, reaper.ConfinedArgument})
	if err != nil {
		return nil, &ConfineError{Err: err}
	}
	var printed strings.Builder
	s := newStreams(context.Background())
	s.setOutput(2, &printed)
	if s.err != nil {
		return nil, s.err
	}
	defer s.close()
	r, err := spawn(argv[0], argv, s.childEnds[2], lock, sockets)
	closeAll(s.childEnds[:])
	if err != nil {
		_ = s.end() // the first error is the one to report
		output := printed.String()[:min(printed.Len(), maxConfinerOutput)]
		return nil, &ConfineError{Output: strings.TrimSpace(output), Err: err}
	}
	r.confined = true
	return r, nil
}
