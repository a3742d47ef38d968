package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// commonTools are the only programs of the machine that a sandbox can find. A
// list, rather than a directory such as /usr/bin, is what keeps out a real agent
// CLI, which would spend the developer's money.
const commonTools = `git go gofmt sh bash env awk basename cat chmod cmp cp cut date diff dirname echo expr false
	find grep head id kill ln ls mkdir mkfifo mktemp mv nohup printenv printf ps pwd readlink rm rmdir sed seq
	setsid sleep sort stat tail tee test touch tr true uname uniq wc xargs yes`

// Tools returns a directory, fit to be a whole PATH, that holds git, go, sh, the
// common shell utilities, and any others named that are installed.
func Tools(t testing.TB, others ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(strings.Fields(commonTools), others...) {
		if path, err := exec.LookPath(name); err == nil {
			require.NoError(t, os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
		}
	}
	return dir
}

// Sandbox returns a whole environment for a child process: the given directories as
// its PATH, an empty home, a git identity, and a Go that shares this machine's
// caches and stays off the network. It holds no credential.
func Sandbox(t testing.TB, path ...string) []string {
	t.Helper()
	home, temp := t.TempDir(), t.TempDir()
	WriteFile(t, filepath.Join(home, ".gitconfig"),
		"[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n")

	caches, err := goCaches()
	require.NoError(t, err)
	goSettings := caches + "GOPROXY=off\nGOTOOLCHAIN=local\n"
	if strings.Contains(os.Getenv("GOFLAGS"), "-trimpath") { // or else the standard library is compiled again
		goSettings += "GOFLAGS=-trimpath\n"
	}
	// In files, so that they reach a child that is given little more than HOME.
	config := filepath.Join(home, ".config")
	if runtime.GOOS == "darwin" {
		config = filepath.Join(home, "Library", "Application Support")
	}
	WriteFile(t, filepath.Join(config, "go", "env"), goSettings)
	WriteFile(t, filepath.Join(config, "go", "telemetry", "mode"), "off")
	return append(strings.Split(strings.TrimSpace(goSettings), "\n"),
		"PATH="+strings.Join(path, string(os.PathListSeparator)),
		"HOME="+home,
		"TMPDIR="+temp,
		"GIT_CONFIG_NOSYSTEM=1",
	)
}

var goCaches = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	build, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return "GOCACHE=" + build + "\nGOMODCACHE=" + modules + "\n", err
})
