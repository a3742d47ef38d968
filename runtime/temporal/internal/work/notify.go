package work

import (
	"context"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/run"
	"dzplan/runtime/temporal/internal/flow"
)

// Notify is the activity [flow.Notify]. The commands run in the worker's own project, never among a run's files.
func (w *Worker) Notify(ctx context.Context, req flow.NotifyRequest) ([]run.Warning, error) {
	hb := w.startHeartbeat(ctx, "")
	defer hb.stop()
	config := perform.Config{Root: w.Project, Program: &ir.Program{Backends: w.Backends}, Environ: w.Environ}
	return perform.Notify(hb.reportCtx, config, req.Notifiers, req.Plan, &req.Result), nil
}
