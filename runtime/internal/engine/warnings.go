package engine

import (
	"slices"
	"strings"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/runtime/backend"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
	"dzplan/runtime/run"
)

const maxWarningPaths = 100

// warn records the warnings of a call or command that was ordered after the fact since.
func (t *task) warn(warnings []run.Warning, since history.Seq) {
	e := t.engine
	for _, w := range warnings {
		w.Stage = t.addr
		if w.Kind == run.OutsideWorkspace {
			w.Paths = e.withoutOwnWrites(w.Paths, since)
		}
		extra := max(0, len(w.Paths)-maxWarningPaths)
		w.More += extra
		w.Paths = w.Paths[:len(w.Paths)-extra]
		repeats := func(old history.Warning) bool {
			// Every stage of every workspace finds the same files leading to the checkout.
			sameSource := old.Stage == w.Stage || w.Kind == run.ReadsCheckout
			return sameSource && old.Kind == w.Kind && slices.Equal(old.Paths, w.Paths) && old.Detail == w.Detail
		}
		if (len(w.Paths) > 0 || w.Kind == run.RefusedHost) && !slices.ContainsFunc(e.history.Warnings, repeats) {
			t.record(history.Fact{Warned: &w})
		}
	}
}

// warnOfReply records what a call was denied, and each notice that the run has not yet given.
func (t *task) warnOfReply(r *backend.Reply) {
	if len(r.Denials) > 0 {
		denials := slices.Compact(slices.Sorted(slices.Values(r.Denials)))
		t.record(history.Fact{Warned: &run.Warning{Stage: t.addr, Kind: run.DeniedTools, Detail: strings.Join(denials, ", ")}})
	}
	for _, notice := range r.Notices {
		if !slices.ContainsFunc(t.engine.history.Warnings, func(old history.Warning) bool { return old.Detail == notice }) {
			t.record(history.Fact{Warned: &run.Warning{Stage: t.addr, Kind: run.BackendNotice, Detail: notice}})
		}
	}
}

// withoutOwnWrites leaves out the paths that a stage in the project may have written after a fact.
func (e *Engine) withoutOwnWrites(paths []string, since history.Seq) []string {
	var globs []string
	for _, in := range e.history.Order {
		if in.Workspace == "" && in.StartSeq > 0 && (in.Ended == nil || in.EndSeq > since) {
			globs = append(globs, in.Writes...)
		}
	}
	measured := map[effect.FileName]bool{}
	for _, f := range e.history.FactsAfter(since) {
		if f.Measured != nil && e.history.Instances[f.Stage].Workspace == "" {
			for _, path := range f.Measured.Changed {
				measured[path] = true
			}
		}
	}
	globs = slices.DeleteFunc(globs, func(g string) bool { return g == "" || g[0] == '!' })
	return slices.DeleteFunc(paths, func(path string) bool {
		return measured[effect.FileName(path)] || glob.Match(globs, path)
	})
}

// unseenWork returns the warnings about work that is missing from the diffs shown to a
// review, which runs in workspace.
func (e *Engine) unseenWork(workspace ir.Address, shown []history.Diff) []run.Warning {
	sources := map[ir.Address]bool{}
	var add func(ir.Address)
	add = func(addr ir.Address) {
		if sources[addr] {
			return
		}
		sources[addr] = true
		for _, p := range e.patchesIn(addr) {
			add(p.Workspace)
		}
	}
	if len(e.history.Warnings) == 0 {
		return nil
	}
	for _, diff := range shown {
		if diff.Workspace != "" {
			add(diff.Workspace)
		} else {
			add(workspace)
		}
	}
	var unseen []run.Warning
	for _, w := range e.history.Warnings {
		if sources[w.Workspace] && w.Kind != run.ReadsCheckout && len(w.Paths) > 0 {
			unseen = append(unseen, w.Warning)
		}
	}
	return unseen
}

// patchesIn returns the patches that a workspace began with or that were applied in it.
func (e *Engine) patchesIn(workspace ir.Address) (patches []history.Patch) {
	if in := e.history.Instances[workspace]; in != nil && in.Forked != nil {
		patches = append(patches, in.Forked.From...)
	}
	for _, in := range e.history.Order {
		if in.Workspace == workspace && in.Ended != nil && in.Ended.Applied != nil {
			patches = append(patches, in.Ended.Applied.Patches...)
		}
	}
	return patches
}
