package snapshot

// Worktrees lie outside their project, so deleting the project leaves them behind.
// Each has a claim file that names its record in the run's directory, and is an
// orphan once that record is gone.
//
// The project may only have moved, or be on a disk that is unplugged. An unchanged
// orphan is removed at once, since a resume would make it again. One with edits may
// hold their only copy, so it is kept for orphanGrace.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

const (
	claimFile      = workdir.PrivateDir + "-claim.json" // beside the worktree's top
	deletingSuffix = ".swept"
	orphanGrace    = 30 * 24 * time.Hour
)

// A claim names the record that owns a worktree.
type claim struct {
	Host       string          `json:"host"` // a home may be shared by machines that see different disks
	Record     effect.FileName `json:"record"`
	Made       time.Time       `json:"made"`
	OrphanedAt time.Time       `json:"missed,omitzero"` // when the record was first found gone
}

// claim ties a worktree to the place where its record is now.
func (w *worktree) claim(record string) error {
	file := filepath.Join(filepath.Dir(string(w.Top)), claimFile)
	want := claim{Host: hostName(), Record: effect.FileName(record), Made: w.Made}
	c, _ := recordfile.Read[claim](file)
	if c != nil && c.Host == want.Host && c.Record == want.Record && c.OrphanedAt.IsZero() {
		return nil
	}
	return recordfile.Write(file, &want)
}

// renewClaims renews the claims of all the runs in a directory, which may have moved.
func renewClaims(runs string) error {
	entries, _ := os.ReadDir(runs) // there may be none
	var err error
	for _, e := range entries {
		dir := filepath.Join(runs, e.Name())
		// A damaged record claims nothing.
		worktrees, _ := recordfile.ReadAll[worktree](filepath.Join(dir, worktreesDirectory))
		for _, w := range worktrees {
			if w.usable() {
				err = errors.Join(err, w.claim(worktreeFile(dir, w.Name)))
			}
		}
	}
	return err
}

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
	_, err := os.Lstat(string(c.Record))
	orphan := fsutil.IsNotExist(err)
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

func hostName() string {
	name, _ := os.Hostname() // "" is a name too
	return name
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
