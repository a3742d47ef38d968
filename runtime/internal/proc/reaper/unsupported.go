//go:build !linux && !darwin

package reaper

import "errors"

// InfoOf describes a running process.
func InfoOf(int) (ProcessInfo, error) { return ProcessInfo{}, errors.ErrUnsupported }
