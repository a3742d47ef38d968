//go:build linux || darwin

package reaper

import (
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// headerSize is that of a message's length, in hexadecimal.
const headerSize = 8

// A Conn is one end of the connection between a process and its reaper. It carries messages and open files.
//
// It has a socket for each direction. With a single one, Go's poller would wake a thread each
// time the other end took a message. Only the reaper uses the poller: its parent waits
// in the kernel, as for any child, which saves a change of thread for each report.
type Conn struct {
	in, out *os.File

	raw     syscall.RawConn // of in
	files   []int           // received and not yet taken
	unread  []byte
	buffer  [8 << 10]byte
	sending sync.Mutex
}

// Connect returns one end of a new connection, and the files that the reaper inherits as [RequestFD] and [ReportFD].
func Connect() (_ *Conn, requests, reports *os.File, _ error) {
	down, err := SocketPair()
	if err != nil {
		return nil, nil, nil, err
	}
	up, err := SocketPair()
	if err != nil {
		return nil, nil, nil, errors.Join(err, syscall.Close(down[0]), syscall.Close(down[1]))
	}
	return newConn(up[0], down[0]), os.NewFile(uintptr(down[1]), "requests"), os.NewFile(uintptr(up[1]), "reports"), nil
}

func newConn(in, out int) *Conn {
	c := &Conn{in: os.NewFile(uintptr(in), "reaper"), out: os.NewFile(uintptr(out), "reaper")}
	c.raw, _ = c.in.SyscallConn() // fails only for a nil file
	return c
}

// Close closes both directions. It does not interrupt a Receive.
func (c *Conn) Close() {
	_, _ = c.out.Close(), c.in.Close() // nothing is buffered
}

// SocketPair returns two connected sockets that no child inherits.
func SocketPair() ([2]int, error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, os.NewSyscallError("socketpair", err)
}

// Send is safe for concurrent use.
func (c *Conn) Send(m Message, files ...*os.File) error {
	body := encode(m)
	length := "0000000" + strconv.FormatInt(int64(len(body)), 16)
	data := append([]byte(length[len(length)-headerSize:]), body...)
	c.sending.Lock()
	defer c.sending.Unlock()
	if len(files) > 0 {
		sent, err := c.sendFiles(data, files)
		if err != nil || sent == len(data) {
			return err
		}
		data = data[sent:]
	}
	_, err := c.out.Write(data)
	return err
}

// Receive reads the next message into m, which must be empty.
func (c *Conn) Receive(m Message) error {
	header, err := c.take(headerSize)
	if err != nil {
		return err
	}
	length, err := strconv.ParseUint(string(header), 16, 31)
	if err != nil {
		return errMalformed
	}
	body, err := c.take(int(length))
	if err != nil {
		return err
	}
	return decode(body, m)
}

// Incoming returns the socket that Receive reads, and whether it has already read more from it than it has returned.
func (c *Conn) Incoming() (socket *os.File, unread bool) { return c.in, len(c.unread) > 0 }

// take returns the next n bytes. It reads ahead, so that most messages need one system call.
func (c *Conn) take(n int) ([]byte, error) {
	for len(c.unread) < n {
		read, err := c.read(c.buffer[:])
		if err != nil {
			return nil, err
		}
		c.unread = append(c.unread, c.buffer[:read]...)
	}
	taken := c.unread[:n]
	c.unread = c.unread[n:]
	return taken, nil
}

// takeFiles returns the descriptors that have arrived since it was last called.
// They may belong to a message that [Conn.Receive] has not yet returned.
func (c *Conn) takeFiles() []int {
	files := c.files
	c.files = nil
	return files
}

// IsClosed reports whether the other end is closed. Call it only when no message is due.
func (c *Conn) IsClosed() bool {
	closed := true
	_ = c.raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_DONTWAIT)
		closed = err == nil
	})
	return closed
}

// sendFiles sends the files along with the start of data, and returns how many bytes that was.
func (c *Conn) sendFiles(data []byte, files []*os.File) (int, error) {
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd())) // Fd also makes the file blocking, as children expect
	}
	first := data[:min(len(data), 4096)] // macOS refuses more than its buffer holds
	for {
		n, err := syscall.SendmsgN(int(c.out.Fd()), first, syscall.UnixRights(fds...), nil, 0)
		if !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// read reads bytes, and sets aside the files that arrive on the way.
func (c *Conn) read(p []byte) (n int, err error) {
	var control [64]byte
	var controlLen int
	waitErr := c.raw.Read(func(fd uintptr) bool {
		for {
			n, controlLen, _, _, err = syscall.Recvmsg(int(fd), p, control[:], 0)
			if !errors.Is(err, syscall.EINTR) {
				return !errors.Is(err, syscall.EAGAIN)
			}
		}
	})
	if err := errors.Join(waitErr, err); err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	c.files = append(c.files, FilesIn(control[:controlLen])...)
	return n, nil
}

// FilesIn returns the descriptors in the control data that came with a message.
func FilesIn(control []byte) (files []int) {
	messages, _ := syscall.ParseSocketControlMessage(control) // the kernel wrote it
	for _, m := range messages {
		fds, _ := syscall.ParseUnixRights(&m) // nothing else is ever sent
		files = append(files, fds...)
	}
	return files
}
