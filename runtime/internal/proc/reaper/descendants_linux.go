package reaper

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// descendants finds a child's descendants. On Linux the reaper is a subreaper:
// the kernel makes it the parent of every orphan below it. So it need only kill
// its own children until it has none, and it reads /proc only if there are any.
type descendants struct{}

func newDescendants() *descendants                 { return &descendants{} }
func (*descendants) withTag(env []string) []string { return env }
func (*descendants) scanDue() <-chan time.Time     { return nil }

// scan returns the reaper's children.
func (*descendants) scan(c *child) []int {
	if c.childless {
		return nil
	}
	entries, _ := os.ReadDir("/proc") // without it killDescendants finds nothing, and times out
	self := os.Getpid()
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, err := InfoOf(pid); err == nil && p.Parent == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// exitWatcher tells when a child of the reaper may have ended. It waits in the
// kernel, since SIGCHLD would come by way of two more threads.
type exitWatcher struct {
	waiting atomic.Bool
	seen    chan struct{}
}

func newExitWatcher() *exitWatcher { return &exitWatcher{seen: make(chan struct{}, 1)} }

func (w *exitWatcher) next() <-chan struct{} {
	if w.waiting.CompareAndSwap(false, true) {
		go func() {
			const anyChild = 0 // and WNOWAIT leaves it to be reaped
			_, _, _ = syscall.Syscall6(syscall.SYS_WAITID, anyChild, 0, 0, syscall.WEXITED|syscall.WNOWAIT, 0, 0)
			w.waiting.Store(false)
			select {
			case w.seen <- struct{}{}:
			default:
			}
		}()
	}
	return w.seen
}

// OwnExecutable returns the path with which to start a reaper. It works even after the file has been replaced by an upgrade.
func OwnExecutable() (string, error) { return "/proc/self/exe", nil }

func becomeReaper() {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	_ = os.WriteFile("/proc/self/comm", []byte(Name), 0) // for ps, which would say "exe"
}

// The reaper's session has no terminal, so a group is all that a child needs;
// a session of its own would cost it a scheduler group too. The parent-death
// signal is sent when the parent thread exits, and a reaper never ends a thread.
func childAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// InfoOf describes a running process.
func InfoOf(pid int) (ProcessInfo, error) {
	// "pid (name) S parent ...", where the name may hold anything and S is one letter.
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	nameStart := slices.Index(stat, '(') + 1
	nameEnd := len(stat) - 1
	for nameEnd >= 0 && stat[nameEnd] != ')' {
		nameEnd--
	}
	rest := stat[min(nameEnd+len(") S "), len(stat)):]
	digits := slices.Index(rest, ' ')
	if nameEnd < nameStart || digits < 0 {
		return ProcessInfo{}, cmp.Or(err, os.ErrNotExist)
	}
	parent, err := strconv.Atoi(string(rest[:digits]))
	return ProcessInfo{Parent: parent, IsReaper: string(stat[nameStart:nameEnd]) == Name}, err
}
