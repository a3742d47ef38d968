// Package tree looks at, copies and changes the files of workspaces. It is the
// only package that runs git.
//
// Snapshots are git trees in a bare repository of our own, .dzplan/trees, which
// all runs of a project share. It borrows nothing from the user's repository, so
// no gc there can harm it, no push can send what it holds, and no setting or
// attribute comes between it and the bytes on disk. The user's repository is
// asked which files it ignores, and is written to only to deliver a commit and to
// have it ignore .dzplan.
//
// A refusal that a plan's author can act on is a [*run.Failure].
package tree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"dzplan/internal/atomicfile"
	"dzplan/runtime/run"
)

// private is the directory of a project that is never part of a tree.
const private = ".dzplan"

// version is that of the records that this package keeps in a run's directory.
const version = 1

// Config says whose files a Store looks after.
type Config struct {
	Root   string // the project
	RunDir string
	RunID  string

	Environ      []string // for git; also says where worktrees go
	Track        []string // outside git, the globs of the only files that are seen
	AllowSecrets []string // globs of files in which a patch may add credentials
	ObjectsDir   string   // where trees are kept; "" for the project's own place
}

// A Store serves one run. It is safe for concurrent use.
type Store struct {
	Config
	lister  lister
	project *repository // nil outside git
	objects objects
	inUse   *flock.Flock // shared with other runs; keeps Prune away

	mu       sync.Mutex
	scanners map[string]*scanner // by directory
	pinned   map[string]bool     // trees listed in the run's directory
}

// Open returns the store of a run. The caller closes it.
func Open(c Config) (_ *Store, err error) {
	defer classify(&err)
	if c.Root, err = realPath(c.Root); err != nil {
		return nil, err
	}
	if c.RunDir, err = filepath.Abs(c.RunDir); err != nil {
		return nil, err
	}
	s := &Store{Config: c, scanners: map[string]*scanner{}, pinned: map[string]bool{}}
	if s.project, err = findRepository(c.Root, c.Environ); err != nil {
		return nil, err
	}
	own, err := newOwnOutput(c.RunDir)
	if err != nil {
		return nil, err
	}
	if err := makePrivate(c.Root); err != nil {
		return nil, err
	}
	s.inUse = storeLock(c.Root)
	if err := s.inUse.RLock(); err != nil {
		return nil, err
	}
	if s.objects = objectsOf(c.Root, c.Environ); c.ObjectsDir != "" {
		s.objects = objectsIn(c.ObjectsDir, c.Environ)
	}
	if err := s.objects.create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.lister = lister{environ: c.Environ, objects: s.objects, own: own}
	if s.InGit() && c.RunID != "" && c.ObjectsDir == "" {
		raiseShield(s.project, s.Root)
	}
	return s, nil
}

// Close releases the store. Workspaces and trees stay for the next invocation.
func (s *Store) Close() error {
	defer lowerShield(s.Root)
	return s.inUse.Close()
}

// InGit reports whether the project is in a git repository, which workspaces
// and deliveries need.
func (s *Store) InGit() bool { return s.project != nil }

// Project returns the repository that holds the project, or nil outside git.
func (s *Store) Project() *repository { return s.project }

// Objects returns the repository in which the trees are kept.
func (s *Store) Objects() objects { return s.objects }

// needGit returns a failure that names a feature if the project is not in a git repository.
func (s *Store) needGit(what string) error {
	if s.InGit() {
		return nil
	}
	return run.Failf(run.NotARepository, "%s needs a git repository, and %q is not in one; run `git init` there", what, s.Root)
}

func storeLock(root string) *flock.Flock {
	return flock.New(filepath.Join(root, private, "trees.lock"))
}

// lockDeliveries waits until no other run is changing the repository's files, and
// keeps them from starting. Those who only read can share the lock.
func (r *repository) lockDeliveries(ctx context.Context, shared bool) (unlock func(), err error) {
	lock := flock.New(filepath.Join(r.common, "dzplan.flock"), flock.SetPermissions(0o666))
	try := lock.TryLockContext
	if shared {
		try = lock.TryRLockContext
	}
	if _, err := try(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // the lock goes with the process at the latest
}

func makePrivate(root string) error {
	ignore := filepath.Join(root, private, ".gitignore")
	if exists(ignore) {
		return nil
	}
	return atomicfile.Write(ignore, []byte("*\n"))
}

// classify makes a full disk the failure from which a run can be resumed.
func classify(err *error) {
	if *err == nil || errors.As(*err, new(*run.Failure)) {
		return
	}
	// Git gives only text, and some of its messages leave out the cause.
	for _, sign := range []string{
		syscall.ENOSPC.Error(), syscall.EDQUOT.Error(), syscall.EFBIG.Error(), "file size limit exceeded",
		"write error", "unable to write", "couldn't write", "could not write", "failed to write",
	} {
		if strings.Contains(strings.ToLower((*err).Error()), sign) {
			*err = run.Failf(run.StorageFailed, "%v", *err)
			return
		}
	}
}

// slug makes a name for a file or branch that is readable, short, and different
// for different texts even where case is ignored.
func slug(text string) string {
	return fmt.Sprintf("%.40s-%s", plain(text), digest(text)[:8])
}

func plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}), "-")
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func setOf[S ~string](names []S) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[string(name)] = true
	}
	return set
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// absent reports whether err says that there is no such file.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func writeRecord[T any](path string, record *T) error {
	return atomicfile.WriteJSON(path, stored[T]{version, record})
}

type stored[T any] struct {
	Version int `json:"version"`
	Record  *T  `json:"record"`
}

// readRecord returns nil if there is none.
func readRecord[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var s stored[T]
	if err := json.Unmarshal(data, &s); err != nil || s.Record == nil {
		return nil, run.Failf(run.JournalDamaged, "%q is damaged", path)
	}
	if s.Version > version {
		return nil, run.Failf(run.JournalDamaged, "%q is in format %d and this dzplan knows only %d; use a newer one", path, s.Version, version)
	}
	return s.Record, nil
}

// readRecords returns all the records of a directory.
func readRecords[T any](dir string) ([]*T, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !absent(err) {
		return nil, err
	}
	var records []*T
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		r, err := readRecord[T](filepath.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// removeAll is os.RemoveAll, even of read-only directories such as Go's module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // what cannot be fixed is reported below
		}
		return nil
	})
	return os.RemoveAll(dir)
}
