// Package userfile finds and reads the files that a user names, which may be huge,
// or may be directories, pipes or devices.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"dzplan/internal/limits"
)

// Read reads no more of a file than it takes to see that it is too large for a
// plan. It does not open a pipe or device, which might never end.
func Read(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	return readUpToLimit(name)
}

// ReadStream reads what may be a pipe, and refuses more than a plan may hold.
func ReadStream(name string) ([]byte, error) {
	data, err := readUpToLimit(name)
	if len(data) > limits.FileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limits.FileSize>>20)
	}
	return data, err
}

func readUpToLimit(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limits.FileSize+1))
}

// Ancestors returns dir and the directories above it, nearest first.
func Ancestors(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// Inside reports whether a path leads to root or below it, once symbolic links are
// followed as far as it exists. Root must be absolute and free of links.
func Inside(root, path string) bool {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return false
		}
		path = filepath.Join(dir, path)
	}
	for _, above := range Ancestors(filepath.Clean(path)) {
		if resolved, err := filepath.EvalSymlinks(above); err == nil {
			relative, err := filepath.Rel(root, resolved)
			return err == nil && filepath.IsLocal(relative)
		}
	}
	return false
}

// Root returns the top of the checkout that dir is in, or else dir. Like git, it
// goes by a .git file, or a .git directory with a HEAD.
func Root(dir string) string {
	for _, above := range Ancestors(dir) {
		for _, mark := range []string{".git", filepath.Join(".git", "HEAD")} {
			if info, err := os.Stat(filepath.Join(above, mark)); err == nil && !info.IsDir() {
				return above
			}
		}
	}
	return dir
}
