package snapshot_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
)

func TestGitCleanKeepsAnOpenRun(t *testing.T) {
	t.Parallel()
	top := projecttest.New(t, projecttest.Files{"a": "1", "sub/a": "1"})
	below := projecttest.Open(t, snapshot.Config{Root: filepath.Join(top.Root, "sub")})
	top.ProtectFromGitClean(t.Context())
	below.ProtectFromGitClean(t.Context())
	require.NoError(t, top.Reopen().Close(), "another run ends meanwhile")
	top.MustSnapshot()
	before := below.MustSnapshot()

	for _, command := range []string{"clean -fdx", "clean -fdX", "stash --all"} {
		top.Put(projecttest.Files{".gitignore": "junk\n", "junk": "1"})
		top.Git(strings.Fields(command)...)
		assert.NoFileExists(t, filepath.Join(top.Root, "junk"), command)
		assert.FileExists(t, filepath.Join(top.RunDir, snapshot.PinsFile), command)
		assert.Empty(t, below.ChangedSince(before), command)
	}
	top.Git("add", "--all")
	assert.Empty(t, top.Git("status", "--porcelain"))

	require.NoError(t, top.Close())
	top.Git("clean", "-fdx")
	assert.NoDirExists(t, filepath.Join(top.Root, workdir.PrivateDir))
}

func TestPrivateDirectoryStaysIgnoredWhenGitignoreIncludesAllDirectories(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{".gitignore": "*\n!*/\n!*.go\n"})
	p.ProtectFromGitClean(t.Context())
	assert.Empty(t, p.Git("status", "--porcelain"))
}
