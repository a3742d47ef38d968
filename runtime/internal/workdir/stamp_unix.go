//go:build unix

package workdir

import (
	"golang.org/x/sys/unix"

	"dzplan/runtime/internal/git"
)

// Lstat is os.Lstat with the time of last change, which no program can set.
func Lstat(path string) (Stamp, error) { return lstatAt(unix.AT_FDCWD, path) }

// lstatIn gets the stamps of files in dir, which ends with a slash. An error leaves the zero stamp; see [Unreadable].
// It opens dir if it can, so that the kernel need not look up its path for each file.
func lstatIn(stamps []Stamp, dir string, files []string) {
	at, prefix := unix.AT_FDCWD, dir
	if len(files) > 2 {
		if fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(fd)
			at, prefix = fd, ""
		}
	}
	for i, file := range files {
		stamps[i], _ = lstatAt(at, prefix+file)
	}
}

func lstatAt(dir int, path string) (Stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, path, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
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
