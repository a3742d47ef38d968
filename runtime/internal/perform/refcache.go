package perform

// Every call asks for HEAD, and twice for the remote-tracking branches. Starting git for
// each would be most of what a call costs us, so an answer is kept while the files in
// which git stores refs have the same stamps.

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dzplan/runtime/internal/git"
	"dzplan/runtime/internal/workdir"
)

// A refCache keeps the answer to one question about a repository's refs.
type refCache[T any] struct {
	mu     sync.Mutex
	stamps refStamps // nil if there is no answer
	answer T
}

// get returns the last answer if no ref has changed since, and otherwise calls ask.
func (c *refCache[T]) get(repo *git.Repository, now time.Time, ask func() (T, error)) (T, error) {
	stamps := stampRefs(repo, now)
	c.mu.Lock()
	answer := c.answer
	current := stamps != nil && maps.Equal(stamps, c.stamps)
	c.mu.Unlock()
	if current {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stamps = stamps
		c.answer = answer
	}
	return answer, err
}

// refStamps has the stamps of the files that hold refs, by path.
type refStamps map[string]workdir.Stamp

// maxRefFiles is about as many files as can be stamped in the time that git takes to start.
const maxRefFiles = 500

// stampRefs returns nil if a change of a ref might not change the stamps.
func stampRefs(repo *git.Repository, now time.Time) refStamps {
	stamps := refStamps{}
	for _, dir := range slices.Compact([]string{repo.GitDir, repo.CommonDir}) {
		for _, name := range []string{"HEAD", "packed-refs", "refs", "reftable"} {
			if !stamps.add(filepath.Join(dir, name), now) {
				return nil
			}
		}
	}
	return stamps
}

func (stamps refStamps) add(path string, now time.Time) (ok bool) {
	stamp, err := workdir.Lstat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	if stamp.Mode == git.Symlink || !stamp.StableAt(now) {
		return false
	}
	stamps[path] = stamp
	if stamp.Mode != git.Directory {
		return true
	}
	entries, err := os.ReadDir(path)
	if err != nil || len(stamps)+len(entries) > maxRefFiles {
		return false
	}
	for _, entry := range entries {
		if !stamps.add(filepath.Join(path, entry.Name()), now) {
			return false
		}
	}
	return true
}
