//go:build unix

package workdir

import (
	"golang.org/x/sys/unix"

	"dzplan/runtime/internal/git"
)

// Lstat is os.Lstat with the time of last change, which no program can set.
func Lstat(path string) (Stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return Stamp{}, err
	}
	s := Stamp{Size: st.Size, Inode: st.Ino, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}
	s.Access = Access{Perm: uint32(st.Mode) & 0o7777, UID: int(st.Uid), GID: int(st.Gid)} //nolint:unconvert // 16 bits on macOS
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		s.Mode = git.Directory
	case unix.S_IFLNK:
		s.Mode = git.Symlink
	case unix.S_IFREG:
		s.Mode = git.Regular
		if st.Mode&unix.S_IXUSR != 0 {
			s.Mode = git.Executable
		}
	}
	return s, nil
}
