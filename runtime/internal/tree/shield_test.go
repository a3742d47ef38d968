package tree

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGitSparesAnOpenRun(t *testing.T) {
	t.Parallel()
	top := newProject(t, files{"a": "1", "sub/a": "1"})
	below := open(t, Config{Root: filepath.Join(top.Root, "sub")})
	require.NoError(t, top.again().Close(), "another run ends meanwhile")
	top.snapshot()
	before := below.snapshot()

	for _, command := range []string{"clean -fdx", "clean -fdX", "stash --all"} {
		top.put(files{".gitignore": "junk\n", "junk": "1"})
		top.git(strings.Fields(command)...)
		assert.NoFileExists(t, filepath.Join(top.Root, "junk"), command)
		assert.FileExists(t, filepath.Join(top.RunDir, pinsFile), command)
		assert.Empty(t, below.changedSince(before), command)
	}
	top.git("add", "--all")
	assert.Empty(t, top.git("status", "--porcelain"))

	require.NoError(t, top.Close())
	top.git("clean", "-fdx")
	assert.NoDirExists(t, filepath.Join(top.Root, private))
}

func TestPrivateDirectoryStaysOutOfViewWhereAllDirectoriesAreWanted(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{".gitignore": "*\n!*/\n!*.go\n"})
	require.NoError(t, p.Close())
	assert.Empty(t, p.again().git("status", "--porcelain"))
}
