package perform

import (
	"context"
	"time"

	"dzplan/runtime/internal/deliver"
	"dzplan/runtime/internal/effect"
)

// hookRunner returns nil for no timeout. A hook may run an agent's code, so it gets
// a command's environment, which has no credentials.
func (h *handler) hookRunner(timeout time.Duration) deliver.HookRunner {
	if timeout == 0 {
		return nil
	}
	return func(ctx context.Context, dir string, argv []string) (*effect.Exit, error) {
		return h.execute(ctx, &effect.Command{Argv: argv, Env: map[string]string{"GIT_EDITOR": ":"}, Timeout: timeout}, dir)
	}
}
