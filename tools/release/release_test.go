//go:build linux || darwin

package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

const checkout = "../.."

func output(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// requireLibrary runs a built-in plan outside the checkout.
func requireLibrary(t *testing.T, dzplan string) {
	t.Helper()
	project := t.TempDir()
	env := testenv.Sandbox(t, testenv.Tools(t))
	output(t, project, env, dzplan, "run", "std/save", "--arg", "path=notes/a.txt", "--arg", "text=hello")
	saved, err := os.ReadFile(filepath.Join(project, "notes", "a.txt"))
	require.NoError(t, err)
	require.Equal(t, "hello", string(saved))
}

func TestInstallFromAClone(t *testing.T) {
	testenv.OnlyInCI(t)
	t.Parallel()
	// The origin holds all of the checkout that git does not ignore, committed or not.
	source, err := filepath.Abs(checkout)
	require.NoError(t, err)
	origin := testenv.Repo(t)
	clone := filepath.Join(t.TempDir(), "dzplan")
	bin := t.TempDir()
	testenv.Git(t, source, "--git-dir", filepath.Join(origin, ".git"), "--work-tree", source, "add", "--all")
	testenv.Git(t, origin, "commit", "--quiet", "--message=Import")
	testenv.Git(t, origin, "clone", "--quiet", "file://"+origin, clone)

	// Without a symbol table it links faster.
	output(t, clone, append(os.Environ(), "GOBIN="+bin), "go", "install", "-ldflags=-s", "./cmd/dzplan")
	require.NoError(t, os.RemoveAll(clone))
	requireLibrary(t, filepath.Join(bin, "dzplan"))
}

func TestTheArchiveForThisPlatform(t *testing.T) {
	testenv.OnlyInCI(t)
	t.Parallel()
	tar := testenv.Tool(t, "tar")
	// Without a release's own flags, which would compile every dependency again.
	platform := runtime.GOOS + "/" + runtime.GOARCH
	r := release{checkout: checkout, out: t.TempDir(), version: "v1.2.3", platforms: []string{platform}, log: io.Discard}
	require.NoError(t, r.build())

	name := "dzplan_v1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	archive, err := os.ReadFile(filepath.Join(r.out, name+".tar.gz"))
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(r.out, "checksums.txt"))
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name), string(sums))

	output(t, r.out, nil, tar, "-xzf", name+".tar.gz")
	unpacked := filepath.Join(r.out, name)
	for _, file := range []string{
		"LICENSE", "docs/install.md", "licenses/github.com/hashicorp/hcl/v2/LICENSE",
		"licenses/github.com/zricethezav/gitleaks/v8/LICENSE",
	} {
		require.FileExists(t, filepath.Join(unpacked, file))
	}
	programs, err := fs.Glob(os.DirFS(checkout+"/cmd"), "dzplan*")
	require.NoError(t, err)
	for _, program := range programs {
		require.Contains(t, output(t, unpacked, nil, "./"+program, "--version"), "v1.2.3")
	}
	requireLibrary(t, filepath.Join(unpacked, "dzplan"))
}

func TestZipPutsTheFilesInADirectory(t *testing.T) {
	packed, err := packZip("top", []file{{"docs/a.md", 0o644, []byte("text")}})
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	require.NoError(t, err)
	content, err := fs.ReadFile(archive, "top/docs/a.md")
	require.NoError(t, err)
	require.Equal(t, "text", string(content))
}

func TestMistakesAreRefusedBeforeBuilding(t *testing.T) {
	for want, r := range map[string]release{
		"top of the checkout":     {checkout: "."},
		`no platform "linux"`:     {checkout: checkout, platforms: []string{"linux"}},
		"part of a file's name; ": {checkout: checkout, version: "v1 -X x"},
	} {
		require.ErrorContains(t, r.build(), want)
	}
}
