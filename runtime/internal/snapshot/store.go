// Package snapshot records the files of a run's workspaces as git trees, compares
// those trees, and makes the worktrees in which workspaces run.
//
// Snapshots are kept in a bare repository, .dzplan/trees, which all runs of a
// project share. It borrows nothing from the user's repository, so no gc there can
// harm it, no push can send what it holds, and no setting or attribute changes the
// bytes that it stores. This package asks the user's repository which files it
// ignores, and writes to it only to add .dzplan to info/exclude and to make a lock file.
//
// A problem that a plan's author can act on is returned as a [*run.Failure].
package snapshot

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
	"dzplan/runtime/run"
)

// Config says which project and run a Store serves.
type Config struct {
	Root   string // the project
	RunDir string
	RunID  string

	Environ      []string          // for git; also says where worktrees go
	Track        []string          // outside git, the globs of the only files that are seen
	AllowSecrets []string          // globs of files in which a patch may add credentials
	HasSecret    func([]byte) bool // if set, no patch may add a text for which it is true
	ObjectsDir   string            // where trees are kept; "" for the project's own place
	Origin       *git.Repository   // if Root is a worker's checkout, the one that it is a [Copy] of
}

// A Store takes and compares the snapshots of one run. It is safe for concurrent use.
type Store struct {
	Config
	lister  lister
	project *git.Repository // nil outside git
	objects git.Objects
	inUse   *flock.Flock // shared with other runs; blocks Prune

	mu       sync.Mutex
	scanners map[string]*scanner // by directory
	pinned   map[string]bool     // trees listed in the run's directory
}

// Open returns the store of a run. The caller closes it.
func Open(c Config) (_ *Store, err error) {
	defer git.ClassifyDiskFull(&err)
	c.Root, err = fsutil.RealPath(c.Root)
	if err != nil {
		return nil, err
	}
	c.RunDir, err = filepath.Abs(c.RunDir)
	if err != nil {
		return nil, err
	}
	s := &Store{Config: c, scanners: map[string]*scanner{}, pinned: map[string]bool{}}
	s.project, err = git.FindRepository(c.Root, c.Environ)
	if err != nil {
		return nil, err
	}
	own, err := newOwnOutput(c.Root, c.RunDir)
	if err != nil {
		return nil, err
	}
	if err := createPrivateDir(c.Root); err != nil {
		return nil, err
	}
	s.inUse = storeLock(c.Root)
	if err := s.inUse.RLock(); err != nil {
		return nil, err
	}
	s.objects = projectObjects(c.Root, c.Environ)
	if c.ObjectsDir != "" {
		s.objects = git.ObjectsIn(c.ObjectsDir, c.Environ)
	}
	if err := s.objects.Create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.lister = lister{environ: c.Environ, objects: s.objects, own: own}
	return s, nil
}

// Close releases the store. Workspaces and trees stay for the next invocation.
func (s *Store) Close() error {
	defer allowGitClean(s.Root)
	return s.inUse.Close()
}

// InGit reports whether the project is in a git repository, which workspaces
// and deliveries need.
func (s *Store) InGit() bool { return s.project != nil }

// Project returns the repository that holds the project, or nil outside git.
func (s *Store) Project() *git.Repository { return s.project }

// Objects returns the repository in which the trees are kept.
func (s *Store) Objects() git.Objects { return s.objects }

// RequireGit returns a failure that names a feature if the project is not in a git repository.
func (s *Store) RequireGit(what string) error {
	if s.InGit() {
		return nil
	}
	return run.Failf(run.NotARepository, "%s needs a git repository, and %q is not in one; run `git init` there", what,
		s.Root)
}

func storeLock(root string) *flock.Flock {
	return flock.New(filepath.Join(root, workdir.PrivateDir, "trees.lock"))
}

// LockDeliveries waits until no other run is changing the repository's files, and
// keeps them from starting. Readers pass shared, and do not block each other.
func LockDeliveries(ctx context.Context, r *git.Repository, shared bool) (unlock func(), err error) {
	lock := flock.New(filepath.Join(r.CommonDir, "dzplan.flock"), flock.SetPermissions(0o666))
	try := lock.TryLockContext
	if shared {
		try = lock.TryRLockContext
	}
	if _, err := try(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // released when the process exits in any case
}

func createPrivateDir(root string) error {
	ignore := filepath.Join(root, workdir.PrivateDir, ".gitignore")
	if fsutil.Exists(ignore) {
		return nil
	}
	return atomicfile.Write(ignore, []byte("*\n"))
}

func projectObjects(root string, environ []string) git.Objects {
	return git.ObjectsIn(filepath.Join(root, workdir.PrivateDir, "trees"), environ)
}
