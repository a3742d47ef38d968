package control

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/run"
)

const (
	maxTempDir     = 60 // bytes; a socket's path may have 104 on macOS
	maxConnections = 32
)

// A Handler returns once a message is recorded. Any error but a [*run.Failure] makes the sender try again.
type Handler func(run.Message) (*run.Delivery, error)

// A Server takes the messages of one invocation.
type Server struct {
	runDir   string
	handle   Handler
	listener net.Listener
	closing  context.Context
	close    context.CancelFunc
	serving  sync.WaitGroup
}

// Listen starts serving the run in runDir, which the caller has locked.
func Listen(runDir string, handle Handler) (*Server, error) {
	RemoveStale(runDir)
	parent := os.TempDir()
	if len(parent) > maxTempDir || !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, dirPrefix)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, socketName)
	listener, err := net.Listen("unix", path)
	if err == nil {
		err = os.WriteFile(filepath.Join(runDir, AddressFile), []byte(path), 0o600)
		if err != nil {
			_ = listener.Close() // the first error is the one to report
		}
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &Server{runDir: runDir, handle: handle, listener: listener}
	s.closing, s.close = context.WithCancel(context.Background())
	s.serving.Go(s.accept)
	return s, nil
}

// RemoveStale removes the socket of a run that was killed. One that still listens
// belongs to the project from which this one was copied.
func RemoveStale(runDir string) {
	path := SocketOf(runDir)
	if path == "" {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	}
	if errors.Is(err, syscall.ECONNREFUSED) && os.Remove(path) == nil {
		_ = os.Remove(filepath.Dir(path)) // at worst an empty directory is left
	}
}

// Close stops listening, and returns when each handler has. Its errors leave only an empty directory or a stale address.
func (s *Server) Close() {
	s.close()
	_ = s.listener.Close()
	s.serving.Wait()
	_ = os.Remove(filepath.Dir(s.listener.Addr().String()))
	_ = os.Remove(filepath.Join(s.runDir, AddressFile))
}

func (s *Server) accept() {
	slots := make(chan struct{}, maxConnections)
	for s.closing.Err() == nil {
		slots <- struct{}{}
		conn, err := s.listener.Accept()
		if err != nil { // closed, or out of descriptors for now
			<-slots
			if !errors.Is(err, net.ErrClosed) {
				time.Sleep(100 * time.Millisecond)
			}
			continue
		}
		s.serving.Go(func() {
			s.serve(conn)
			<-slots
		})
	}
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	// An error in setting a deadline, or in responding, means that the sender has gone.
	_ = conn.SetReadDeadline(time.Now().Add(ioTimeout))
	defer context.AfterFunc(s.closing, func() { _ = conn.SetReadDeadline(time.Now()) })()
	r := response{Schema: schema}
	var err error
	r.Delivery, err = s.deliver(conn)
	r.Refusal, _ = errors.AsType[*run.Failure](err)
	_ = conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	_ = json.NewEncoder(conn).Encode(r)
}

func (s *Server) deliver(conn net.Conn) (*run.Delivery, error) {
	if err := admit(conn); err != nil {
		return nil, err
	}
	req, err := decodeRequest(conn)
	switch {
	case s.closing.Err() != nil:
		return nil, ErrNotListening
	case err != nil:
		return nil, err
	case !fsutil.SameFile(req.Run, s.runDir):
		return nil, ErrNotListening
	}
	return s.handle(req.Message)
}

// admit refuses a sender who is not the run's owner, or whom the run started.
func admit(conn net.Conn) error {
	p, err := peerOf(conn)
	if err != nil || p.uid != os.Geteuid() {
		return run.Failf(run.BadUsage, "only the run's owner can send it a message")
	}
	if p.pid == 0 { // it is outside this process's PID namespace
		return nil
	}
	if inside, err := proc.IsDescendant(p.pid); inside || err != nil {
		return run.Failf(run.BadUsage, "a process that the run started cannot answer, steer or cancel it")
	}
	return nil
}

// A peer is the process at the other end of a socket, as the kernel names it.
type peer struct{ uid, pid int }

func peerOf(conn net.Conn) (p peer, err error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return p, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return p, err
	}
	controlErr := raw.Control(func(fd uintptr) { p, err = peerOfSocket(int(fd)) })
	return p, errors.Join(controlErr, err)
}
