package snapshot_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/workdir"
	"dzplan/test/testenv"
)

func TestAccessAddsToTheStoredRecord(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"usual": "u", "private": "p"})
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "usual"), 0o644))
	require.NoError(t, os.Chmod(filepath.Join(p.Root, "private"), 0o600))
	testenv.WriteFile(t, filepath.Join(p.RunDir, "access.json"),
		`{"version": 1, "record": {"deleted": {"perm": 416, "uid": 7, "gid": 8}}}`)

	p.MustSnapshot()
	known, err := p.Access()
	require.NoError(t, err)
	assert.Len(t, known, 2)
	assert.Equal(t, workdir.Access{Perm: 0o640, UID: 7, GID: 8}, known["deleted"])
	assert.EqualValues(t, 0o600, known["private"].Perm)
}
