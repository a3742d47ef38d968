package lsp

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dzplan/internal/atomicfile"
	"dzplan/stdlib"
)

// builtinCopy returns a read-only copy of a built-in plan in the user's cache,
// since an editor can open only files. The directory is named for the content, so
// two versions of dzplan do not disturb each other.
func builtinCopy(name string) (string, error) {
	content, err := fs.ReadFile(stdlib.Plans(), name)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "dzplan", fmt.Sprintf("%.6x", sha256.Sum256(content)), filepath.FromSlash(name))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	if err := atomicfile.Write(path, content); err != nil {
		return "", err
	}
	return path, os.Chmod(path, 0o444)
}
