package snapshot

// Worktrees lie outside their project, so deleting it leaves them behind. Each
// names the record that it belongs to, and is an orphan once that is gone.
//
// The project may only have moved, or be on a disk that is unplugged. An orphan
// that is as it was made goes at once, since a resume would make it again. One
// with edits may be their only copy, and is given time to be claimed.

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

// A claim says whose a worktree is.
type claim struct {
	Host       string          `json:"host"` // a home may be shared by machines that see different disks
	Record     effect.FileName `json:"record"`
	Made       time.Time       `json:"made"`
	OrphanedAt time.Time       `json:"missed,omitzero"` // when the record was first found gone
}

// claim ties a worktree to the place where its record is now.
func (w *worktree) claim(record string) error {
	file, want := filepath.Join(filepath.Dir(string(w.Top)), claimFile), claim{Host: hostName(), Record: effect.FileName(record), Made: w.Made}
	if c, _ := recordfile.Read[claim](file); c != nil && c.Host == want.Host && c.Record == want.Record && c.OrphanedAt.IsZero() {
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
		worktrees, _ := recordfile.ReadAll[worktree](filepath.Join(dir, worktreesDirectory)) // a damaged record claims nothing
		for _, w := range worktrees {
			if w.usable() {
				err = errors.Join(err, w.claim(worktreeFile(dir, w.Name)))
			}
		}
	}
	return err
}

// removeOrphans removes the orphans in some directories of worktrees. One that resists is
// another project's trouble, and is left for the next time.
func removeOrphans(homes []string, now time.Time) {
	for _, home := range homes {
		entries, _ := os.ReadDir(home)
		for _, e := range entries {
			container := filepath.Join(home, e.Name())
			// To a project that comes back, half a worktree would pass for one with deletions.
			if strings.HasSuffix(container, containerSuffix) && expired(container, now) && os.Rename(container, container+deletingSuffix) == nil {
				container += deletingSuffix
			}
			if strings.HasSuffix(container, containerSuffix+deletingSuffix) {
				_ = fsutil.RemoveAll(container)
			}
		}
	}
}

// expired reports whether a worktree may go, and starts or stops its days of grace.
func expired(container string, now time.Time) bool {
	file := filepath.Join(container, claimFile)
	c, _ := recordfile.Read[claim](file)
	if c == nil || c.Host != hostName() {
		return false
	}
	_, err := os.Lstat(string(c.Record))
	switch orphan, known := fsutil.IsNotExist(err), !c.OrphanedAt.IsZero(); {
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
