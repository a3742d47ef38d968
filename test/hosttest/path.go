package hosttest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"dzplan/test/testenv"
)

// fakeClaude replies with its arguments, so that a case can see what a driver
// was asked on any host.
const fakeClaude = `#!/bin/sh
cat > /dev/null
printf '{"type":"result","subtype":"success","result":"%s"}\n' "$*"
`

// Path returns the directory that must be the PATH of a host under test.
func Path(t *testing.T) string {
	dir := testenv.Tools(t, "od")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "claude"), []byte(fakeClaude), 0o755))
	return dir
}
