package perform

// A push by a remote's name leaves an entry in the reflog of a remote-tracking branch, which does
// not say who pushed. So the branches are listed whenever a call or a command starts or ends
// during a call. A push between two listings is attributed to the calls that were running,
// unless one of the plan's commands was running too. The trace in push_trace.go finds most of the rest.

import (
	"context"
	"slices"
	"sync"
	"time"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/git"
)

// A pushWatch follows the pushes from one repository.
type pushWatch struct {
	mu       sync.Mutex
	repo     *git.Repository
	refs     git.TrackingRefs // as last listed; nil if that failed
	cache    refCache[git.TrackingRefs]
	commands int
	calls    map[ir.Address][]string // what each running call has pushed
}

func (p *Performer) pushWatchOf(workspace ir.Address) *pushWatch {
	w, _ := p.pushWatches.LoadOrStore(workspace, &pushWatch{calls: map[ir.Address][]string{}})
	return w.(*pushWatch)
}

// update records the pushes since the last listing. A repository that git cannot read
// shows none, and fails the stage's snapshot instead.
func (w *pushWatch) update(ctx context.Context) {
	ctx = context.WithoutCancel(ctx) // an interrupted call may have pushed too
	before := w.refs
	var err error
	w.refs, err = w.cache.get(w.repo, time.Now(), func() (git.TrackingRefs, error) { return w.repo.TrackingRefs(ctx) })
	if err != nil {
		w.refs = nil
	}
	if before == nil || len(w.calls) == 0 || w.commands > 0 {
		return
	}
	pushed, _ := w.repo.Pushed(ctx, before, w.refs)
	for stage := range w.calls {
		w.calls[stage] = append(w.calls[stage], pushed...)
	}
}

// watchPushes starts to watch a call. The function that it returns ends the watch, and
// returns the branches that were pushed to.
func (h *handler) watchPushes() func() []string {
	repo, _ := h.trees.Repository(h.Workspace) // the call itself reports a missing worktree
	if repo == nil {
		return func() []string { return nil }
	}
	w := h.pushWatchOf(h.Workspace)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.repo = repo
	w.update(h.ctx)
	w.calls[h.Stage] = nil
	return func() []string {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.update(h.ctx)
		pushed := w.calls[h.Stage]
		delete(w.calls, h.Stage)
		return pushed
	}
}

// ignorePushes keeps a command's pushes from being attributed to a call, until the function that
// it returns is called. A workspace has no remotes, so a command there may push from the project.
func (h *handler) ignorePushes() func() {
	count := func(n int) {
		for _, workspace := range slices.Compact([]ir.Address{"", h.Workspace}) {
			w := h.pushWatchOf(workspace)
			w.mu.Lock()
			if len(w.calls) > 0 {
				w.update(h.ctx)
			}
			w.commands += n
			w.mu.Unlock()
		}
	}
	count(1)
	return func() { count(-1) }
}
