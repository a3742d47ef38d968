//go:build unix

package snapshot

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACopyDoesNotOwnAWorktreeWithoutAClaim(t *testing.T) {
	original := filepath.Join(t.TempDir(), "w.json")
	copied := filepath.Join(t.TempDir(), "w.json")
	container := t.TempDir()
	w := &worktree{Inode: inodeOf(original)}
	assert.True(t, w.owns(original, container))
	assert.False(t, w.owns(copied, container))
}
