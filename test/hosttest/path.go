package hosttest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// fakeClaude replies with its arguments, so that a case can see what a driver
// was asked on any host. It adds a word if it was sent a transcript that has its first reply.
const fakeClaude = `#!/bin/sh
if tr -d '\n' | grep -q 'BEGIN [0-9a-f]* reply 1.*--model'; then
	set -- "$@" remembered
fi
printf '{"type":"result","subtype":"success","result":"%s"}\n' "$*"
`

// Path returns the directory that must be the PATH of a host under test.
func Path(t *testing.T) string {
	dir := testenv.Tools(t, "od")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "claude"), []byte(fakeClaude), 0o755))
	return dir
}
