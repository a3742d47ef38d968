package validate

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// sameJudges refuses a resume that would take on backends, invariants or
// settings from a project file that one of the run's own stages has changed.
func sameJudges(h *history.History, pinned *ir.Program, req run.Resume) error {
	settings := *req.Program
	settings.Plan = pinned.Plan
	settings.Imported = pinned.Imported
	if settings.Sum() == pinned.Sum() {
		return nil
	}
	writers := provenance.Of(h).ProjectFileWriters()
	accepted := func(p ir.Pattern) bool { return engine.NamesProjectFile(h, p, writers) }
	if len(writers) == 0 || slices.ContainsFunc(engine.AllAccepted(req.Changes), accepted) {
		return nil
	}
	return run.Failf(run.JudgeChanged, "%s changed %s, and this resume would use the changed one; "+
		"undo the change, or read it and add --accept %[2]s", writers[0], provenance.ProjectFile)
}
