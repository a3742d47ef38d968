package runcmd

import (
	"os"
	"path/filepath"
	"slices"

	"dzplan/cmd/internal/cli"
	"dzplan/compiler/ir"
	"dzplan/runtime/run"
)

// acceptedFile returns the file, from the project root, that a value of --accept
// names. A stage of that name comes first, so "./NAME" is always the file.
func (rn *runner) acceptedFile(v *run.View, name string) (string, bool) {
	if len(v.Find(ir.Pattern(name))) > 0 {
		return "", false
	}
	// A printed command names a file from the root, and the file may be a deleted one.
	cleaned := filepath.ToSlash(filepath.Clean(name))
	if slices.ContainsFunc(v.Holds, func(h run.Hold) bool { return slices.Contains(h.Edits, cleaned) }) {
		return cleaned, true
	}
	for _, path := range []string{name, filepath.Join(rn.request.Root, name)} {
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return rn.inProject(path)
		}
	}
	return "", false
}

// inProject returns a file's path from the project root, and whether it lies there.
func (rn *runner) inProject(path string) (string, bool) {
	dir, err := cli.RealPath(filepath.Dir(path))
	if path == "" || err != nil {
		return "", false
	}
	inside, err := filepath.Rel(rn.request.Root, filepath.Join(dir, filepath.Base(path)))
	return filepath.ToSlash(inside), err == nil && filepath.IsLocal(inside)
}
