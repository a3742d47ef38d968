package fsutil

import "golang.org/x/sys/unix"

// cloneFile reports whether it made target as a copy that shares source's blocks.
func cloneFile(source, target string) bool {
	return unix.Clonefile(source, target, unix.CLONE_NOFOLLOW) == nil
}
