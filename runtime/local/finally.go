package local

import (
	"context"
	"fmt"

	"dzplan/compiler/ir"
	"dzplan/internal/kind"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

// owesFinally reports whether [Host.Clean] must first run a run's `finally` stages: it
// was killed, or it is paused and about to be removed.
func (f *directory) owesFinally(force bool) bool {
	h := &f.history
	return engine.HasFinally(f.pin.Program) && (h.CleanupOwed() || force && h.Closed.Result.Status == run.Paused)
}

// runFinally runs the `finally` stages of the blocks that a locked run has left open.
// It returns those that succeeded, and what went wrong with the others.
func (f *directory) runFinally(ctx context.Context) (ran []ir.Address, problems []string) {
	before := f.history.Seq
	config, err := f.configureResume(f.pin)
	if err == nil {
		_, err = f.invoke(ctx, config, f.pin, run.Audience{}, engine.Begin{OnlyCleanUp: true})
	}
	if err != nil {
		return nil, []string{"its `finally` stages could not run: " + err.Error()}
	}
	for _, in := range f.history.Order {
		switch {
		case !kind.Of(in.Kind).CleansUp || in.EndSeq <= before:
		case in.Ended.State == history.OK:
			ran = append(ran, in.Address)
		case in.Ended.Failure != nil:
			problems = append(problems, fmt.Sprintf("its clean-up %s failed: %s", in.Address, in.Ended.Failure.Detail))
		}
	}
	return ran, problems
}
