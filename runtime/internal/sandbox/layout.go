package sandbox

// The file system is a list of mounts, each at a real path. The deepest mount that
// holds a path decides what is there, and of two at one path the later. For a project
// in the home directory:
//
//	/usr                     read-only
//	/home/me                 temporary
//	/home/me/.rustup         read-only
//	/home/me/app             writable
//	/home/me/app/.git        read-only
//	/home/me/app/.dzplan     hidden
//
// The symbolic links that lead to a mount are made again, so that it keeps its other names.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/runtime/internal/fsutil"
)

// systemDirs leave out /run and /var, since a read-only mount does not keep a process from a socket.
var systemDirs = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap
	/home/linuxbrew /var/cache/fontconfig`)

// rootSecrets are hidden from root, which as their owner needs no capability to read them.
var rootSecrets = strings.Fields("/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private")

type access int

const (
	absent access = iota
	temporary
	hidden
	copied // from a private directory
	readOnly
	writable
)

type mount struct {
	path   string
	access access
	source string // if it is not path
}

type layout struct {
	home      string
	untrusted []string
	mounts    []mount
	links     []link
}

// layOut returns the arguments for bubblewrap that make the file system.
func (s *Sandbox) layOut() ([]string, error) {
	spec := s.spec
	l := &layout{}
	var caches []string
	if !spec.ReadOnly {
		caches = BuildCaches(spec.Project, spec.Workspace, spec.Environ)
	}
	for _, dir := range absolute(slices.Concat([]string{spec.Project, spec.Workspace}, caches, spec.Write, spec.Untrusted)) {
		l.untrusted = append(l.untrusted, realPath(dir))
	}
	l.addSystem(spec.Environ)
	if err := l.addWorkspace(spec); err != nil {
		return nil, err
	}
	for _, dir := range caches {
		l.addIfAbsent(dir, writable)
	}
	for _, dir := range s.writableDirs() {
		l.add(dir, writable)
	}
	for _, dir := range spec.Outputs {
		l.add(realPath(dir), writable)
	}
	for _, state := range s.states {
		l.addState(state)
	}
	listed, err := l.addListed(spec)
	if err != nil {
		return nil, err
	}
	if err := l.addInputs(spec); err != nil {
		return nil, err
	}
	l.addRestrictions(spec, listed)
	l.pinParents()
	return l.arguments(), nil
}

func (l *layout) add(path string, a access) {
	l.mounts = append(l.mounts, mount{path: path, access: a})
}

// at returns the mount that decides what is at a real path.
func (l *layout) at(path string) (deepest mount) {
	for _, m := range l.mounts {
		if within(path, m.path) && len(m.path) >= len(deepest.path) {
			deepest = m
		}
	}
	return deepest
}

func (l *layout) shows(path string) bool { return l.at(path).access >= readOnly }

// follow returns a path's real path, and notes the links that lead there.
func (l *layout) follow(path string) (string, error) {
	resolved, links, err := resolve(path, l.untrusted)
	l.links = append(l.links, links...)
	return resolved, err
}

// addIfAbsent mounts a path that dzplan chose, unless it is missing, already there, or too wide.
func (l *layout) addIfAbsent(path string, a access) {
	if !fsutil.TargetExists(path) {
		return
	}
	resolved, err := l.follow(path)
	tooWide := within(l.home, resolved) || within("/tmp", resolved) || within(resolved, "/proc") || within(resolved, "/dev")
	if err == nil && !tooWide && l.at(resolved).access < a {
		l.add(resolved, a)
	}
}

func (l *layout) addSystem(e env) {
	for _, dir := range systemDirs {
		if fsutil.TargetExists(dir) {
			resolved, links, _ := resolve(dir, nil) // it exists
			l.links = append(l.links, links...)
			if !l.shows(resolved) {
				l.add(resolved, readOnly)
			}
		}
	}
	l.add("/tmp", temporary)
	l.add("/var/tmp", temporary)
	home, links, err := resolve(e.get("HOME"), nil)
	if err == nil && home != "/" && filepath.IsAbs(e.get("HOME")) && (fsutil.TargetExists(home) || !l.shows(home)) {
		l.home = home
		l.links = append(l.links, links...)
		l.add(home, temporary)
	}
}

func (l *layout) addWorkspace(spec Spec) error {
	if spec.Workspace == "" {
		return nil
	}
	workspace, links, err := resolve(spec.Workspace, nil)
	if err != nil {
		return err
	}
	if workspace == l.home || workspace == "/" {
		return fmt.Errorf("the project is %s, so nothing there could be hidden; move it to a directory of its own", workspace)
	}
	l.links = append(l.links, links...)
	if spec.ReadOnly {
		l.add(workspace, readOnly)
		return nil
	}
	l.add(workspace, writable)
	// dzplan and the user run these programs unconfined.
	for _, dir := range searchPath(spec.Environ) {
		if dir = realPath(dir); dir != workspace && within(dir, workspace) && fsutil.TargetExists(dir) {
			l.add(dir, readOnly)
		}
	}
	return nil
}

// addListed mounts what the user lists, and returns the real paths.
func (l *layout) addListed(spec Spec) (listed []string, _ error) {
	for i, path := range slices.Concat(spec.Write, spec.Read) {
		a := readOnly
		if i < len(spec.Write) {
			a = writable
		}
		resolved, err := l.follow(path)
		if err != nil {
			return nil, err
		}
		restricted := func(dir string) bool { return contains(dir, resolved) }
		if slices.ContainsFunc(spec.Private, restricted) || a == writable && slices.ContainsFunc(spec.Protect, restricted) {
			return nil, fmt.Errorf("%s belongs to git or to dzplan; remove it from the sandbox block", path)
		}
		if a == writable && !fsutil.TargetExists(resolved) {
			if err := os.MkdirAll(resolved, 0o777); err != nil {
				return nil, err
			}
		}
		listed = append(listed, resolved)
		if fsutil.TargetExists(resolved) && l.at(resolved).access < a {
			l.add(resolved, a)
		}
	}
	return listed, nil
}

func (l *layout) addInputs(spec Spec) error {
	self, err := os.Executable() // the reaper, and the hook of a CLI
	if err != nil {
		return err
	}
	if !fsutil.TargetExists(self) {
		return errors.New("the dzplan executable has been removed; start dzplan again")
	}
	paths := slices.Concat(toolchains(spec.Environ, l.untrusted), spec.Inputs, []string{self})
	if spec.Backend != nil {
		for _, path := range absolute(spec.Backend.Read) {
			paths = append(paths, path)
			paths = append(paths, installation(realPath(path))...)
		}
	}
	for _, path := range paths {
		l.addIfAbsent(path, readOnly)
	}
	return nil
}

func (l *layout) addState(state *privateState) {
	dir, err := l.follow(state.Dir)
	if err != nil || within(l.home, dir) || l.shows(dir) && !fsutil.TargetExists(dir) {
		return
	}
	l.mounts = append(l.mounts, mount{dir, copied, state.private})
	for _, name := range state.mounted {
		l.mounts = append(l.mounts, mount{filepath.Join(dir, name), readOnly, filepath.Join(state.Dir, name)})
	}
}

func (l *layout) addRestrictions(spec Spec, listed []string) {
	for _, path := range spec.Protect {
		if path = realPath(path); l.at(path).access == writable && fsutil.TargetExists(path) {
			l.add(path, readOnly)
		}
	}
	hide := slices.Concat(spec.Hide, spec.Private)
	if os.Geteuid() == 0 {
		hide = append(hide, rootSecrets...)
	}
	workspace := realPath(spec.Workspace)
	for _, path := range absolute(hide) {
		if !fsutil.TargetExists(path) {
			continue
		}
		if path = realPath(path); l.shows(path) && !slices.Contains(listed, path) && !within(workspace, path) {
			l.add(path, hidden)
		}
	}
	// An input inside what has just been hidden was passed over, as being there already.
	for _, path := range spec.Inputs {
		if l.at(realPath(path)).access == hidden {
			l.addIfAbsent(path, readOnly)
		}
	}
}

// pinParents makes a mount of each writable directory above a restricted path. A mount
// cannot be renamed, so the path cannot be moved away and replaced.
func (l *layout) pinParents() {
	for _, m := range slices.Clone(l.mounts) {
		for dir := filepath.Dir(m.path); m.access != writable; dir = filepath.Dir(dir) {
			above := l.at(dir)
			if above.access != writable || above.path == dir {
				break
			}
			l.add(dir, writable)
		}
	}
}
