package local

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dzplan/runtime/internal/journal"
	"dzplan/runtime/run"
)

// A lock makes its holder a run's one writer. The kernel frees it when the
// holder dies, so there is never a stale one to clear.
//
// It is two file locks. Writers compete for the first. The winner then waits
// for the second, which is the one that readers probe, so a probe can delay a
// writer for an instant but never make it think that the run is taken.
type lock struct{ writer, alive *flock.Flock }

const (
	writerLock = "writer.lock"
	aliveLock  = "alive.lock"

	// A child shares its parent's locks between fork and exec, so those of a
	// dzplan that is killed just then outlive it for a moment.
	lockGrace = 300 * time.Millisecond
	lockRetry = 20 * time.Millisecond
)

func acquire(dir, id string) (*lock, error) {
	l := &lock{flock.New(filepath.Join(dir, writerLock)), flock.New(filepath.Join(dir, aliveLock))}
	won, err := l.writer.TryLock()
	for waited := time.Duration(0); !won && err == nil && waited < lockGrace; waited += lockRetry {
		time.Sleep(lockRetry)
		won, err = l.writer.TryLock()
	}
	if won {
		err = l.alive.Lock()
	}
	switch {
	case err != nil:
		l.release()
		return nil, journal.StorageError(err)
	case !won:
		return nil, errLocked(id)
	}
	return l, nil
}

func errLocked(id string) error {
	return run.Failf(run.RunLocked, "another process is working on run %s", id)
}

func (l *lock) release() {
	// Closing cannot fail in a way that leaves a lock held.
	_ = l.alive.Close()
	_ = l.writer.Close()
}

// isAlive reports whether some process holds the lock of the run in dir.
func isAlive(dir string) bool { return isLocked(filepath.Join(dir, aliveLock)) }

func isLocked(file string) bool {
	probe := flock.New(file, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}
