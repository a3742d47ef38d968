package reaper

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// descendants finds a child's descendants. macOS gives orphans to launchd, so the
// reaper has to scan the process table for them. A process counts if it started
// after the child and it is in the child's session, has a descendant for its
// parent, has the tag in its environment, or was found by an earlier scan. It is
// missed only if it loses all of these between two scans.
type descendants struct {
	started int64 // in microseconds, like a process's start
	tag     string
	known   map[int]int64 // pid to start, which tells a reused pid apart
	due     time.Time
}

const (
	scanInterval = 250 * time.Millisecond
	zombie       = 5 // SZOMB
)

func newDescendants() *descendants {
	now := time.Now()
	return &descendants{
		started: now.UnixMicro(),
		tag:     fmt.Sprintf("DZPLAN_FAMILY_%d_%d=1", os.Getpid(), now.UnixNano()),
		known:   map[int]int64{},
		due:     now.Add(scanInterval),
	}
}

func (d *descendants) withTag(env []string) []string { return append(env, d.tag) }
func (d *descendants) scanDue() <-chan time.Time     { return time.After(time.Until(d.due)) }

// scan returns the descendants that are running.
func (d *descendants) scan(c *child) []int {
	d.due = time.Now().Add(scanInterval)
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // the next scan may do better
	running := map[int]int64{}
	var pids []int
	for found := true; found; {
		found = false
		for i := range all {
			p := &all[i]
			pid := int(p.Proc.P_pid)
			start := p.Proc.P_starttime.Nano() / 1000
			if start < d.started || p.Proc.P_stat == zombie || running[pid] != 0 {
				continue
			}
			if d.known[pid] == start || running[int(p.Eproc.Ppid)] != 0 || d.inSessionOrTagged(pid, c.pid) {
				running[pid] = start
				pids = append(pids, pid)
				found = true
			}
		}
	}
	d.known = running
	return pids
}

func (d *descendants) inSessionOrTagged(pid, leader int) bool {
	if session, err := unix.Getsid(pid); err == nil && session == leader {
		return true
	}
	args, err := unix.SysctlRaw("kern.procargs2", pid)
	return err == nil && bytes.Contains(args, []byte("\x00"+d.tag+"\x00"))
}

// exitWatcher tells when a child of the reaper may have ended.
type exitWatcher struct{ signals chan os.Signal }

func newExitWatcher() *exitWatcher {
	w := &exitWatcher{make(chan os.Signal, 1)}
	signal.Notify(w.signals, syscall.SIGCHLD)
	return w
}

func (w *exitWatcher) next() <-chan os.Signal { return w.signals }

// OwnExecutable returns the path with which to start a reaper.
func OwnExecutable() (string, error) { return os.Executable() }

func becomeReaper() {}
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}

// InfoOf describes a running process.
func InfoOf(pid int) (ProcessInfo, error) {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ProcessInfo{}, err
	}
	args, _ := unix.SysctlRaw("kern.procargs2", pid) // another user's are hidden
	return ProcessInfo{Parent: int(p.Eproc.Ppid), IsReaper: bytes.Contains(args, []byte("\x00"+Name+"\x00"))}, nil
}
