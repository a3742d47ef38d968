package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/git"
)

// Access is what a git tree does not record of a file or directory. Its JSON is a stored format.
type Access struct {
	Perm uint32 `json:"perm"` // as for chmod(2)
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
}

// AccessByPath holds the Access of files, and of directories under their names with a final slash.
type AccessByPath map[effect.FileName]Access

// ReadAccess returns the Access of the files that changes replace or delete, and of
// the directories that a deletion may remove. A renamed file is also listed under its new name.
func ReadAccess(dir string, changes []git.Change) AccessByPath {
	found := AccessByPath{}
	deleted := map[git.Entry]Access{}
	for _, c := range changes {
		st, err := Lstat(filepath.Join(dir, c.Path))
		if err != nil || !c.Old.Exists() {
			continue
		}
		found[effect.FileName(c.Path)] = st.Access
		if c.New.Exists() {
			continue
		}
		if st.Size > 0 { // empty files are all alike
			deleted[c.Old] = st.Access
		}
		found.AddParents(dir, c.Path)
	}
	for _, c := range changes {
		if access, ok := deleted[c.New]; ok && !c.Old.Exists() {
			found[effect.FileName(c.Path)] = access
		}
	}
	return found
}

// AddParents adds the directories on the way from dir to a file.
func (a AccessByPath) AddParents(dir, name string) {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		key := effect.FileName(parent + "/")
		if _, ok := a[key]; ok {
			return
		}
		if st, err := Lstat(filepath.Join(dir, parent)); err == nil {
			a[key] = st.Access
		}
	}
}

// CopyFor copies from another map the entries of the files that changes write, and of their directories.
func (a AccessByPath) CopyFor(from AccessByPath, changes []git.Change) {
	for _, c := range changes {
		for name := c.Path; c.New.Exists() && name != "./"; name = path.Dir(path.Clean(name)) + "/" {
			if access, ok := from[effect.FileName(name)]; ok {
				a[effect.FileName(name)] = access
			}
		}
	}
}

// IsUsual reports whether a file has the permissions of a common umask, and the owner of its project.
func (a Access) IsUsual(project Access) bool {
	perm := a.Perm &^ 0o020
	return (perm == 0o644 || perm == 0o755) && a.UID == project.UID && a.GID == project.GID
}

func (a Access) executable() bool { return a.Perm&0o100 != 0 }

// withMode sets or clears the executable bits to match a git mode.
func (a Access) withMode(m git.Mode) Access {
	switch {
	case m == git.Regular && a.executable():
		a.Perm &^= 0o111
	case m == git.Executable && !a.executable():
		a.Perm |= 0o100 | a.Perm&0o444>>2
	}
	return a
}

func (a Access) fileMode() fs.FileMode {
	mode := fs.FileMode(a.Perm).Perm()
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if a.Perm&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// accessFor returns the Access that the new side of a change should have, if it is not the default.
func accessFor(root *os.Root, c git.Change, known AccessByPath) (Access, bool) {
	earlier, isKnown := known[effect.FileName(c.Path)]
	now, err := Lstat(filepath.Join(root.Name(), c.Path))
	if err != nil || now.Mode.IsFile() != c.New.Mode.IsFile() {
		// A link's permissions say nothing about a file's.
		return earlier.withMode(c.New.Mode), isKnown && (err != nil || earlier != now.Access)
	}
	// Permissions that a person has set since are kept. Usual ones are more likely
	// those of a program that made the file anew, as git does.
	project, _ := Lstat(root.Name())
	if isKnown && (earlier.withMode(now.Mode) == now.Access || now.IsUsual(project.Access) && !earlier.IsUsual(project.Access)) {
		return earlier.withMode(c.New.Mode), true
	}
	return now.withMode(c.New.Mode), true
}

// setOwner changes as much of a file's ownership as this user may, and reports whether that was all.
func setOwner(root *os.Root, name string, a Access) bool {
	if root.Lchown(name, a.UID, a.GID) == nil {
		return true
	}
	_ = root.Lchown(name, -1, a.GID) // only root can give a file away
	return false
}

// setAccess sets the owner first, since that clears the set-ID bits.
func setAccess(root *os.Root, name string, a Access) error {
	if !setOwner(root, name, a) {
		a.Perm &^= 0o6000 // they would grant another user's rights than before
	}
	return root.Chmod(name, a.fileMode())
}

// inheritOwner gives what root has just created to the owner of its directory, who
// could otherwise not edit it.
func inheritOwner(root *os.Root, name string) {
	if os.Geteuid() != 0 {
		return
	}
	if parent, err := Lstat(filepath.Join(root.Name(), path.Dir(name))); err == nil && parent.UID != 0 {
		setOwner(root, name, parent.Access)
	}
}

// makeDirectory makes a directory and its parents, each with its known Access.
func makeDirectory(root *os.Root, name string, known AccessByPath) error {
	if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirectory(root, path.Dir(name), known); err != nil {
		return err
	}
	if err := root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if access, ok := known[effect.FileName(name+"/")]; ok {
		access.Perm |= 0o700 // files are about to be written there
		return setAccess(root, name, access)
	}
	inheritOwner(root, name)
	return nil
}

// Unreadable reports whether permissions keep this user from seeing that a file exists.
func Unreadable(dir, name string) bool {
	_, err := Lstat(filepath.Join(dir, name))
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		f, err := os.Open(filepath.Join(dir, parent))
		if err != nil {
			return errors.Is(err, fs.ErrPermission)
		}
		_ = f.Close() // nothing was written
	}
	return false
}
