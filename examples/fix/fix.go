// Package fix holds the example that `dzplan demo` runs: a plan, scripted
// replies for it, and a small Go project whose test fails.
package fix

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// The underscore keeps the project's failing test out of this module's tests.
//
//go:embed fix.plan.hcl fix.mock.hcl all:_project
var files embed.FS

// Write puts the project, the plan and the replies into an existing directory.
func Write(dir string) error {
	names, err := fs.Glob(files, "_project/*")
	if err != nil {
		return err
	}
	for _, name := range append(names, "fix.plan.hcl", "fix.mock.hcl") {
		content, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if path.Ext(name) == ".sh" {
			mode = 0o755
		}
		if err := os.WriteFile(filepath.Join(dir, path.Base(name)), content, mode); err != nil {
			return err
		}
	}
	// A directory with a go.mod of its own cannot be embedded.
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module stats\n\ngo 1.21\n"), 0o644)
}
