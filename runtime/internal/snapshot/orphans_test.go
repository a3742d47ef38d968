package snapshot_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/internal/snapshot"
	"dzplan/runtime/internal/workdir"
	"dzplan/test/testenv"
)

func TestWorktreesOfADeletedProjectAreRemoved(t *testing.T) {
	t.Parallel()
	state := []string{"XDG_STATE_HOME=" + t.TempDir()}
	start := func() projecttest.Project {
		return projecttest.Open(t, snapshot.Config{Root: testenv.Repo(t), Environ: state})
	}
	prune := func(root string) {
		_, err := snapshot.Prune(t.Context(), root, filepath.Join(root, workdir.PrivateDir, "runs"), state)
		require.NoError(t, err)
	}
	deleted, living, moved := start(), start(), start()
	idle, _ := deleted.MustFork("idle", effect.Fork{})
	edited, _ := deleted.MustFork("edited", effect.Fork{})
	kept, _ := living.MustFork("w", effect.Fork{})
	claimed, _ := moved.MustFork("w", effect.Fork{})
	time.Sleep(50 * time.Millisecond) // files are stamped by a coarser clock
	testenv.Git(t, idle, "status")
	projecttest.Put(t, edited, projecttest.Files{"work": "1"})
	projecttest.Put(t, claimed, projecttest.Files{"work": "1"})

	require.NoError(t, os.RemoveAll(deleted.Root))
	elsewhere := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(moved.Root, elsewhere))
	prune(t.TempDir())
	assert.NoDirExists(t, filepath.Dir(idle))
	assert.DirExists(t, edited)

	foreign := filepath.Join(filepath.Dir(filepath.Dir(kept)), "foreign"+snapshot.ContainerSuffix)
	require.NoError(t, recordfile.Write(filepath.Join(foreign, snapshot.ClaimFile),
		&snapshot.Claim{Host: "not " + snapshot.HostName(), Record: "/nowhere", Made: time.Now()}))
	prune(elsewhere)
	homes := snapshot.WorktreeParents(living.Root, state)
	snapshot.RemoveOrphans(homes, time.Now().Add(snapshot.OrphanGrace+time.Hour))
	assert.DirExists(t, kept)
	assert.DirExists(t, claimed)
	assert.DirExists(t, foreign)
	left, err := os.ReadDir(homes[0])
	require.NoError(t, err)
	assert.Len(t, left, 3)
}
