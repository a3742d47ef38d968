package modules

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dzplan/internal/lazyregexp"
)

// Limits on one module. Each compilation that uses it reads all its files.
const (
	MaxFiles = 10_000
	MaxBytes = 64 << 20
)

// The errors of [Pin.Verify].
var (
	ErrNotFetched = errors.New("it has not been fetched")
	ErrAltered    = errors.New("its files do not match the digest in " + LockFile)
)

// CacheDir returns the directory that holds the modules of the project at root.
func CacheDir(root string) string { return filepath.Join(root, ".dzplan", "modules") }

var lastWord = lazyregexp.New(`[\w-]{1,40}$`)

// Dir returns the directory of the module's files. Diagnostics show it, so it
// starts with the repository's name.
func (p Pin) Dir(root string) string {
	name := lastWord().FindString(strings.TrimRight(strings.TrimSuffix(strings.TrimRight(p.URL, "/"), ".git"), "/"))
	return filepath.Join(CacheDir(root), name+"@"+p.Commit[:16])
}

// Verify checks that the cache holds exactly the pinned files.
func (p Pin) Verify(root string) error {
	dir := p.Dir(root)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return ErrNotFetched
	}
	digest, err := Digest(dir)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrAltered, err)
	}
	if digest != p.Digest {
		return ErrAltered
	}
	return nil
}

// Digest hashes the names and contents of the files below dir. It refuses anything but
// regular files and directories, so no link leads out of a module that has been verified.
func Digest(dir string) (string, error) {
	tree := os.DirFS(dir)
	sum := sha256.New()
	remaining := int64(MaxBytes)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() || !ValidPath(name) {
			return fmt.Errorf("%q is not a regular file", name)
		}
		file, err := tree.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		content := sha256.New()
		n, err := io.Copy(content, io.LimitReader(file, remaining+1))
		remaining -= n
		if remaining < 0 {
			return fmt.Errorf("they are larger than the limit of %d MiB", MaxBytes>>20)
		}
		fmt.Fprintf(sum, "%x  %s\n", content.Sum(nil), name)
		return err
	})
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}
