package sandbox

import (
	"cmp"
	"os"
	"slices"
)

// arguments returns the layout as options of bubblewrap.
func (l *layout) arguments() []string {
	// Sorting by length puts each directory before what is inside it.
	slices.SortStableFunc(l.mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	var ordinary, kernel []mount
	for _, m := range l.mounts {
		if within(m.path, "/dev") || within(m.path, "/proc") || within(m.path, "/sys") {
			kernel = append(kernel, m)
		} else {
			ordinary = append(ordinary, m)
		}
	}
	// Bubblewrap reads the whole mount table after each bind. The kernel's file systems make it much longer, so they come last.
	args := slices.Concat(mountArguments(ordinary), procAndDev(), mountArguments(kernel))
	made := map[string]bool{}
	for _, k := range l.links {
		if m := l.at(k.path); m.access <= temporary && !made[k.path] {
			made[k.path] = true
			args = append(args, "--symlink", k.target, k.path)
		}
	}
	if l.at("/").access == absent {
		args = append(args, "--remount-ro", "/")
	}
	return args
}

func mountArguments(mounts []mount) []string {
	var args, last []string
	for _, m := range mounts {
		switch m.access {
		case readOnly:
			args = append(args, "--ro-bind", cmp.Or(m.source, m.path), m.path)
		case writable, copied:
			args = append(args, "--bind", cmp.Or(m.source, m.path), m.path)
		case hidden:
			if info, err := os.Stat(m.path); err == nil && !info.IsDir() {
				args = append(args, "--ro-bind", os.DevNull, m.path)
				continue
			}
			args = append(args, "--tmpfs", m.path)
			last = append(last, "--remount-ro", m.path) // once the mounts inside it are made
		case temporary, absent:
			args = append(args, "--tmpfs", m.path)
		}
	}
	return append(args, last...)
}

func procAndDev() []string {
	args := []string{"--proc", "/proc"}
	if os.Geteuid() == 0 { // root needs no capability to change the kernel's settings
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger")
	}
	return append(args, "--dev", "/dev")
}
