//go:build unix

package workdir

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

func TestStampAllIsLstatOfEachFileNotBehindALink(t *testing.T) {
	dir := t.TempDir()
	present := []string{"a", "d/1", "d/2", "d/3", "d/e/1", "d/4", "z"}
	for _, name := range present {
		testenv.WriteFile(t, filepath.Join(dir, name), name)
	}
	require.NoError(t, os.Symlink("d", filepath.Join(dir, "link")))
	present = append(present, "link")
	absent := []string{"gone", "link/1", "link/2", "link/3", "a/1", "a/2", "a/3", "d/gone"}

	stamps := StampAll(dir, slices.Concat(present, absent))
	for i, name := range present {
		want, err := Lstat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, stamps[i], name)
	}
	for i, name := range absent {
		assert.Zero(t, stamps[len(present)+i], name)
	}
}
