package validate

import (
	"slices"

	"dzplan/compiler/ir"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/engine"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/internal/provenance"
	"dzplan/runtime/run"
)

// sameJudges refuses a resume that would take on backends, invariants or
// settings from a project file, or a file that it includes, that one of the run's own stages has changed.
func sameJudges(h *history.History, pinned *ir.Program, req run.Resume) error {
	settings := *req.Program
	settings.Plan = pinned.Plan
	settings.Imported = pinned.Imported
	if settings.Sum() == pinned.Sum() {
		return nil
	}
	index := provenance.Of(h)
	allAccepted := engine.AllAccepted(req.Changes)
	for _, file := range slices.Concat(pinned.SettingsFiles, req.Program.SettingsFiles) {
		writers, _ := index.StagesThatWrote("", effect.FileName(file))
		if len(writers) > 0 && !slices.Contains(allAccepted, ir.Pattern(file)) {
			return judgeChanged(writers[0], file)
		}
	}
	writers := index.ProjectFileWriters()
	accepted := func(p ir.Pattern) bool { return engine.NamesProjectFile(h, p, writers) }
	if len(writers) == 0 || slices.ContainsFunc(allAccepted, accepted) {
		return nil
	}
	return judgeChanged(writers[0], provenance.ProjectFile)
}

func judgeChanged(writer ir.Address, file string) error {
	return run.Failf(run.JudgeChanged, "%s changed %s, and this resume would use the changed one; "+
		"undo the change, or read it and add --accept %[2]s", writer, file)
}
