package perform

import (
	"context"

	"dzplan/runtime/internal/effect"
	"dzplan/runtime/run"
)

// maxWarningPaths keeps an outcome small. The engine stores fewer.
const maxWarningPaths = 2000

// watchAgent starts to watch for work that no snapshot has. The function that it
// returns ends the watch.
func (h *handler) watchAgent(c *effect.Call) (func() ([]run.Warning, error), error) {
	if c.Subject != nil { // a reviewer has no tool that writes
		return func() ([]run.Warning, error) { return nil, nil }, nil
	}
	writer := len(c.Writes) > 0
	watch, err := h.trees.Watch(h.ctx, h.Workspace, writer)
	if err != nil {
		return nil, err
	}
	var warnings []run.Warning
	if writer {
		warnings, err = h.readsCheckout(h.cfg.Environ)
	}
	return func() ([]run.Warning, error) {
		changes, err := watch.Changes(context.WithoutCancel(h.ctx))
		for _, w := range changes {
			warnings = append(warnings, h.sanitizeWarning(w))
		}
		return warnings, err
	}, err
}

// readsCheckout warns if a process with this environment may read the user's checkout
// in place of its workspace.
func (h *handler) readsCheckout(env []string) ([]run.Warning, error) {
	paths, err := h.trees.Unredirected(h.Workspace, env)
	if len(paths) == 0 {
		return nil, err
	}
	return []run.Warning{h.sanitizeWarning(run.Warning{Kind: run.ReadsCheckout, Paths: paths})}, err
}

func (p *Performer) sanitizeWarning(w run.Warning) run.Warning {
	w.More = max(0, len(w.Paths)-maxWarningPaths)
	w.Paths = w.Paths[:len(w.Paths)-w.More]
	for i, path := range w.Paths {
		w.Paths[i] = p.sanitize(path)
	}
	return w
}
