// Package testenv gives tests what they need from the machine: outside tools,
// golden files and git repositories.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Updating reports whether tests should rewrite their expected output, which
// DZPLAN_UPDATE=1 asks for.
func Updating() bool { return os.Getenv("DZPLAN_UPDATE") == "1" }

// Missing skips a test for want of something. In CI, where everything is
// installed, it fails the test instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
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
