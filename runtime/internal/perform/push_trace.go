package perform

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/git"
)

// tracesDirectory has git's trace of each running call. Traces are not redacted, so archives leave them out.
const tracesDirectory = "traces"

// traceFile is the same for each call of a stage, so the next one finds the trace of a call that was killed.
func (h *handler) traceFile() string {
	return filepath.Join(h.cfg.RunDir, tracesDirectory, filepath.Base(logDir(h.cfg.RunDir, h.Stage)))
}

// traceGit has the git commands of a call write a trace. The stage's own `env` comes later, and so wins.
func (h *handler) traceGit(req *backend.Request) error {
	if !h.InGit() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(h.traceFile()), 0o700); err != nil {
		return storageFailed(err)
	}
	req.Env = append(git.TraceEnv(h.traceFile()), req.Env...)
	return nil
}

// takeTracedPushes removes the stage's trace, and returns where it shows pushes to. Only pushes from the
// workspace or the project count, since a project's tests may push between repositories of their own.
func (h *handler) takeTracedPushes() []string {
	trace, err := os.Open(h.traceFile())
	if err != nil {
		return nil // the call ran no git
	}
	defer os.Remove(trace.Name())
	defer trace.Close()
	return git.TracedPushes(trace, func(worktree string) bool {
		return slices.ContainsFunc([]ir.Address{"", h.Workspace}, func(workspace ir.Address) bool {
			repo, _ := h.trees.Repository(workspace) // the call itself reports a missing worktree
			return repo != nil && fsutil.SameFile(repo.Dir, worktree)
		})
	})
}

// mergePushes returns, sorted, the branches that reflogs name and the traced destinations that none of them explains.
func (h *handler) mergePushes(branches, destinations []string) []string {
	pushed := slices.Clone(branches)
	for _, destination := range destinations {
		explains := func(branch string) bool {
			return destination == git.DefaultRemote || strings.HasPrefix(branch, destination+"/")
		}
		if !slices.ContainsFunc(branches, explains) {
			pushed = append(pushed, destination)
		}
	}
	for i, name := range pushed {
		pushed[i] = h.sanitize(name)
	}
	slices.Sort(pushed)
	return slices.Compact(pushed)
}
