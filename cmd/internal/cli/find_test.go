package cli

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"dzplan/test/testenv"
)

func TestALargeDirectoryIsLeftToGit(t *testing.T) {
	dir := t.TempDir()
	looked := 0
	wanted := func(string) bool {
		looked++
		return false
	}
	testenv.WriteFile(t, filepath.Join(dir, "data", "first"), "")
	assert.True(t, isSmallAndLacks(dir, wanted))
	assert.Equal(t, 1, looked)

	for i := range 1000 {
		testenv.WriteFile(t, filepath.Join(dir, "data", strconv.Itoa(i)), "")
	}
	assert.False(t, isSmallAndLacks(dir, wanted))
	assert.Equal(t, 1, looked)
}
