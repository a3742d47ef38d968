//go:build linux || darwin

package reaper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// One goroutine starts, reaps and signals, so a pid that it signals has not
// been reaped and cannot have been reused by an unrelated process.

const (
	orphanTermGrace = 500 * time.Millisecond // for what a child leaves running
	killTimeout     = 5 * time.Second        // for what SIGKILL does not end, such as root's processes
)

// Taking over here, and not in main, lets any program or test binary that
// imports the package be its own reaper.
func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		// This goroutine is locked to a thread, which makes each switch to it slow.
		go func() {
			quit := make(chan os.Signal, 1)
			signal.Notify(quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
			serve(quit)
			syscall.Exit(0) // without the exit hooks of coverage and the race detector
		}()
		select {}
	}
}

// A job is a request with the files that came with it.
type job struct {
	Request
	files []int
}

// streams returns the child's standard files. The reaper's own are the null device.
func (j job) streams() []uintptr {
	streams := []uintptr{0, 1, 2}
	sent := j.files
	for i, has := range j.Streams {
		if has && len(sent) > 0 {
			syscall.CloseOnExec(sent[0])
			streams[i] = uintptr(sent[0])
			sent = sent[1:]
		}
	}
	return streams
}

type server struct {
	conn    *Conn
	jobs    chan job // closed when the control socket closes
	exits   *exitWatcher
	quit    <-chan os.Signal
	exiting bool
}

// serve runs children until the control socket closes or a signal arrives on quit.
func serve(quit <-chan os.Signal) {
	syscall.CloseOnExec(RequestFD)
	syscall.CloseOnExec(ReportFD)
	syscall.CloseOnExec(LockFD)
	_ = syscall.SetNonblock(RequestFD, true) // cannot fail on an open socket
	s := &server{
		conn:  newConn(RequestFD, ReportFD),
		jobs:  make(chan job),
		exits: newExitWatcher(),
		quit:  quit,
	}
	becomeReaper()
	go s.listen()
	s.report(Report{}) // ready
	for !s.exiting {
		select {
		case j, open := <-s.jobs:
			s.exiting = !open
			if open && !j.Stop { // a Stop may arrive after its child has exited
				s.runChild(j)
			}
		case <-s.quit:
			s.exiting = true
		}
	}
}

func (s *server) listen() {
	defer close(s.jobs)
	for {
		var req Request
		if s.conn.Receive(&req) != nil {
			return
		}
		j := job{Request: req}
		if !req.Stop { // any files are those of the next request
			j.files = s.conn.takeFiles()
		}
		s.jobs <- j
	}
}

func (s *server) report(r Report) {
	r.Exiting = s.exiting
	_ = s.conn.Send(&r) // listen notices a closed socket
}

// runChild starts a child, and returns when it and all its descendants are gone.
func (s *server) runChild(j job) {
	c := &child{descendants: newDescendants()}
	attr := &syscall.ProcAttr{Dir: j.Dir, Env: c.descendants.withTag(j.Env), Files: j.streams(), Sys: childAttr()}
	var err error
	c.pid, err = syscall.ForkExec(j.Path, j.Argv, attr)
	for _, fd := range j.files {
		_ = syscall.Close(fd)
	}
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		s.report(Report{Errno: errno})
		return
	}
	s.report(Report{Pid: c.pid})
	s.waitChild(c, j.Grace)
	if j.KeepOrphans && !c.exit.Stopped && !s.exiting && len(c.descendants.scan(c)) > 0 {
		s.report(Report{Exit: c.exit, OrphansKept: true})
		s.keepOrphans(c)
	}
	if !s.killDescendants(c, min(j.Grace, orphanTermGrace)) {
		s.exiting = true // or the survivors would count as the next child's
	}
	s.report(Report{Exit: c.exit})
}

// waitChild returns when the child has ended, or has been sent SIGKILL.
func (s *server) waitChild(c *child, grace time.Duration) {
	var graceOver <-chan time.Time
	jobs := s.jobs
	for !c.ended {
		stop := false
		select {
		case <-s.exits.next():
			c.reap()
		case <-c.descendants.scanDue():
			c.descendants.scan(c)
		case _, open := <-jobs:
			stop = true
			if !open {
				jobs = nil
				s.exiting = true
			}
		case <-s.quit:
			stop = true
			s.exiting = true
		case <-graceOver:
			_ = syscall.Kill(c.pid, syscall.SIGKILL)
			return
		}
		if stop && graceOver == nil {
			c.stop()
			graceOver = time.After(grace)
		}
	}
}

// keepOrphans leaves the child's descendants alone until it is told to stop.
func (s *server) keepOrphans(c *child) {
	for {
		select {
		case <-c.descendants.scanDue():
			c.descendants.scan(c)
		case _, open := <-s.jobs:
			s.exiting = !open
			return
		case <-s.quit:
			s.exiting = true
			return
		}
	}
}

// killDescendants kills the child and its descendants, and reports whether it could.
func (s *server) killDescendants(c *child, grace time.Duration) bool {
	terminated := map[int]bool{}
	began := time.Now()
	for {
		c.reap()
		pids := c.descendants.scan(c)
		if len(pids) == 0 && c.childless {
			return true
		}
		waited := time.Since(began)
		if waited > killTimeout {
			return false
		}
		for _, pid := range pids {
			if waited > grace {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !terminated[pid] {
				terminated[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		select {
		case <-s.exits.next():
		case <-time.After(20 * time.Millisecond):
		}
	}
}

type child struct {
	pid         int
	descendants *descendants
	exit        Exit
	ended       bool
	childless   bool // the reaper has no child process left, running or zombie
}

// stop sends SIGTERM, unless the child turns out to have ended by itself.
func (c *child) stop() {
	c.reap()
	if !c.ended {
		c.descendants.scan(c) // note its descendants while they still lead back to it
		c.exit = Exit{Code: -1, Signal: syscall.SIGKILL, Stopped: true}
		_ = syscall.Kill(c.pid, syscall.SIGTERM)
	}
}

// reap collects every exited child of the reaper, adopted ones included.
func (c *child) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		c.childless = errors.Is(err, syscall.ECHILD)
		if pid <= 0 {
			return
		}
		if pid == c.pid && !c.ended {
			c.ended = true
			c.exit.Code = status.ExitStatus()
			c.exit.Signal = 0
			if status.Signaled() {
				c.exit.Signal = status.Signal()
			}
		}
	}
}
