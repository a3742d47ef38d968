package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dzplan/internal/atomicfile"
	"dzplan/internal/spell"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/validate"
	"dzplan/runtime/run"
)

// A directory is a run as it is on disk. A run exists once its journal has a
// record; until then its id is free, even if the directory exists.
type directory struct {
	host    *Host
	id, dir string
	reader  *journal.Reader
	history history.History
	pin     journal.Pin
	lock    *lock // nil for a reader
}

// Dir returns the directory of the run with that id.
func (h *Host) Dir(id string) string { return filepath.Join(h.runsDir(), id) }

// Journal returns the file that holds the records of the run with that id.
func (h *Host) Journal(id string) string { return filepath.Join(h.Dir(id), journal.Name) }

func (h *Host) runsDir() string { return filepath.Join(h.root, ".dzplan", "runs") }

func (h *Host) directory(id string) (*directory, error) {
	if err := validate.ID(id); err != nil {
		return nil, err
	}
	dir := h.Dir(id)
	return &directory{host: h, id: id, dir: dir, reader: journal.NewLazyReader(dir), history: history.History{Dir: dir}}, nil
}

// freeID makes up an id for a run of a plan.
func (h *Host) freeID(plan string) string {
	for tries := 0; ; tries++ {
		id := validate.NewID(plan, 2+tries/16) // longer once the short ones run out
		if _, err := os.Lstat(h.Dir(id)); err != nil {
			return id
		}
	}
}

// create returns the locked directory of a new run. If id is "", it picks a free one.
func (h *Host) create(id, plan string) (*directory, error) {
	for id == "" {
		f, err := h.create(h.freeID(plan), plan)
		failure, ok := errors.AsType[*run.Failure](err)
		if !ok || failure.Reason != run.RunExists && failure.Reason != run.RunLocked {
			return f, err
		}
	}
	f, err := h.directory(id)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(h.hideFromGit(), atomicfile.MakeDir(f.dir)); err != nil {
		return nil, journal.StorageError(err)
	}
	f.lock, err = acquire(f.dir, id)
	if readErr := f.reader.Read(f.history.Add); f.history.Begun() || readErr != nil {
		err = run.Failf(run.RunExists, "run %s already exists", id)
	} else if err == nil && h.holdsWork(id) {
		err = h.notFound(id)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

// hideFromGit has .dzplan ignore itself, which leaves the user's files alone.
func (h *Host) hideFromGit() error {
	path := filepath.Join(h.root, ".dzplan", ".gitignore")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(path, []byte("*\n"))
}

// existing returns the directory of a run that seems to exist, not yet read.
func (h *Host) existing(id string) (*directory, error) {
	f, err := h.directory(id)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(h.Journal(id)); errors.Is(err, fs.ErrNotExist) && !h.holdsWork(id) {
		return nil, h.notFound(id)
	}
	return f, nil
}

// holdsWork reports whether a run's directory has what only a run that has begun can have left there.
func (h *Host) holdsWork(id string) bool {
	return slices.ContainsFunc([]string{"patches", "deliveries", "workspaces"}, func(name string) bool {
		return fsutil.Exists(filepath.Join(h.Dir(id), name))
	})
}

// notFound returns the error for an id that has no journal, or one without a record.
func (h *Host) notFound(id string) error {
	if h.holdsWork(id) {
		return run.Failf(run.JournalDamaged, "%s is missing or empty, but the run's patches or worktrees are still there; "+
			"take what you need, then remove them with `dzplan clean %s --force`", h.Journal(id), id)
	}
	ids, _ := h.List() // only for a hint
	detail := "there is no run " + id + " in " + h.root
	if hint := spell.Hint(id, ids); hint != "" {
		detail += "; " + hint
	}
	return run.Failf(run.RunNotFound, "%s", detail)
}

// reopen returns the locked directory of a run that exists.
func (h *Host) reopen(id string) (*directory, error) {
	f, err := h.existing(id)
	if err != nil {
		return nil, err
	}
	f.lock, err = acquire(f.dir, id)
	if err == nil {
		err = h.load(f, f.history.Add)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

// load passes a run's unread records to add, and then reads its current pin.
func (h *Host) load(f *directory, add func(history.Record) error) (err error) {
	if err := f.reader.Read(add); err != nil {
		return err
	}
	if !f.history.Begun() {
		return h.notFound(f.id)
	}
	f.history.FormerDirs = f.reader.FormerDirs()
	if f.pin.Program == nil || f.pin.Program.Digest != f.history.Digest {
		f.pin, err = journal.ReadPin(f.dir, f.history.Digest)
	}
	return err
}

func (f *directory) release() {
	if f.lock != nil {
		f.lock.release()
		f.lock = nil
	}
}

// storedPath returns a path as a run stores it: relative if it is in the project, which may move.
func (h *Host) storedPath(path string) string {
	if path == "" {
		return ""
	}
	path, _ = filepath.Abs(path) // fails only if there is no working directory
	if relative, err := filepath.Rel(h.root, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// absolutePath undoes storedPath.
func (h *Host) absolutePath(stored string) string {
	if stored == "" || filepath.IsAbs(stored) {
		return stored
	}
	return filepath.Join(h.root, stored)
}
