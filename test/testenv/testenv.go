// Package testenv provides what tests need from the machine: external tools,
// built programs, golden files and git repositories.
package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Updating reports whether tests should rewrite their expected output, which
// DZPLAN_UPDATE=1 asks for.
func Updating() bool { return os.Getenv("DZPLAN_UPDATE") == "1" }

// Missing skips a test that needs something this machine lacks. In CI, where everything is
// installed, it fails the test instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// OnlyInCI skips a slow test, unless CI is set.
func OnlyInCI(t testing.TB) {
	t.Helper()
	if os.Getenv("CI") == "" {
		t.Skip("this test is slow; set CI=true to run it")
	}
}

// Tool returns the path of a program on PATH, or calls [Missing].
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "this test needs %s on PATH", name)
	}
	return path
}

// Bubblewrap returns the path of bwrap, or calls [Missing] if it is not installed or cannot start.
func Bubblewrap(t testing.TB) string {
	t.Helper()
	path := Tool(t, "bwrap")
	if out, err := exec.Command(path, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true").CombinedOutput(); err != nil {
		Missing(t, "this test needs bubblewrap to start: %s", out)
	}
	return path
}

// Golden compares got with the file at path, or writes it there if [Updating].
func Golden[T ~string | ~[]byte](t testing.TB, path string, got T) {
	t.Helper()
	if Updating() {
		WriteFile(t, path, string(got))
		return
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err, "DZPLAN_UPDATE=1 writes it")
	require.Equal(t, string(want), string(got), "%s differs; DZPLAN_UPDATE=1 rewrites it", path)
}

// WriteFile writes a file and the directories that lead to it. A file that starts
// with "#!" is made executable.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// Build compiles a main package and returns the path of the program, which is
// alone in its directory.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	DependOnSource(t)
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	// Unlike go build, go run keeps what it links in the build cache.
	out, err := exec.Command("go", "run", "-buildvcs=false", "-exec", "cp", pkg, program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

// DependOnSource keeps `go test` from reusing a cached result after any file of the
// module has changed. Its cache knows what a test imports or opens, but not what a
// child process such as `go build` reads, so this opens each directory.
func DependOnSource(t testing.TB) {
	t.Helper()
	require.NoError(t, openSourceOnce())
}

var openSourceOnce = sync.OnceValue(func() error {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
})
