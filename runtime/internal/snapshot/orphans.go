package snapshot

// Worktrees lie outside their project, so deleting the project leaves them behind.
// Each has a claim file that names its record in the run's directory, and is an
// orphan once that record is gone or names another worktree.
//
// The project may only have moved, or be on a disk that is unplugged. An unchanged
// orphan is removed at once, since a resume would make it again. One with edits may
// hold their only copy, so it is kept for orphanGrace.

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

const (
	deletingSuffix = ".swept"
	orphanGrace    = 30 * 24 * time.Hour
)

// removeOrphans removes the expired orphans in some directories of worktrees. It
// ignores errors, which concern another project: the next call tries again.
func removeOrphans(homes []string, now time.Time) {
	for _, home := range homes {
		entries, _ := os.ReadDir(home)
		for _, e := range entries {
			container := filepath.Join(home, e.Name())
			// Rename it first: if the project comes back, a half-removed worktree must not
			// look like one in which files were deleted.
			if strings.HasSuffix(container, containerSuffix) && expired(container, now) &&
				os.Rename(container, container+deletingSuffix) == nil {
				container += deletingSuffix
			}
			if strings.HasSuffix(container, containerSuffix+deletingSuffix) {
				_ = fsutil.RemoveAll(container)
			}
		}
	}
}

// expired reports whether a worktree may be removed. It also starts or cancels the grace period.
func expired(container string, now time.Time) bool {
	file := filepath.Join(container, claimFile)
	c, _ := recordfile.Read[claim](file)
	if c == nil || c.Host != hostName() {
		return false
	}
	orphan := !c.ownerExists(container)
	known := !c.OrphanedAt.IsZero()
	switch {
	case orphan && known:
		return now.Sub(c.OrphanedAt) > orphanGrace
	case orphan && !changedSince(container, c.Made):
		return true
	case orphan:
		c.OrphanedAt = now
	case known:
		c.OrphanedAt = time.Time{}
	default:
		return false
	}
	_ = recordfile.Write(file, c)
	return false
}

// changedSince reports whether a worktree's files, or its list of them, may have
// changed. What git does to its own directory does not count.
func changedSince(container string, t time.Time) (changed bool) {
	_ = filepath.WalkDir(container, func(path string, d fs.DirEntry, walkErr error) error {
		switch st, err := workdir.Lstat(path); {
		case walkErr == nil && (path == container || d.Name() == claimFile):
		case walkErr == nil && d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case walkErr != nil || err != nil || st.Changed > t.UnixNano():
			changed = true
			return fs.SkipAll
		}
		return nil
	})
	return changed
}
