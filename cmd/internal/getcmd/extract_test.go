package getcmd

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"dzplan/internal/modules"
	"dzplan/test/testenv"
)

// repositoryOf returns a repository whose main branch has count copies of one file.
func repositoryOf(t *testing.T, count, size int) string {
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "--quiet", "--bare")
	var stream strings.Builder
	fmt.Fprintf(&stream, "blob\nmark :1\ndata %d\n%s\n", size, strings.Repeat("x", size))
	stream.WriteString("commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\n")
	for i := range count {
		fmt.Fprintf(&stream, "M 100644 :1 %d/%d\n", i/100, i%100)
	}
	cmd := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	cmd.Env = testenv.Sandbox(t, testenv.Tools(t))
	cmd.Stdin = strings.NewReader(stream.String())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return dir
}

func TestARepositoryOverALimitIsRefusedBeforeAnyFileIsWritten(t *testing.T) {
	for want, repository := range map[string]string{
		"more than the limit of 10000 files": repositoryOf(t, modules.MaxFiles+1, 1),
		"larger than the limit of 64 MiB":    repositoryOf(t, 64, modules.MaxBytes/64+1),
	} {
		r, err := newRemote("", modules.Module{URL: repository, Ref: "main"})
		require.NoError(t, err)
		t.Cleanup(r.close)
		pin, err := r.resolve(t.Context())
		require.NoError(t, err)
		dir := t.TempDir()
		_, err = r.extract(t.Context(), pin.Commit, dir)
		assert.ErrorContains(t, err, want)
		written, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, written)
	}
}
