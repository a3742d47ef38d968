//go:build !darwin

package fsutil

func cloneFile(_, _ string) bool { return false }
