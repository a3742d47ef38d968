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

	"dzplan/runtime/internal/proc/reaper"
)

// A reaperHandle is our handle on a reaper process.
type reaperHandle struct {
	process  *os.Process
	conn     *reaper.Conn
	child    int
	gone     bool
	confined bool // so child is a pid of another namespace
}

func spawnReaper(lock *os.File) (*reaperHandle, error) {
	self, err := reaper.OwnExecutable()
	if err != nil {
		return nil, fmt.Errorf("starting a reaper process: %w", err)
	}
	return spawn(self, []string{reaper.Name}, nil, lock)
}

// spawn starts a program that becomes a reaper, and waits until it is ready. Stderr and lock may be nil.
func spawn(path string, argv []string, stderr, lock *os.File, more ...*os.File) (*reaperHandle, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	conn, requests, reports, err := reaper.Connect()
	if err != nil {
		return nil, errors.Join(err, null.Close())
	}
	r := &reaperHandle{conn: conn}
	files := []*os.File{
		null, null, cmp.Or(stderr, null),
		reaper.RequestFD: requests, reaper.ReportFD: reports, reaper.LockFD: cmp.Or(lock, null),
	}
	r.process, err = os.StartProcess(path, argv, &os.ProcAttr{
		Dir:   "/",
		Env:   append(BaseEnv(os.Environ(), "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"), "GOMAXPROCS=1"),
		Files: append(files, more...),
		Sys:   &syscall.SysProcAttr{Setsid: true}, // out of reach of signals to our group
	})
	closeAll([]*os.File{null, requests, reports})
	if err == nil {
		_, err = r.receive()
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("starting a reaper process: %w", err)
	}
	return r, nil
}

func (r *reaperHandle) receive() (reaper.Report, error) {
	var rep reaper.Report
	err := r.conn.Receive(&rep)
	if err != nil {
		err = fmt.Errorf("the reaper process was lost: %w", err)
	}
	r.gone = rep.Exiting || err != nil
	return rep, err
}

// start returns the errno of a failed exec, or an error if the reaper is lost.
func (r *reaperHandle) start(req reaper.Request, s *streams) (syscall.Errno, error) {
	files := s.childEnds
	open := slices.DeleteFunc(files[:], func(f *os.File) bool { return f == nil })
	if err := r.conn.Send(&req, open...); err != nil {
		r.gone = true
		return 0, fmt.Errorf("the reaper process was lost: %w", err)
	}
	// The reaper is busy starting the child, so this is a good time for these.
	closeAll(open)
	s.spares.refill()
	rep, err := r.receive()
	r.child = rep.Pid
	return rep.Errno, err
}

// wait waits for the child to exit, and has it stopped when ctx ends. Meanwhile it copies the output of s, which may be nil.
func (r *reaperHandle) wait(ctx context.Context, s *streams) (reaper.Report, error) {
	sent := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		_ = r.conn.Send(&reaper.Request{Stop: true}) // receive notices a closed socket
		close(sent)
	})
	if socket, unread := r.conn.Incoming(); s != nil && !unread {
		s.copyUntil(socket)
	}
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
		rep.Exit = reaper.Exit{Code: -1, Signal: syscall.SIGKILL}
	}
	return rep, err
}

// usable reports whether an idle reaper can take another child.
func (r *reaperHandle) usable() bool {
	return !r.gone && !r.conn.IsClosed()
}

// close closes the control socket and waits for the reaper to exit.
func (r *reaperHandle) close() {
	r.conn.Close()
	if r.process != nil {
		_, _ = r.process.Wait()
	}
}

func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}
