package proc

import "os"

// A processInfo is what the system says of a running process.
type processInfo struct {
	parent   int // 0 for the first process
	isReaper bool
}

// IsDescendant reports whether this process started another, directly or not. On
// macOS a process whose parent has exited no longer counts.
func IsDescendant(pid int) (bool, error) {
	return anyAbove(pid, func(p processInfo) bool { return p.parent == os.Getpid() })
}

// UnderReaper reports whether this process was started by a stage of some run.
func UnderReaper() bool {
	found, _ := anyAbove(os.Getpid(), func(p processInfo) bool { return p.isReaper })
	return found
}

// anyAbove reports whether a process or one of its ancestors matches. A run and all that it
// starts belong to one user, so it stops at an ancestor that the system hides.
func anyAbove(pid int, match func(processInfo) bool) (bool, error) {
	p, err := infoOf(pid)
	for err == nil && !match(p) {
		if p.parent == 0 {
			return false, nil
		}
		above, aboveErr := infoOf(p.parent)
		if aboveErr == nil {
			pid = p.parent
			p = above
			continue
		}
		was := p.parent
		p, err = infoOf(pid) // if the parent has just exited, it has another
		if err == nil && p.parent == was {
			return false, nil
		}
	}
	return err == nil, err
}
