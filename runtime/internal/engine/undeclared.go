package engine

import (
	"fmt"
	"slices"
	"strings"

	"dzplan/internal/glob"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// undeclaredWrites returns the changed files that neither the task, nor any
// stage that has run beside it since the given fact, was allowed to change.
func (t *task) undeclaredWrites(changed []effect.FileName, since history.Seq) []effect.FileName {
	files := glob.Outside(t.claim.writes, changed)
	for _, a := range slices.Backward(t.engine.history.Workspace(t.frame.workspace.addr).Activity) {
		if len(files) == 0 {
			break
		}
		if a.Address == t.addr || a.To != 0 && a.To <= since {
			continue
		}
		if len(a.Writes) == 0 {
			return nil // a command that declares nothing may have changed anything
		}
		files = glob.Outside(a.Writes, files)
	}
	return files
}

func undeclaredWriteFailure(writes []string, files []effect.FileName) *run.Failure {
	if len(writes) == 0 {
		return run.Failf(run.UndeclaredWrite, "it has no `writes`, but these changed while it ran: %s", shortList(files))
	}
	failure := run.Failf(run.UndeclaredWrite,
		"it may write %s, but these changed while it ran: %s", shortList(writes), shortList(files))
	for _, pattern := range writes {
		if strings.HasPrefix(string(files[0]), pattern+"/") {
			failure.Detail += fmt.Sprintf("; for all that is in the directory, write %q", pattern+"/**")
		}
	}
	return failure
}
