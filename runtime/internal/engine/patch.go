package engine

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"dzplan/compiler/ir"
	"dzplan/internal/glob"
	"dzplan/internal/values"
	"dzplan/runtime/internal/effect"
	"dzplan/runtime/internal/history"
)

// patchOf returns the patch that a value stands for, or nil if it is no patch.
func (e *Engine) patchOf(v cty.Value) *history.Patch {
	workspace, ok := values.PatchOf(v)
	if !ok {
		return nil
	}
	return e.tasks[ir.Address(workspace)].ended.Patch
}

func (e *Engine) patchesOf(patchValues []cty.Value) []history.Patch {
	var patches []history.Patch
	for _, v := range patchValues {
		patches = append(patches, *e.patchOf(v))
	}
	return patches
}

func contents(patches []history.Patch) []effect.Patch {
	var contents []effect.Patch
	for _, p := range patches {
		contents = append(contents, p.Patch)
	}
	return contents
}

// judgedTrees returns the trees that the workspace's evidence is about.
func (s *workspaceState) judgedTrees() []effect.Tree {
	var trees []effect.Tree
	for _, v := range s.verdicts {
		trees = append(trees, v.ended.Tree)
	}
	for _, a := range s.applied {
		trees = append(trees, a.tree)
	}
	slices.Sort(trees)
	return slices.DeleteFunc(slices.Compact(trees), func(t effect.Tree) bool { return t == "" })
}

// checkArtifacts returns the new files that checks left in a workspace and no writer has
// since made its own. They are no part of its change.
func (e *Engine) checkArtifacts(s *workspaceState) []effect.FileName {
	var artifacts []effect.FileName
	for _, a := range e.history.Workspace(s.addr).Activity {
		if a.Result == nil {
			continue
		}
		written := func(f effect.FileName) bool {
			return slices.Contains(a.Result.Files, f) || a.Result.Exit != nil && glob.Match(a.Writes, string(f))
		}
		artifacts = append(slices.DeleteFunc(artifacts, written), a.Result.Added...)
	}
	return artifacts
}

// annotatePatch adds to a captured patch who wrote it and which verdicts travel with it.
// The outcome's Diffs are from judgedTrees.
func (e *Engine) annotatePatch(s *workspaceState, out effect.CaptureResult) *history.Patch {
	patch := &history.Patch{Patch: *out.Patch}
	_, forked := e.origin(s)
	writes := e.writes(s, forked)
	for _, w := range writes {
		patch.Authors = append(patch.Authors, w.families...)
	}
	slices.Sort(patch.Authors)
	patch.Authors = slices.Compact(patch.Authors)

	trees := s.judgedTrees()
	carry := func(v *task, judged effect.Tree, fresh bool) {
		patch.Passed = append(patch.Passed, v.addr)
		i := slices.Index(trees, judged)
		if fresh && i >= 0 && len(e.changedUnder(s, []*task{v}, out.Diffs[i])) == 0 &&
			(!v.traits().Reviews() || e.allReviewed(s, writes, v.covers())) {
			patch.Fresh = append(patch.Fresh, v.addr)
		}
	}
	for _, v := range s.verdicts {
		carry(v, v.ended.Tree, true)
	}
	for _, a := range s.applied {
		for _, addr := range a.patches[0].Passed {
			// Patches that came together carry only what each of them does.
			if v := e.tasks[addr]; v != nil && e.eachHas(a.patches, v, func(p history.Patch) []ir.Address { return p.Passed }) {
				carry(v, a.tree, e.eachHas(a.patches, v, func(p history.Patch) []ir.Address { return p.Fresh }))
			}
		}
	}
	return patch
}

// eachHas reports whether each patch lists a verdict that no selector could
// tell from v but by its name.
func (e *Engine) eachHas(patches []history.Patch, v *task, list func(history.Patch) []ir.Address) bool {
	alike := func(addr ir.Address) bool {
		other := e.tasks[addr]
		return other != nil && other.stage.Kind == v.stage.Kind && slices.Equal(other.stage.Tags(), v.stage.Tags())
	}
	return !slices.ContainsFunc(patches, func(p history.Patch) bool { return !slices.ContainsFunc(list(p), alike) })
}

// allReviewed reports whether every write within covers lay in the subject of a
// review that passed, here or where its patch was made.
func (e *Engine) allReviewed(s *workspaceState, writes []write, covers []string) bool {
	for _, w := range writes {
		var seen [][]string // the covers of the reviews that saw it
		for _, v := range s.verdicts {
			if v.traits().Reviews() && v.subject <= w.seq && w.seq < v.depSeq {
				seen = append(seen, v.covers())
			}
		}
		if w.patch != nil {
			for _, addr := range w.patch.Fresh {
				if v := e.tasks[addr]; v != nil && v.traits().Reviews() {
					seen = append(seen, v.covers())
				}
			}
		}
		w.files = glob.Within(covers, w.files)
		for _, globs := range seen {
			if w.files = glob.Outside(globs, w.files); len(w.globs) > 0 && (glob.Covers(globs, w.globs) || glob.Covers(globs, covers)) {
				w.globs = nil
			}
		}
		if w.touches(covers) {
			return false
		}
	}
	return true
}
