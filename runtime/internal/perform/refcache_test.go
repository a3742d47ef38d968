package perform

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/git"
	"dzplan/test/testenv"
)

func TestGitIsAskedAboutRefsOnlyAfterTheyChange(t *testing.T) {
	dir := testenv.Repo(t)
	repo := git.RepositoryAt(dir, "", nil)
	var cache refCache[int]
	asked := 0
	asks := func(now time.Time) bool {
		before := asked
		answer, err := cache.get(repo, now, func() (int, error) {
			asked++
			return asked, nil
		})
		require.NoError(t, err)
		require.Equal(t, asked, answer)
		return asked > before
	}
	later := time.Now().Add(time.Hour)
	for _, change := range [][]string{
		{"commit", "--allow-empty", "--message", "One"},
		{"commit", "--allow-empty", "--message", "Two"},
		{"update-ref", "refs/remotes/origin/a/b", "HEAD"},
		{"update-ref", "refs/remotes/origin/a/b", "HEAD~"},
		{"pack-refs", "--all"},
		{"update-ref", "-d", "refs/remotes/origin/a/b"},
		{"checkout", "--detach", "HEAD~"},
	} {
		testenv.Git(t, dir, change...)
		assert.True(t, asks(later), "after %v", change)
		assert.False(t, asks(later), "again after %v", change)
	}

	// A second change within the same clock tick would leave the same stamp.
	earlier := time.Now().Add(-time.Hour)
	assert.True(t, asks(earlier))
	assert.True(t, asks(earlier))

	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(repo.GitDir, "refs", "shared")))
	assert.True(t, asks(later))
	assert.True(t, asks(later))
}
