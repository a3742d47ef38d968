package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many links a path may pass through, as on Linux.
const maxLinks = 40

// within reports whether a clean path is dir or inside it, by spelling alone.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// contains reports whether a path is dir or inside it, once links are followed.
func contains(dir, path string) bool {
	return dir != "" && path != "" && within(realPath(path), realPath(dir))
}

func realPath(path string) string {
	resolved, _, _ := resolve(path, nil)
	return resolved
}

// A link is a symbolic link and its text.
type link struct{ path, target string }

var errUntrustedLink = errors.New("a confined stage could have made that link, so name its target")

// resolve returns the real path of an absolute one, whose end may be missing, and the
// links on the way. It fails at a link inside one of the untrusted directories.
func resolve(path string, untrusted []string) (resolved string, links []link, _ error) {
	if hasNoLink(path) {
		return filepath.Clean(path), nil, nil
	}
	resolved = "/"
	rest := strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		if next == resolved {
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if len(links) == maxLinks {
			return path, nil, fmt.Errorf("%s passes through too many symbolic links", path)
		}
		if slices.ContainsFunc(untrusted, func(dir string) bool { return within(resolved, dir) }) {
			return path, nil, fmt.Errorf("%s passes through the symbolic link %s; %w", path, next, errUntrustedLink)
		}
		links = append(links, link{next, target})
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, links, nil
}

// searchPath returns the absolute directories of PATH.
func searchPath(e env) []string { return absolute(filepath.SplitList(e.get("PATH"))) }

func absolute(paths []string) []string {
	var kept []string
	for _, path := range paths {
		if filepath.IsAbs(path) {
			kept = append(kept, filepath.Clean(path))
		}
	}
	return kept
}

// specialFiles returns what is neither a file nor a directory below dirs, with each link's target.
func specialFiles(dirs []string) map[string]string {
	found := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil, entry.Type().IsRegular():
			case entry.IsDir():
				_ = os.Chmod(path, 0o700) // or a directory that cannot be listed would hide its links
			default:
				found[path], _ = os.Readlink(path)
			}
			return nil
		})
	}
	return found
}
