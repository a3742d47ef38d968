package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// macOS gives orphans to launchd, so the guardian has to recognise them. A
// process belongs to the family if it is younger than the child and is in the
// child's session, has a member for its parent, carries the family's mark in
// its environment, or was a member at an earlier census. One escapes only if
// it sheds all of these between two censuses.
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

func (f *descendants) withTag(env []string) []string { return append(env, f.tag) }
func (f *descendants) scanDue() <-chan time.Time     { return time.After(time.Until(f.due)) }

// scan takes a census and returns the living.
func (f *descendants) scan(c *child) []int {
	f.due = time.Now().Add(scanInterval)
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // the next census may do better
	living := map[int]int64{}
	var pids []int
	for found := true; found; {
		found = false
		for i := range all {
			p := &all[i]
			pid, start := int(p.Proc.P_pid), p.Proc.P_starttime.Nano()/1000
			if start < f.started || p.Proc.P_stat == zombie || living[pid] != 0 {
				continue
			}
			if f.known[pid] == start || living[int(p.Eproc.Ppid)] != 0 || f.inSessionOrTagged(pid, c.pid) {
				living[pid], pids, found = start, append(pids, pid), true
			}
		}
	}
	f.known = living
	return pids
}

func (f *descendants) inSessionOrTagged(pid, leader int) bool {
	if session, err := unix.Getsid(pid); err == nil && session == leader {
		return true
	}
	args, err := unix.SysctlRaw("kern.procargs2", pid)
	return err == nil && bytes.Contains(args, []byte("\x00"+f.tag+"\x00"))
}

// exitWatcher tells when a child of the guardian may have ended.
type exitWatcher struct{ signals chan os.Signal }

func newExitWatcher() *exitWatcher {
	d := &exitWatcher{make(chan os.Signal, 1)}
	signal.Notify(d.signals, syscall.SIGCHLD)
	return d
}

func (d *exitWatcher) next() <-chan os.Signal { return d.signals }

func ownExecutable() (string, error) { return os.Executable() }
func becomeReaper()                  {}
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}
