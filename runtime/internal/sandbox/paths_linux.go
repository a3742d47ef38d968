package sandbox

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// hasNoLink reports whether an absolute path certainly passes through no symbolic link.
// It asks the kernel once, and not for each name.
func hasNoLink(path string) bool {
	if !filepath.IsAbs(path) || strings.Contains(path, "..") {
		return false
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		return unix.Close(fd) == nil
	}
	return errors.Is(err, unix.ENOENT)
}
