//go:build unix

package deliver_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/projecttest"
	"dzplan/runtime/internal/workdir"
)

func accessOf(p projecttest.Project, name string) workdir.Access {
	st, err := workdir.Lstat(filepath.Join(p.Root, name))
	require.NoError(p.T, err)
	return st.Access
}

func TestApplyAndRevertKeepPermissions(t *testing.T) {
	t.Parallel()
	p := projecttest.New(t, projecttest.Files{"deleted": "d", "renamed": "r", "private/only": "o", "script": "#!s"})
	modes := map[string]fs.FileMode{"deleted": 0o600, "renamed": 0o640, "private": 0o700, "script": 0o744}
	for name, mode := range modes {
		require.NoError(t, os.Chmod(filepath.Join(p.Root, name), mode))
	}
	p.MustApply("tree", p.PatchOf("w", projecttest.Files{
		"deleted": projecttest.Gone, "renamed": projecttest.Gone, "moved": "r", "private": projecttest.Gone, "script": "text",
	}))
	assert.EqualValues(t, 0o640, accessOf(p, "moved").Perm)
	assert.EqualValues(t, 0o644, accessOf(p, "script").Perm)

	p.Reopen().MustRevert()
	for name, mode := range modes {
		assert.EqualValues(t, mode, accessOf(p, name).Perm, name)
	}
}

func TestRootKeepsOwners(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	p := projecttest.New(t, projecttest.Files{"dir/edited": "1", "dir/deleted": "d"})
	owners := map[string]int{"dir": 1001, "dir/edited": 1002, "dir/deleted": 1003}
	for name, id := range owners {
		require.NoError(t, os.Chown(filepath.Join(p.Root, name), id, id))
	}
	p.MustApply("tree", p.PatchOf("w", projecttest.Files{"dir/edited": "2", "dir/deleted": projecttest.Gone, "dir/sub/new": "n"}))
	assert.Equal(t, 1002, accessOf(p, "dir/edited").UID)
	assert.Equal(t, 1001, accessOf(p, "dir/sub").UID)
	assert.Equal(t, 1001, accessOf(p, "dir/sub/new").UID)

	p.Reopen().MustRevert()
	for name, id := range owners {
		access := accessOf(p, name)
		assert.Equal(t, []int{id, id}, []int{access.UID, access.GID}, name)
	}
}

// rerunAsNobody runs the calling test in a process to which permissions apply.
func rerunAsNobody(t *testing.T) {
	dir, err := os.MkdirTemp("", "nobody") // only root can enter t.TempDir
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	require.NoError(t, err)
	binary, err := os.ReadFile(self)
	require.NoError(t, err)
	const nobody = 65534
	require.NoError(t, os.Chown(dir, nobody, nobody))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test"), binary, 0o755))

	// The shell waits until no fork of this process still has the file open for writing.
	cmd := exec.Command("sh", "-c", `until ./test -test.list=^$ 2>/dev/null; do sleep 1; i=$((i+1)); [ $i -lt 10 ] || break; done; ./test -test.v "$1"`,
		"sh", "-test.run=^"+t.Name()+"$")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
}

func TestUnreadableDirectoryIsNotADeletion(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		rerunAsNobody(t)
		return
	}
	p := projecttest.New(t, projecttest.Files{"dir/tracked": "1"})
	p.MustApply("tree", p.PatchOf("w", projecttest.Files{"dir/new": "n"}))
	before := p.MustSnapshot()
	dir := filepath.Join(p.Root, "dir")
	defer func() { assert.NoError(t, os.Chmod(dir, 0o755)) }()

	for _, mode := range []fs.FileMode{0o100, 0o400, 0} {
		require.NoError(t, os.Chmod(dir, mode))
		assert.Empty(t, p.ChangedSince(before), "mode %o", mode)
	}
	fresh := p.Reopen()
	head, err := fresh.Revision(t.Context(), "", "HEAD")
	require.NoError(t, err)
	assert.Empty(t, fresh.ChangedSince(head))
	_, err = p.Revert(t.Context(), deliver.RevertOptions{})
	require.ErrorIs(t, err, fs.ErrPermission)

	require.NoError(t, os.Chmod(dir, 0o755))
	p.MustRevert()
	assert.Equal(t, projecttest.Files{"dir/tracked": "1"}, p.Files())
}
