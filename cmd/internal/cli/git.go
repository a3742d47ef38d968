package cli

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// repositoryVariables are those by which a hook that started dzplan would point git at its own repository.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH",
}

// gitSettings switch off hooks, the ext:: transport and background work.
var gitSettings = []string{
	"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "protocol.ext.allow=never",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false",
}

// Git returns a command that runs the user's git, with their settings and
// credentials, on the repository that contains dir.
func Git(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(gitSettings, args)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	})
	cmd.WaitDelay = time.Second // ssh may outlive git and keep its output open
	return cmd
}
