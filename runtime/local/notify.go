package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/fsutil"
	"dzplan/runtime/internal/journal"
	"dzplan/runtime/internal/perform"
	"dzplan/runtime/internal/proc"
	"dzplan/runtime/internal/recordfile"
	"dzplan/runtime/run"
)

// notifyLock is held while the `notify` commands of a run's latest invocation run.
const notifyLock = "notify.lock"

// invokeAndNotify is invoke, followed by the `notify` commands. The run is unlocked
// first, since whoever is told may resume it at once.
func (f *directory) invokeAndNotify(
	ctx context.Context, config perform.Config, pin journal.Pin, audience run.Audience, begin engine.Begin, more ...engine.Event,
) (*run.Result, error) {
	result, err := f.invoke(ctx, config, pin, audience, begin, more...)
	if err != nil {
		return nil, err
	}
	notifiers := pin.Program.NotifiersOn(string(result.Status))
	lockFile := filepath.Join(f.dir, notifyLock)
	_ = os.Remove(lockFile) // an earlier invocation may still hold it
	if len(notifiers) > 0 {
		notifying := flock.New(lockFile)
		_ = notifying.Lock() // without it, Wait only returns early
		defer notifying.Close()
	}
	f.release()
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	var warnings []run.Warning
	trusted := slices.DeleteFunc(notifiers, func(n *ir.Notifier) bool {
		file := engine.ChangedFileOf(&f.history, n.Command)
		if file != "" {
			detail := fmt.Sprintf("notify %q was not run, because a stage may have changed %s", n.Name, file)
			warnings = append(warnings, run.Warning{Kind: run.NotifyFailed, Detail: detail})
		}
		return file != ""
	})
	warnings = append(warnings, perform.Notify(ctx, config, trusted, pin.Program.Plan.Name, result)...)
	if len(warnings) > 0 && fsutil.Exists(f.host.Journal(f.id)) { // the run may have been removed since
		_ = recordfile.Write(f.notifyFile(), &warnings) // the result has them in any case
	}
	result.Warnings = slices.Concat(result.Warnings, warnings)
	return result, nil
}

// notifyFile keeps the failures of the `notify` commands that followed the latest invocation.
// They cannot go in the journal, which a resume may be writing by then.
func (f *directory) notifyFile() string {
	return filepath.Join(f.dir, "notify", fmt.Sprintf("%d.json", f.history.ClosedSeq))
}

// addNotifyFailures adds to the view of a stopped run the failures of its `notify` commands.
func (f *directory) addNotifyFailures(v *run.View) {
	if v.Result == nil {
		return
	}
	warnings, err := recordfile.Read[[]run.Warning](f.notifyFile())
	if err != nil {
		detail := "a `notify` command failed, and its record cannot be read: " + err.Error()
		warnings = &[]run.Warning{{Kind: run.NotifyFailed, Detail: detail}}
	}
	if warnings != nil {
		v.Warnings = slices.Concat(v.Warnings, *warnings)
		v.Result.Warnings = slices.Concat(v.Result.Warnings, *warnings)
	}
}

// isNotifying reports whether a run's `notify` commands are running. To one of
// those commands it reports false, or that would wait for itself.
func (h *Host) isNotifying(id string) bool {
	isOwn := proc.Getenv(h.environ, "DZPLAN_EVENT") != "" && proc.Getenv(h.environ, "DZPLAN_RUN_ID") == id
	return !isOwn && isLocked(filepath.Join(h.Dir(id), notifyLock))
}
