package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Repo returns a fresh git repository on branch main, with an identity of its
// own and one empty commit. The path has no symbolic link in it.
func Repo(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	Git(t, dir, "init", "--quiet", "--initial-branch=main", "--template=")
	// Of git's template only these are of use; its sample hooks take time to copy and to delete.
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".git", "hooks"), 0o755))
	WriteFile(t, filepath.Join(dir, ".git", "info", "exclude"), "")
	configFile := filepath.Join(dir, ".git", "config")
	config, err := os.ReadFile(configFile)
	require.NoError(t, err)
	WriteFile(t, configFile, string(config)+"[user]\n\tname = Test\n\temail = test@example.com\n")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--message=Start")
	return dir
}

// Git runs git in dir, isolated from the user's settings and from any repository
// whose hook is running the tests, and returns its trimmed output.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(Tool(t, "git"), append([]string{"-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.Output()
	require.NoError(t, err, "git %s: %s", strings.Join(args, " "), &stderr)
	return strings.TrimSpace(string(out))
}
