// Package sandbox confines processes with bubblewrap, on Linux.
//
// A [Sandbox] belongs to one call or command. Each process that package proc starts
// under its [Sandbox.Context] gets new namespaces. The file system there starts empty,
// and the paths of a [Spec] are mounted where they are on the host. The network has
// only loopback, on which this process serves a proxy and the forwarded ports.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/proc"
)

// A Spec says what a confined process may use besides the system, the programs on PATH
// and the build caches. Its paths are absolute, and may be missing.
type Spec struct {
	// Environ is dzplan's own. It locates the home directory, the toolchains and the caches,
	// so it must have no value that a stage has chosen.
	Environ []string
	Project string

	Workspace string // may be ""
	ReadOnly  bool   // the workspace, and no build cache is mounted

	Write, Read []string // as the user lists them; a missing one in Write is made
	Inputs      []string // more to read, unless one holds the home directory
	Protect     []string // never writable
	Hide        []string // empty, unless Write or Read lists it
	Private     []string // empty, whatever they list; only Inputs can be inside

	// Untrusted are more directories that a confined process may have written.
	// A symbolic link in one is not followed, since it could lead to any file.
	Untrusted []string

	// Backend is set for a call of a model.
	Backend *Needs
	Outputs []string // directories that the backend writes and dzplan then reads

	Network   []string // entries of package allowlist
	ProxyEnv  []string // variables that override the proxy settings of Environ
	HostPorts []int    // on the host's loopback, for the process to reach
	OwnPorts  []int    // on the sandbox's loopback, for the host to reach

	// ProbedPort, if set, is like one of HostPorts, but is closed to a process that starts before the host listens there.
	ProbedPort int

	// Refused, which may be nil, is called from any goroutine with each new entry of [Sandbox.Refused].
	Refused func(entry string)
}

// Needs is what a backend's program needs in order to work.
type Needs struct {
	Hosts []string // entries of package allowlist
	Quiet []string // hosts that it tries and does without; they are refused without a warning
	State []State
	Read  []string
}

// A Sandbox is the confinement of one call or command.
type Sandbox struct {
	spec    Spec
	bwrap   string
	dir     string // private, on the host
	mounts  []string
	states  []*privateState
	network *network

	stopSync func()
}

// Open prepares a sandbox. The caller closes it.
func Open(spec Spec) (_ *Sandbox, err error) {
	s := &Sandbox{spec: spec, stopSync: func() {}}
	s.bwrap, err = findBubblewrap(spec)
	if err != nil {
		return nil, err
	}
	if err := s.makeDirs(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if spec.Backend != nil {
		if err := s.copyStates(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	s.mounts, err = s.layOut()
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.network = newNetwork(spec)
	return s, nil
}

func (s *Sandbox) makeDirs() error {
	parent, err := fsutil.RealPath(cmp.Or(env(s.spec.Environ).get("TMPDIR"), os.TempDir()))
	if err != nil {
		return err
	}
	s.dir, err = os.MkdirTemp(parent, "dzplan-") // short, since programs make sockets in TMPDIR
	if err != nil {
		return err
	}
	if within(parent, s.spec.Project) { // so that its files are no change of the project
		err = os.WriteFile(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o600)
	}
	for _, dir := range s.writableDirs() {
		err = errors.Join(err, os.Mkdir(dir, 0o700))
	}
	return err
}

func (s *Sandbox) writableDirs() []string {
	if s.spec.Backend == nil { // each mount costs time
		return []string{s.tempDir()}
	}
	return []string{s.tempDir(), s.PrivateDir()}
}

func (s *Sandbox) tempDir() string { return filepath.Join(s.dir, "tmp") }

// PrivateDir returns a directory for a backend, outside TMPDIR, which has the same path inside and outside.
func (s *Sandbox) PrivateDir() string { return filepath.Join(s.dir, "call") }

// Context returns a context whose child processes are confined.
func (s *Sandbox) Context(ctx context.Context) context.Context { return proc.Confine(ctx, s) }

// From returns the sandbox of a context, or nil.
func From(ctx context.Context) *Sandbox {
	s, _ := proc.ConfinerOf(ctx).(*Sandbox)
	return s
}

// Close keeps the backend's refreshed logins, and removes the temporary files.
func (s *Sandbox) Close() error {
	s.stopSync()
	var errs []error
	for _, state := range s.states {
		errs = append(errs, state.syncLogins())
	}
	if s.dir != "" {
		_ = fsutil.RemoveAll(s.dir) // no reason to lose a result
	}
	return errors.Join(errs...)
}

// Refused returns, for each host that was refused, the entry that would allow it.
func (s *Sandbox) Refused() []string { return s.network.refusedEntries() }

// Command implements [proc.Confiner].
func (s *Sandbox) Command(argv []string) ([]string, error) {
	command := []string{s.bwrap, "--unshare-all", "--as-pid-1", "--cap-drop", "ALL"}
	if os.Geteuid() == 0 {
		// Root needs it to map itself in a nested user namespace, as Codex's sandbox does.
		command = append(command, "--unshare-user", "--cap-add", "CAP_SETFCAP")
	}
	return slices.Concat(command, s.mounts, []string{"--chdir", "/", "--"}, argv), nil
}

// Environ implements [proc.Confiner].
func (s *Sandbox) Environ() []string {
	return append(s.network.variables(), "TMPDIR="+s.tempDir(), "TMP="+s.tempDir(), "TEMP="+s.tempDir())
}

// Attach implements [proc.Confiner].
func (s *Sandbox) Attach(socket proc.SocketFunc) (detach func(), err error) {
	stop, err := s.network.serve(socket)
	if err != nil || s.spec.Backend == nil {
		return stop, err
	}
	shared := append([]string{s.dir}, s.spec.Outputs...)
	before := specialFiles(shared)
	return sync.OnceFunc(func() {
		stop()
		removeSpecialFiles(shared, before)
	}), nil
}

// Dir returns the directory of the sandbox's temporary files, which Close removes.
func (s *Sandbox) Dir() string { return s.dir }

// RemoveLinks makes it safe to read the directories that a killed sandbox wrote.
func RemoveLinks(dirs ...string) { removeSpecialFiles(dirs, nil) }

// removeSpecialFiles keeps a driver, which reads and writes in dirs next, from following
// a link that a confined process made. That could lead it to any file.
func removeSpecialFiles(dirs []string, keep map[string]string) {
	for path, target := range specialFiles(dirs) {
		if old, ok := keep[path]; !ok || old != target {
			_ = os.Remove(path) // it is ours, in a directory that specialFiles has made writable
		}
	}
}
