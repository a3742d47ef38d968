package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/cmd/internal/cli"
	"dzplan/test/testenv"
)

func TestProjectRoot(t *testing.T) {
	repo := testenv.Repo(t)
	require.NoError(t, os.MkdirAll(filepath.Join(repo, "hollow", ".git"), 0o755))
	testenv.Git(t, repo, "worktree", "add", "--quiet", "linked")

	for _, tt := range []struct{ from, flag, want string }{
		{".", "", "."},
		{"hollow", "", "."},
		{"linked", "", "linked"},
		{"linked", "../hollow", "hollow"},
	} {
		t.Chdir(filepath.Join(repo, tt.from))
		root, err := cli.ProjectRoot(tt.flag)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(repo, tt.want), root, "from %s", tt.from)
	}
}
