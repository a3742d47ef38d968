package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/internal/sourcetext"
)

// IsPlanName reports whether a file is named as a plan is.
func IsPlanName(path string) bool {
	return slices.ContainsFunc([]string{".plan.hcl", ".plan.cue", ".plan.json"}, func(s string) bool {
		return sourcetext.HasSuffix(path, s)
	})
}

// IsTestName reports whether a file is named as a plan's tests are.
func IsTestName(path string) bool { return sourcetext.HasSuffix(path, ".test.hcl") }

// FindFiles returns, sorted, the files in and below dir whose names are wanted.
// It skips .git, .dzplan, node_modules and what git ignores, unless dir itself
// is such a directory.
func FindFiles(dir string, wanted func(name string) bool) ([]string, error) {
	found, ok := listedByGit(dir)
	if ok {
		return existing(dir, found, wanted), nil
	}
	found, err := listedOnDisk(dir, math.MaxInt)
	return existing(dir, found, wanted), err
}

// ProjectPlans returns the plans of the project at root. Outside git, root is just
// the working directory, which may be a whole home directory, so the search is
// shallow and skips what it cannot read.
func ProjectPlans(root string) []string { return ProjectFiles(root, IsPlanName) }

// ProjectFiles is like [ProjectPlans], for the files whose names are wanted.
func ProjectFiles(root string, wanted func(name string) bool) []string {
	const depth = 3
	if isSmallAndLacks(root, wanted) {
		return nil
	}
	found, ok := listedByGit(root)
	if !ok {
		found, _ = listedOnDisk(root, depth)
	}
	return existing(root, found, wanted)
}

// isSmallAndLacks reports whether dir is small and has no wanted file, ignored or not.
// That saves starting git. For a larger directory it returns false without reading the rest.
func isSmallAndLacks(dir string, wanted func(name string) bool) bool {
	const maxDirectories = 40
	entriesLeft := 1000
	directories := []string{"."}
	for i := 0; i < len(directories); i++ {
		entries, ok := readSmallDir(filepath.Join(dir, directories[i]), entriesLeft)
		if !ok {
			return false
		}
		entriesLeft -= len(entries)
		for _, entry := range entries {
			name := path.Join(directories[i], entry.Name())
			if !entry.IsDir() && wanted(name) {
				return false
			}
			if entry.IsDir() && !isSkipped(entry.Name()) {
				directories = append(directories, name)
			}
		}
		if len(directories) > maxDirectories {
			return false
		}
	}
	return true
}

// readSmallDir reports false, without reading the rest, for a directory with more than limit entries.
func readSmallDir(dir string, limit int) (entries []fs.DirEntry, ok bool) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	for len(entries) <= limit {
		more, err := f.ReadDir(limit + 1 - len(entries))
		entries = append(entries, more...)
		if err != nil {
			return entries, errors.Is(err, io.EOF)
		}
	}
	return nil, false
}

func existing(dir string, found []string, wanted func(name string) bool) []string {
	var files []string
	for _, name := range found {
		// Where a disk or archive has no place for a file's attributes, macOS puts them in ._NAME.
		if !wanted(name) || strings.HasPrefix(filepath.Base(name), "._") ||
			slices.ContainsFunc(strings.Split(name, "/"), isSkipped) {
			continue
		}
		file := filepath.Join(dir, filepath.FromSlash(name))
		if info, err := os.Stat(file); err == nil && !info.IsDir() { // git lists deleted files too
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func isSkipped(directory string) bool {
	return directory == ".git" || directory == ".dzplan" || directory == "node_modules"
}

// listedByGit reports false if there is no git, no repository, or nothing in
// dir that git does not ignore.
func listedByGit(dir string) ([]string, bool) {
	out, err := Git(context.Background(), dir, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil || len(out) == 0 {
		return nil, false
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), true
}

// listedOnDisk returns all that it could read, and an error for the rest.
func listedOnDisk(dir string, depth int) (names []string, unread error) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			unread = errors.Join(unread, Usagef("searching %s: %w", filepath.Join(dir, name), withoutPath(err)))
		case !entry.IsDir():
			names = append(names, name)
		case name != "." && (isSkipped(entry.Name()) || strings.Count(name, "/") >= depth):
			return fs.SkipDir
		}
		return nil
	})
	return names, unread
}
