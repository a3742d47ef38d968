package workdir

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"dzplan/internal/glob"
)

// Walk returns the files and links under root that globs select, entering only
// the directories that may hold one. With wholeDirectories, a glob that selects a directory
// selects all that is in it.
func Walk(ctx context.Context, root string, globs []string, wholeDirectories bool) ([]string, error) {
	if wholeDirectories {
		var widened []string
		for _, g := range globs {
			widened = append(widened, g, strings.TrimSuffix(g, "/")+"/**")
		}
		globs = widened
	}
	var names []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if path == root {
			return err
		}
		name := filepath.ToSlash(strings.TrimPrefix(path[len(root):], string(filepath.Separator)))
		switch {
		case err != nil: // a missing or unreadable directory, which git skips too
		case !d.IsDir():
			if !IsPrivate(name) && glob.Match(globs, name) {
				names = append(names, name)
			}
		case IsPrivate(name) || !glob.Overlap(globs, []string{globBelow(name)}):
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return names, err
}

// globBelow returns a glob that matches at least all that is in a directory.
func globBelow(dir string) string {
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		if strings.ContainsFunc(part, func(r rune) bool { return r > '}' || strings.ContainsRune(`*?[]{}\!:`, r) }) {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, "/") + "/*/**"
}
