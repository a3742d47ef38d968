package git

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dzplan/runtime/internal/fsutil"
)

// ControlPaths returns what holds or leads to a checkout's refs, hooks and configuration.
func (r *Repository) ControlPaths() []string {
	return append(submoduleLinks(r.Dir, maxDepth), filepath.Join(r.Dir, ".git"), r.GitDir, r.CommonDir)
}

// HookDirs returns each directory that core.hooksPath names, at any level of the configuration.
func (r *Repository) HookDirs(ctx context.Context) (dirs []string, _ error) {
	out, err := r.Run(ctx, "config", "-z", "--type=path", "--get-all", "core.hooksPath")
	for _, path := range Records(out) {
		if path != "" && path != os.DevNull { // a Runner's own value
			dirs = append(dirs, fsutil.InDir(r.Dir, path))
		}
	}
	return dirs, err
}

// maxDepth bounds nested submodules and chains of alternates.
const maxDepth = 5

func submoduleLinks(top string, depth int) (paths []string) {
	file := filepath.Join(top, ".gitmodules")
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || depth == 0 {
		return nil
	}
	text, _ := os.ReadFile(file) // git reports one that it cannot read
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		if path := unquote(strings.TrimSpace(value)); strings.TrimSpace(name) == "path" && filepath.IsLocal(path) {
			paths = append(paths, filepath.Join(top, path, ".git"))
			paths = append(paths, submoduleLinks(filepath.Join(top, path), depth-1)...)
		}
	}
	return paths
}

// Alternates returns the directories from which the repository borrows objects.
func (r *Repository) Alternates() []string {
	return alternatesOf(filepath.Join(r.CommonDir, "objects"), maxDepth)
}

func alternatesOf(objects string, depth int) (dirs []string) {
	text, _ := os.ReadFile(filepath.Join(objects, "info", "alternates")) // most have none
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && depth > 0 {
			dir := fsutil.InDir(objects, unquote(line))
			dirs = append(append(dirs, dir), alternatesOf(dir, depth-1)...)
		}
	}
	return dirs
}

func unquote(text string) string {
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text
}
