//go:build !linux

package sandbox

func hasNoLink(string) bool { return false }
