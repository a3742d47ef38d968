//go:build linux || darwin

package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// reaperName is a reaper's argv[0], which ps shows. It does not contain
// "dzplan", so that killing dzplan by name leaves the reapers to clean up.
const reaperName = "dz-guardian"

// The descriptors that a reaper inherits.
const (
	controlFD = 3
	lockFD    = 4
)

// A reaper is our handle on a reaper process.
type reaper struct {
	process  *os.Process
	conn     *controlConn
	child    int
	gone     bool
	confined bool // so child is a pid of another namespace
}

func spawnReaper(lock *os.File) (*reaper, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, fmt.Errorf("starting a reaper process: %w", err)
	}
	return spawn(self, []string{reaperName}, nil, lock)
}

// spawn starts a program that becomes a reaper, and waits until it is ready. Stderr and lock may be nil.
func spawn(path string, argv []string, stderr, lock *os.File, more ...*os.File) (*reaper, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	fds, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, null.Close())
	}
	r := &reaper{conn: newControlConn(fds[0])}
	reaperEnd := os.NewFile(uintptr(fds[1]), "reaper")
	files := []*os.File{null, null, cmp.Or(stderr, null), controlFD: reaperEnd, lockFD: cmp.Or(lock, null)}
	r.process, err = os.StartProcess(path, argv, &os.ProcAttr{
		Dir:   "/",
		Env:   append(BaseEnv(os.Environ(), "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"), "GOMAXPROCS=1"),
		Files: append(files, more...),
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of signals to our group
	})
	closeAll([]*os.File{null, reaperEnd})
	if err == nil {
		_, err = r.receive()
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("starting a reaper process: %w", err)
	}
	return r, nil
}

func (r *reaper) receive() (report, error) {
	var rep report
	err := r.conn.dec.Decode(&rep)
	if err != nil {
		err = fmt.Errorf("the reaper process was lost: %w", err)
	}
	r.gone = rep.Exiting || err != nil
	return rep, err
}

// start returns the errno of a failed exec, or an error if the reaper is lost.
func (r *reaper) start(req request, files [3]*os.File) (syscall.Errno, error) {
	open := slices.DeleteFunc(files[:], func(f *os.File) bool { return f == nil })
	if err := r.conn.send(req, open...); err != nil {
		r.gone = true
		return 0, fmt.Errorf("the reaper process was lost: %w", err)
	}
	rep, err := r.receive()
	r.child = rep.Pid
	return rep.Errno, err
}

// wait waits for the child to exit, and has it stopped when ctx ends.
func (r *reaper) wait(ctx context.Context) (report, error) {
	sent := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		_ = r.conn.send(request{Stop: true}) // receive notices a closed socket
		close(sent)
	})
	rep, err := r.receive()
	if !unregister() {
		<-sent // or it might stop the reaper's next child
	}
	if err != nil {
		// The reaper was killed. Only the child's process group can still be found.
		// In a sandbox, the kernel has killed everything with it.
		if !r.confined {
			_ = syscall.Kill(-r.child, syscall.SIGKILL)
		}
		rep.Exit = Exit{Code: -1, Signal: syscall.SIGKILL}
	}
	return rep, err
}

// usable reports whether an idle reaper can take another child.
func (r *reaper) usable() bool {
	closed := true
	_ = r.conn.raw.Control(func(fd uintptr) { closed = readNow(fd, make([]byte, 1)) >= 0 })
	return !r.gone && !closed
}

// close closes the control socket and waits for the reaper to exit.
func (r *reaper) close() {
	_ = r.conn.socket.Close()
	if r.process != nil {
		_, _ = r.process.Wait()
	}
}
