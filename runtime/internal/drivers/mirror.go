package drivers

// A mirror is a directory of links to the files of a CLI's configuration directory.
// A call that runs in one has the user's login and settings, and leaves no session behind.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// linkEntries links each entry of userDir into mirror, except those that match a pattern.
func linkEntries(userDir, mirror string, except ...string) error {
	entries, _ := os.ReadDir(userDir) // there may be none
	for _, entry := range entries {
		name := entry.Name()
		excepted := slices.ContainsFunc(except, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, name) // the patterns are constants
			return matches
		})
		if excepted {
			continue
		}
		if err := os.Symlink(filepath.Join(userDir, name), filepath.Join(mirror, name)); err != nil {
			return err
		}
	}
	return nil
}

// saveLogins copies refreshed logins from a mirror to the user's directory, and returns
// a notice for each that it could not save. A CLI that saves a file by renaming replaces the link.
func saveLogins(userDir, mirror string, names ...string) (notices []string) {
	for _, name := range names {
		target := resolveLinks(filepath.Join(userDir, name))
		if err := saveIfNewer(filepath.Join(mirror, name), target); err != nil {
			notices = append(notices, fmt.Sprintf("a refreshed login was not saved to %s: %v", target, err))
		}
	}
	return notices
}

func saveIfNewer(source, target string) error {
	refreshed, sourceErr := os.Lstat(source)
	current, targetErr := os.Stat(target)
	// The user may have logged out, or logged in again, during the call.
	newer := sourceErr == nil && targetErr == nil &&
		refreshed.Mode().IsRegular() && !refreshed.ModTime().Before(current.ModTime())
	if !newer {
		return nil
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".dzplan-login-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), target)
}
