package tree

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/test/testenv"
)

func TestWorktreesOfADeletedProjectAreSwept(t *testing.T) {
	t.Parallel()
	state := []string{"XDG_STATE_HOME=" + t.TempDir()}
	start := func() project { return open(t, Config{Root: testenv.Repo(t), Environ: state}) }
	prune := func(root string) {
		_, err := Prune(t.Context(), root, filepath.Join(root, private, "runs"), state)
		require.NoError(t, err)
	}
	deleted, living, moved := start(), start(), start()
	idle, _ := deleted.fork("idle", effect.Fork{})
	edited, _ := deleted.fork("edited", effect.Fork{})
	kept, _ := living.fork("w", effect.Fork{})
	claimed, _ := moved.fork("w", effect.Fork{})
	time.Sleep(50 * time.Millisecond) // files are stamped by a coarser clock
	testenv.Git(t, idle, "status")
	put(t, edited, files{"work": "1"})
	put(t, claimed, files{"work": "1"})

	require.NoError(t, os.RemoveAll(deleted.Root))
	elsewhere := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(moved.Root, elsewhere))
	prune(t.TempDir())
	assert.NoDirExists(t, filepath.Dir(idle))
	assert.DirExists(t, edited)

	foreign := filepath.Join(filepath.Dir(filepath.Dir(kept)), "foreign"+holderSuffix)
	require.NoError(t, writeRecord(filepath.Join(foreign, claimFile), &claim{Host: "not " + hostName(), Record: "/nowhere", Made: time.Now()}))
	prune(elsewhere)
	homes := worktreeHomes(living.Root, state)
	sweep(homes, time.Now().Add(orphanGrace+time.Hour))
	assert.DirExists(t, kept)
	assert.DirExists(t, claimed)
	assert.DirExists(t, foreign)
	left, err := os.ReadDir(homes[0])
	require.NoError(t, err)
	assert.Len(t, left, 3)
}
