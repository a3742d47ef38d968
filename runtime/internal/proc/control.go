//go:build linux || darwin

package proc

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// A controlConn is one end of the socket between a process and its reaper. It
// carries gob messages, which keep bytes that are not UTF-8, and open files.
type controlConn struct {
	socket *os.File
	raw    syscall.RawConn
	dec    *gob.Decoder
	files  []int // received and not yet claimed

	mu  sync.Mutex
	enc *gob.Encoder
	out bytes.Buffer
}

func newControlConn(fd int) *controlConn {
	_ = syscall.SetNonblock(fd, true) // cannot fail on an open socket
	c := &controlConn{socket: os.NewFile(uintptr(fd), "reaper")}
	c.raw, _ = c.socket.SyscallConn() // fails only for a nil file
	c.enc = gob.NewEncoder(&c.out)
	c.dec = gob.NewDecoder(c)
	return c
}

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, os.NewSyscallError("socketpair", err)
}

func (c *controlConn) send(message any, files ...*os.File) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.Reset()
	if err := c.enc.Encode(message); err != nil {
		return err
	}
	if len(files) > 0 {
		if err := c.sendFiles(files); err != nil {
			return err
		}
	}
	_, err := c.out.WriteTo(c.socket)
	return err
}

// sendFiles sends the files along with the start of the pending message.
func (c *controlConn) sendFiles(files []*os.File) error {
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd())) // Fd also makes the file blocking, as children expect
	}
	var n int
	var err error
	first := c.out.Bytes()[:min(c.out.Len(), 4096)] // macOS refuses more than its buffer holds
	waitErr := c.raw.Write(func(fd uintptr) bool {
		n, err = syscall.SendmsgN(int(fd), first, syscall.UnixRights(fds...), nil, 0)
		return !errors.Is(err, syscall.EAGAIN)
	})
	c.out.Next(max(n, 0))
	return errors.Join(waitErr, err)
}

// Read feeds the decoder, and sets aside the files that arrive on the way.
func (c *controlConn) Read(p []byte) (n int, err error) {
	var control [64]byte
	var controlLen int
	waitErr := c.raw.Read(func(fd uintptr) bool {
		n, controlLen, _, _, err = syscall.Recvmsg(int(fd), p, control[:], 0)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err := errors.Join(waitErr, err); err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlLen])
	for _, m := range messages {
		fds, _ := syscall.ParseUnixRights(&m) // nothing else is ever sent
		c.files = append(c.files, fds...)
	}
	return n, err
}

func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// readNow reads from a descriptor that does not block.
func readNow(fd uintptr, p []byte) int {
	n, _ := syscall.Read(int(fd), p)
	return n
}
