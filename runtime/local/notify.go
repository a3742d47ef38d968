package local

import (
	"context"
	"fmt"
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/run"
)

// invokeAndNotify is invoke, followed by the `notify` commands. The run is unlocked
// first, since whoever is told may resume it at once.
func (f *directory) invokeAndNotify(
	ctx context.Context, config perform.Config, pin journal.Pin, audience run.Audience, begin engine.Begin, more ...engine.Event,
) (*run.Result, error) {
	result, err := f.invoke(ctx, config, pin, audience, begin, more...)
	if err != nil {
		return nil, err
	}
	f.release()
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	var warnings []run.Warning
	trusted := slices.DeleteFunc(pin.Program.NotifiersOn(string(result.Status)), func(n *ir.Notifier) bool {
		file := engine.ChangedFileOf(&f.history, n.Command)
		if file != "" {
			detail := fmt.Sprintf("notify %q was not run, because a stage may have changed %s", n.Name, file)
			warnings = append(warnings, run.Warning{Kind: run.NotifyFailed, Detail: detail})
		}
		return file != ""
	})
	result.Warnings = slices.Concat(result.Warnings, warnings, perform.Notify(ctx, config, trusted, pin.Program.Plan.Name, result))
	return result, nil
}
