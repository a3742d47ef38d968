package proc

import (
	"os"

	"dzplan/runtime/internal/proc/reaper"
)

// IsDescendant reports whether this process started another, directly or not. On
// macOS a process whose parent has exited no longer counts.
func IsDescendant(pid int) (bool, error) {
	return anyAbove(pid, func(p reaper.ProcessInfo) bool { return p.Parent == os.Getpid() })
}

// UnderReaper reports whether this process was started by a stage of some run.
func UnderReaper() bool {
	found, _ := anyAbove(os.Getpid(), func(p reaper.ProcessInfo) bool { return p.IsReaper })
	return found
}

// anyAbove reports whether a process or one of its ancestors matches. A run and all that it
// starts belong to one user, so it stops at an ancestor that the system hides.
func anyAbove(pid int, match func(reaper.ProcessInfo) bool) (bool, error) {
	p, err := reaper.InfoOf(pid)
	for err == nil && !match(p) {
		if p.Parent == 0 {
			return false, nil
		}
		above, aboveErr := reaper.InfoOf(p.Parent)
		if aboveErr == nil {
			pid = p.Parent
			p = above
			continue
		}
		was := p.Parent
		p, err = reaper.InfoOf(pid) // if the parent has just exited, it has another
		if err == nil && p.Parent == was {
			return false, nil
		}
	}
	return err == nil, err
}
