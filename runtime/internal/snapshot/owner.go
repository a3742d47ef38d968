package snapshot

// A worktree lies outside its project, so a copy of the project has records that
// name the original's worktrees. A claim file beside each worktree says which record
// owns it. To any other record the worktree does not exist.

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/workdir"
)

const claimFile = workdir.PrivateDir + "-claim.json" // beside the worktree's top

// A claim names the record that owns a worktree.
type claim struct {
	Host       string          `json:"host"` // a home may be shared by machines that see different disks
	Record     effect.FileName `json:"record"`
	Inode      uint64          `json:"inode,omitempty"` // of the record's directory; a move keeps it and a copy does not
	Resumes    int             `json:"resumes,omitempty"`
	Made       time.Time       `json:"made"`
	OrphanedAt time.Time       `json:"missed,omitzero"` // when the record was first found gone
}

// readWorktree returns the record of a workspace's worktree, or nil. Its Top is
// empty unless the worktree is in one of homes and belongs to this record.
func readWorktree(runDir string, name ir.Address, homes []string) (*worktree, error) {
	file := worktreeFile(runDir, name)
	w, err := recordfile.Read[worktree](file)
	if w != nil {
		w.locate(file, homes)
	}
	return w, err
}

// readWorktrees is readWorktree for all the worktrees of a run.
func readWorktrees(runDir string, homes []string) ([]*worktree, error) {
	all, err := recordfile.ReadAll[worktree](filepath.Join(runDir, worktreesDirectory))
	for _, w := range all {
		w.locate(worktreeFile(runDir, w.Name), homes)
	}
	return all, err
}

func (s *Store) homes() []string { return WorktreeParents(s.Root, s.Environ) }

func (w *worktree) locate(record string, homes []string) {
	if filepath.IsAbs(string(w.Location)) { // as the first release wrote it
		homes = []string{""}
	}
	for _, home := range homes {
		top := filepath.Join(home, string(w.Location))
		container, err := fsutil.RealPath(filepath.Dir(top))
		if err == nil && fsutil.Exists(container) && w.owns(record, container) {
			w.Top = effect.FileName(filepath.Join(container, filepath.Base(top)))
			return
		}
	}
}

// owns reports whether the worktree in container belongs to w, which is stored in record.
func (w *worktree) owns(record, container string) bool {
	c, _ := recordfile.Read[claim](filepath.Join(container, claimFile))
	switch {
	case c == nil: // a crash left it half made or half removed
		return w.Inode == 0 || w.Inode == inodeOf(record)
	case c.Resumes > w.Resumes: // the record is a backup, and the worktree has gone on since
		return false
	case fsutil.SameFile(filepath.Dir(string(c.Record)), filepath.Dir(record)):
		return true
	case c.ownerExists(container):
		return false
	}
	return c.Inode == 0 || c.Inode == inodeOf(record) // the project has moved
}

// ownerExists reports whether the claim's record is still there, and still names the worktree.
func (c *claim) ownerExists(container string) bool {
	w, err := recordfile.Read[worktree](string(c.Record))
	if err != nil { // a record that cannot be read may own it
		return true
	}
	return w != nil && filepath.Base(filepath.Dir(string(w.Location))) == filepath.Base(container)
}

// claim ties a worktree to the place where its record is now.
func (w *worktree) claim(record string) error {
	file := filepath.Join(filepath.Dir(string(w.Top)), claimFile)
	want := claim{
		Host: hostName(), Record: effect.FileName(record), Inode: inodeOf(record), Resumes: w.Resumes, Made: w.Made.UTC(),
	}
	if c, _ := recordfile.Read[claim](file); c != nil && *c == want {
		return nil
	}
	return recordfile.Write(file, &want)
}

// renewClaims renews the claims of all the runs in a directory, which may have moved.
func renewClaims(runs string, homes []string) error {
	entries, _ := os.ReadDir(runs) // there may be none
	var err error
	for _, e := range entries {
		dir := filepath.Join(runs, e.Name())
		worktrees, _ := readWorktrees(dir, homes) // a damaged record claims nothing
		for _, w := range worktrees {
			if w.usable() {
				err = errors.Join(err, w.claim(worktreeFile(dir, w.Name)))
			}
		}
	}
	return err
}

// inodeOf returns the inode of a record's directory, or 0.
func inodeOf(record string) uint64 {
	st, _ := workdir.Lstat(filepath.Dir(record))
	return st.Inode
}

func hostName() string {
	name, _ := os.Hostname() // "" is a name too
	return name
}
