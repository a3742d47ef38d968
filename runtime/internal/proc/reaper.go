//go:build linux || darwin

package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// reaperName is a guardian's argv[0]. It leaves out the program's own name,
// so that killing that by name leaves the guardians to clean up.
const reaperName = "dz-guardian"

// The descriptors that a guardian inherits.
const (
	controlFD = 3
	lockFD    = 4
)

// A reaper is our handle on a guardian process.
type reaper struct {
	process *os.Process
	conn    *controlConn
	child   int
	gone    bool
}

func spawnReaper(lock *os.File) (*reaper, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, fmt.Errorf("starting a guardian process: %w", err)
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	fds, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, null.Close())
	}
	g, reaperEnd := &reaper{conn: newControlConn(fds[0])}, os.NewFile(uintptr(fds[1]), "guardian")
	if lock == nil {
		lock = null
	}
	g.process, err = os.StartProcess(self, []string{reaperName}, &os.ProcAttr{
		Dir:   "/",
		Env:   append(BaseEnv(os.Environ(), "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"), "GOMAXPROCS=1"),
		Files: []*os.File{null, null, null, controlFD: reaperEnd, lockFD: lock},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of signals to our group
	})
	closeAll([]*os.File{null, reaperEnd})
	if err == nil {
		_, err = g.receive()
	}
	if err != nil {
		g.close()
		return nil, fmt.Errorf("starting a guardian process: %w", err)
	}
	return g, nil
}

func (g *reaper) receive() (r report, err error) {
	if err = g.conn.dec.Decode(&r); err != nil {
		err = fmt.Errorf("the guardian process was lost: %w", err)
	}
	g.gone = r.Exiting || err != nil
	return r, err
}

// start returns the kernel's objection to the program, or a fault of our own.
func (g *reaper) start(req request, files [3]*os.File) (syscall.Errno, error) {
	if err := g.conn.send(req, slices.DeleteFunc(files[:], func(f *os.File) bool { return f == nil })...); err != nil {
		g.gone = true
		return 0, fmt.Errorf("the guardian process was lost: %w", err)
	}
	r, err := g.receive()
	g.child = r.Pid
	return r.Errno, err
}

// wait waits for the child's end, and asks for it when ctx ends.
func (g *reaper) wait(ctx context.Context) (report, error) {
	sent := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		_ = g.conn.send(request{Stop: true}) // receive notices a dead line
		close(sent)
	})
	r, err := g.receive()
	if !unregister() {
		<-sent // or it might stop the guardian's next child
	}
	if err != nil {
		// Somebody killed the guardian. The child's group is all we still know of.
		_ = syscall.Kill(-g.child, syscall.SIGKILL)
		r.Exit = Exit{Code: -1, Signal: syscall.SIGKILL}
	}
	return r, err
}

// usable reports whether an idle guardian can take another child.
func (g *reaper) usable() bool {
	closed := true
	_ = g.conn.raw.Control(func(fd uintptr) { closed = readNow(fd, make([]byte, 1)) >= 0 })
	return !g.gone && !closed
}

// close hangs up and waits for the guardian to go.
func (g *reaper) close() {
	_ = g.conn.socket.Close()
	if g.process != nil {
		_, _ = g.process.Wait()
	}
}
