//go:build unix

package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"dzplan/test/testenv"
)

func TestGitHasNoTerminalToWaitFor(t *testing.T) {
	t.Parallel()
	cmd := AsUser(testenv.Repo(t), nil).command(t.Context(), "cat-file", "--batch")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	session, err := unix.Getsid(cmd.Process.Pid)
	require.NoError(t, err)
	assert.Equal(t, cmd.Process.Pid, session)
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
}
