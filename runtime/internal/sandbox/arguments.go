package sandbox

import (
	"cmp"
	"os"
	"slices"
)

// arguments returns the layout as options of bubblewrap.
func (l *layout) arguments() []string {
	var ordinary, kernel, last []string
	// Sorting by length puts each directory before what is inside it.
	slices.SortStableFunc(l.mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	for _, m := range l.mounts {
		now, later := m.arguments()
		if within(m.path, "/dev") || within(m.path, "/proc") || within(m.path, "/sys") {
			kernel = append(kernel, now...)
		} else {
			ordinary = append(ordinary, now...)
		}
		last = append(last, later...)
	}
	// Bubblewrap reads the whole mount table after each bind. The kernel's file systems make it much longer, so they come last.
	args := slices.Concat(ordinary, procAndDev(), kernel)
	made := map[string]bool{}
	for _, k := range l.links {
		if m := l.at(k.path); m.access <= temporary && !made[k.path] {
			made[k.path] = true
			args = append(args, "--symlink", k.target, k.path)
		}
	}
	if l.at("/").access == absent {
		last = append(last, "--remount-ro", "/")
	}
	return append(args, last...)
}

// arguments returns what makes the mount, and what must wait until all others are made.
func (m mount) arguments() (now, later []string) {
	switch m.access {
	case readOnly:
		return []string{"--ro-bind", cmp.Or(m.source, m.path), m.path}, nil
	case writable, copied:
		return []string{"--bind", cmp.Or(m.source, m.path), m.path}, nil
	case hidden:
		if info, err := os.Stat(m.path); err == nil && !info.IsDir() {
			return []string{"--ro-bind", os.DevNull, m.path}, nil
		}
		later = []string{"--remount-ro", m.path}
	case temporary, absent:
	}
	return []string{"--tmpfs", m.path}, later
}

func procAndDev() []string {
	args := []string{"--proc", "/proc"}
	if os.Geteuid() == 0 { // root needs no capability to change the kernel's settings
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger")
	}
	return append(args, "--dev", "/dev")
}
